import pytest

from driverlab.contracts.csi import rules

from .vocabulary import contract

LOST = "A volume has lost its data between one pod and the next."


@contract("next-pod", "A new pod takes a volume over", promise="A persistent volume outlives its pods, on any node.")
def test_next_pod(lab, subject, lives):
    if not subject.volume.claim:
        pytest.skip("only a claim outlives its pod")
    life, content = lives.in_use()
    others = [name for name in life.reachable_nodes() if name != life.node]
    if not others:
        lab.note("Not checked: a move to another node, since the volume can be used only on one.")

    for node in (life.node, *others[:1]):
        with lab.step("On the same node" if node == life.node else "On another node"):
            life.stop()
            life.start(node).is_running()
            life.holds(content, rules.KEEPS_DATA, LOST)
    lives.end(life)


@contract(
    "node-loss",
    "A node is drained, and another is lost with the volume in use",
    promise="A volume that is not bound to one node follows its pod, with all that was synced.",
    needs=("node-faults",),
)
def test_node_loss(lab, subject, lives):
    if not subject.volume.claim:
        pytest.skip("only a claim outlives its pod")
    life, content = lives.in_use()
    first, second = life.node, next((name for name in life.reachable_nodes() if name != life.node), None)
    if not second:
        lives.end(life)
        pytest.skip("not offered: the volume can be used only on one node")

    with lab.step("Drain its node"), lab.node(first).drain():
        subject.did(f"{first} was drained")
        subject.component.wait_until_ready()
        subject.settle()
        life.has_stopped()
        life.start(second).is_running()
        life.holds(content, rules.KEEPS_DATA, LOST)

    # The drain has left the controller and its backend on the other node, so that the loss is not also their outage.
    with lab.step("Move it back"):
        life.stop()
        life.start(first).is_running()

    with lab.step("Lose its node"), lab.node(first).lose():
        subject.did(f"{first} was lost, and tainted out of service")
        life.forget_lost_node()
        subject.settle()
        life.start(second).is_running()
        life.holds(content, rules.KEEPS_DATA, LOST)
    subject.component.wait_until_ready()
    lives.ignore_leftovers()
    lives.end(life)
