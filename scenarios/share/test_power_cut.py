from driverlab.scenario import at_least, equals

from .vocabulary import COMPONENT, becomes, reading, share_scenario, state_on_disk


@share_scenario(
    "power-cut",
    "A power cut just after a mount loses none of the driver's state",
    promise="The driver's state is persisted, so volumes that it provisioned before are still managed.",
    needs=["power-cut"],
)
def test_power_cut(lab, shared_secret):
    pod = reading(lab, shared_secret.files)
    node, state = lab.node(pod.node), state_on_disk(lab, pod.node)

    with lab.step("Cut the power, and look at the disk before the driver does"), lab.component(COMPONENT).stop():
        saved = state.now()
        node.cut_power().undo()
        if saved:
            lab.expect(state, equals(saved))
        else:
            lab.note("Not checked: the driver keeps no file on the node's disk.")

    with lab.step("The volume is filled again"):
        lab.eventually(pod.restarts(), at_least(1), within=45, measure="restart")
        becomes(lab, pod, shared_secret.files)

    with lab.step("The volume still follows its Share"):
        lab.delete(shared_secret.share)
        becomes(lab, pod, {})
