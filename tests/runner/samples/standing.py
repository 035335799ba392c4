import pathlib
import time

from driverlab.scenario import equals


def test_leaves_faults(lab):
    lab.pod("left", nodeName="node-2")
    with lab.node("node-1").stop_kubelet():
        pathlib.Path("began").touch()
        time.sleep(600)


def test_finds_them_undone(lab):
    lab.expect(
        lab.objects("Pod", everywhere=True).map(lambda pods: [p["metadata"]["name"] for p in pods]).now().count("left"),
        equals(0),
    )
    lab.eventually(lab.pod("new", nodeName="node-1").ready(), equals(True), within=20)
