import pytest

from driverlab.contracts.csi import rules
from driverlab.plans.declaring import run_plan

from .vocabulary import START, WRITE, csi_scenario


@csi_scenario(
    "next-pod",
    "A new pod takes a volume over",
    promise="A persistent volume outlives its pods, on any node.",
    rules=[rules.KEEPS_DATA],
)
def test_next_pod(contract, target):
    if not target.sample.claim:
        pytest.skip("not offered: only a claim outlives its pod")
    run_plan(contract, START, WRITE, {"do": "stop"}, START, WRITE, {"do": "move"})


@csi_scenario(
    "node-loss",
    "A node is drained, and another is lost with the volume in use",
    promise="A volume that is not bound to one node follows its pod, with all that was synced.",
    needs=("node-faults",),
)
def test_node_loss(contract, lab, target, volumes):
    if not target.sample.claim:
        pytest.skip("not offered: only a claim outlives its pod")
    volume, content = volumes.in_use()
    first, second = volume.node, next((name for name in volume.reachable_nodes() if name != volume.node), None)
    if not second:
        volumes.end(volume)
        pytest.skip("not offered: the volume can be used only on one node")

    contract.bystander.park()
    with lab.step("Drain its node"), lab.node(first).drain():
        target.did(f"{first} was drained")
        target.component.wait_until_ready()
        target.settle()
        volume.has_stopped()
        volume.start(second).is_running()
        volume.observe_content("sync", content)

    # The drain has left the controller and its backend on the other node, so that the loss is not also their outage.
    with lab.step("Move it back"):
        volume.stop()
        volume.start(first).is_running()

    with lab.step("Lose its node"), lab.node(first).lose():
        target.did(f"{first} was lost, and tainted out of service")
        volume.forget_lost_node()
        target.settle()
        volume.start(second).is_running()
        volume.observe_content("sync", content)
    target.component.wait_until_ready()
    volumes.ignore_leftovers()
    volumes.end(volume)
