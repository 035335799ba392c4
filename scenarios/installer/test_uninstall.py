from driverlab.scenario import equals

from .vocabulary import HOOK_KINDS, are_clean, installer_scenario


@installer_scenario(
    "uninstall",
    "Uninstalling leaves each host as it was, and no hook object behind",
    promise="Post-delete hooks remove the plugin from each host, and Helm then removes all resources.",
    nodes=2,
)
def test_uninstall(lab, chart, hosts):
    chart.install(*hosts)

    with lab.step("Uninstall with no flags"):
        chart.uninstall().wait()
        are_clean(lab, *hosts)

    with lab.step("Nothing of the release is left"):
        for kind in HOOK_KINDS:
            lab.eventually(chart.leftovers(kind), equals([]), within=20)
        lab.eventually(lab.objects("Pod").map(len), equals(0))

    with lab.step("A later install works"):
        chart.install(*hosts)
