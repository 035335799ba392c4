from driverlab.scenario import equals, scenario


@scenario("mine/tour", "It leaves something to look at", walkthrough=True)
def test_tour(lab):
    sight = lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sight"}})
    lab.expect(sight.exists(), equals(True))


def test_other(lab):
    assert lab.nodes
