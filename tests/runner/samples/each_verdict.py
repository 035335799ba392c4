from driverlab.scenario import contains, equals, scenario


def test_passes(lab):
    settings = lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    settings.patch({"data": {"step": "1"}})
    lab.eventually(settings.field("data.step"), equals("1"), measure="patch")


def test_sees_a_passing_state(lab):
    settings = lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    with lab.never(settings.field("data.step"), equals("1")):
        settings.patch({"data": {"step": "1"}})
        settings.patch({"data": {"step": "2"}})


def test_fails(lab):
    data = {"k": "correct-horse-battery"}
    lab.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": data})
    tell = ["sh", "-c", "echo told $(cat /s/k); base64 /s/k; exec sleep 600"]
    pod = lab.pod("teller", command=tell, mounts={"/s": {"secret": {"secretName": "s"}}})
    lab.eventually(pod.logs(), contains("told"))
    with lab.step("Look at the files"):
        lab.expect(pod.files("/s"), equals({}))


def test_cannot_tell(lab):
    with lab.always(lab.find_pod("absent").files("/"), equals({})):
        pass


def test_misspells(lab):
    with lab.never(lab.find_pod("absent").field("status.phaze"), equals("Running")):
        pass


@scenario("mine/skips", "Needs more nodes", nodes=9)
def test_skips():
    raise AssertionError
