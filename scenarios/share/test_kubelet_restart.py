from driverlab.scenario import equals, has, some

from .vocabulary import COMPONENT, becomes, on_node, reading, share_scenario


@share_scenario(
    "kubelet-restart",
    "A volume lives through a restart of the kubelet",
    promise="A provisioned volume keeps its data and is still managed.",
    needs=["node-faults"],
)
def test_kubelet_restart(lab, shared_secret):
    pod = reading(lab, shared_secret.files)
    publishes = lab.component(COMPONENT).calls("NodePublishVolume")

    with lab.step("Restart the kubelet, which publishes the volume again"):
        with lab.always(on_node(lab, pod), equals(shared_secret.files)), lab.always(pod.restarts(), equals(0)):
            before = len(publishes.now())
            lab.node(pod.node).restart_kubelet()
            lab.eventually(publishes.map(lambda calls: calls[before:]), some(has({"code": "OK"})), within=30)

    with lab.step("The volume still follows its Share, and can be unmounted"):
        lab.delete(shared_secret.share)
        becomes(lab, pod, {})
        lab.delete(pod)
        lab.eventually(pod.exists(), equals(False))
