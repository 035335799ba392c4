from driverlab.scenario import equals, scenario


@scenario("mine/chart", "Uses a component by its path", components=[".."])
def test_chart(lab):
    (pod,) = lab.pods("patched=yes", "default")
    lab.expect((pod.name, pod.run("cat", "/word").text), equals(("chosen", "archived")))
