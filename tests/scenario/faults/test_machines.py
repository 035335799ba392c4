from driverlab.providers.local import host


def test_a_node_is_a_machine_or_says_why_not(perform):
    results, output = perform("machines")
    with_disks = "skipped" if host.why_no_disks() else "passed"
    assert [result["verdict"] for result in results.values()] == [with_disks, with_disks, "passed", with_disks], output
