import time

from driverlab.scenario import equals


def test_killed(lab):
    node = lab.cluster.node("node-1")
    node.check("sh", "-c", "kill -9 $(pidof kube-proxy kubelet containerd)")
    lab.eventually(lab.pod("p").output("echo", "hello"), equals("hello\n"))
    node.check("pidof", "kube-proxy")


def test_stopped(lab):
    with lab.node("node-1").stop_kubelet():
        time.sleep(2)
        assert lab.cluster.node("node-1").run(["pidof", "kubelet"]).status == 1
