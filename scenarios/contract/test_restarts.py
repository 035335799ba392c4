import pytest

from driverlab.contracts.csi import rules
from driverlab.scenario import at_least, equals

from .vocabulary import contract

LOST = "A volume that is in use has lost its content, or can no longer be read."


def still_has(life, content):
    """After the driver has been disturbed. A FUSE driver may say that its pods must then be made again."""
    if life.subject.driver.csi.recreate_pods:
        life.stop()
        life.start().is_running()
        content = life.lasting(content)
    life.holds(content, rules.SURVIVES, LOST)


@contract(
    "driver-restart",
    "The driver crashes and is replaced with a volume in use",
    promise="A plugin may restart at any time.",
)
def test_driver_restart(lab, subject, lives):
    life, content = lives.in_use()

    with lab.step("Kill the driver"):
        subject.did("the driver was killed while the volume was in use")
        subject.component.crash(life.node)
        still_has(life, content)

    with lab.step("Replace its pod"):
        lives.search_logs()
        subject.did("its pod was replaced")
        subject.component.restart()
        still_has(life, content)
    lives.end(life)


@contract(
    "kubelet-restart",
    "The kubelet restarts with a volume in use",
    promise="Publishing again changes nothing.",
    needs=("node-faults",),
)
def test_kubelet_restart(lab, subject, lives):
    life, content = lives.in_use()
    before = {call["id"] for call in life.calls()}

    def new_calls():
        return [call for call in life.calls() if call["id"] not in before]

    subject.did("the kubelet was restarted, and published the volume again")
    lab.node(life.node).restart_kubelet()
    republished = subject.driver.calls("NodePublishVolume").map(
        lambda _: sum((call["method"], call.get("code")) == ("NodePublishVolume", "OK") for call in new_calls()),
        "the successful republishes",
    )
    subject.wait(rules.IDEMPOTENT, "the volume is never published again", republished, at_least(1), new_calls)
    life.holds(content, rules.SURVIVES, LOST)
    lives.end(life)


@contract(
    "node-reboot",
    "The node reboots with a volume in use",
    promise="Mounts do not outlive a reboot; volumes do.",
    needs=("node-faults",),
)
def test_node_reboot(lab, subject, lives):
    life, content = lives.in_use()
    lives.search_logs()
    subject.did("the node was rebooted while the volume was in use")
    lab.node(life.node).reboot()
    life.runs_again()
    cause = "After a reboot the volume is published without its content."
    lasting = life.content().map(life.lasting)
    subject.expect(rules.KEEPS_DATA, cause, lasting, equals(life.lasting(content)), life.calls, within=15)
    lives.ignore_leftovers()
    lives.end(life)


@contract(
    "deleted-while-down",
    "A pod is deleted while the driver is down",
    promise="A restarted plugin unpublishes what it published before.",
)
def test_deleted_while_down(lab, subject, lives):
    life = lives.running()
    lives.search_logs()

    subject.did("the pod was deleted while the driver was down")
    with subject.component.stop():
        life.begin_stopping()
        lab.eventually(life.pod.field("status.containerStatuses[0].state.running"), equals(None))
    life.has_stopped()
    lives.end(life)


@contract(
    "upgrade",
    "The driver is upgraded under a mounted volume",
    promise="A new version takes over the old one's volumes.",
)
def test_upgrade(lab, subject, lives):
    if not (older := subject.asked.upgrade_from):
        pytest.skip("there is no older version; give one with --upgrade-from PATH")

    with lab.step("Mount a volume under the old version"), subject.component.replaced_by(older):
        life, content = lives.in_use()
        old = subject.driver.plugin_pod(life.node).manifest["metadata"]["uid"]

    with lab.step("Upgrade"):
        subject.did("the driver was upgraded while the volume was in use")
        if subject.driver.plugin_pod(life.node).manifest["metadata"]["uid"] == old:
            lab.note("Both versions have the same pod template, so the plugin's pods were replaced by deleting them.")
            subject.component.restart()
        still_has(life, content)

    if life.claim:
        with lab.step("A new pod uses the old volume"):
            life.stop()
            life.start().is_running()
            life.holds(content, rules.KEEPS_DATA, "A volume of the old version has lost its data under the new one.")
    lives.ignore_leftovers()
    lives.end(life)
