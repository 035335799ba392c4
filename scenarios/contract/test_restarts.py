import pytest

from driverlab.scenario import at_least, equals

from .vocabulary import SPEC, contract

SURVIVES = "A published volume stays usable until it is unpublished."


def in_use(subject):
    life = subject.running()
    life.mark()
    return life, life.files().now()


@contract(
    "driver-restart",
    "The driver crashes and is replaced with a volume in use",
    promise="A plugin may restart at any time.",
)
def test_driver_restart(lab, subject):
    life, files = in_use(subject)

    with lab.step("Kill the driver"), lab.rule(SURVIVES, SPEC):
        subject.driver.crash(subject.node.name)
        life.still_has(files, disturbed_driver=True)

    with lab.step("Replace its pod"), lab.rule(SURVIVES, SPEC):
        subject.driver.restart()
        life.still_has(files, disturbed_driver=True)
    life.end()


@contract(
    "kubelet-restart",
    "The kubelet restarts with a volume in use",
    promise="Publishing again changes nothing.",
    needs=("node-faults",),
)
def test_kubelet_restart(lab, subject):
    life, files = in_use(subject)
    publishes = subject.driver.calls("NodePublishVolume")
    before = len(publishes.now())

    with lab.rule("Publishing a volume again succeeds, and changes nothing.", SPEC):
        subject.node.restart_kubelet()
        succeeded = publishes.map(
            lambda calls: sum(call.get("code") == "OK" for call in calls[before:]), "the successful republishes"
        )
        lab.eventually(succeeded, at_least(1), within=subject.deadline)
        life.still_has(files)
    life.end()


@contract(
    "node-reboot",
    "The node reboots with a volume in use",
    promise="Mounts do not outlive a reboot; volumes do.",
    needs=("node-faults",),
)
def test_node_reboot(lab, subject):
    life, files = in_use(subject)
    subject.node.reboot()

    with lab.rule("After a reboot the volume is published again.", SPEC):
        lab.eventually(life.pod.restarts(), at_least(1), within=2 * subject.deadline)
        subject.driver.wait_until_ready()
        lab.eventually(life.files().map(life.lasting), equals(life.lasting(files)), within=subject.deadline)
    life.end()


@contract(
    "deleted-while-down",
    "A pod is deleted while the driver is down",
    promise="A restarted plugin unpublishes what it published before.",
)
def test_deleted_while_down(lab, subject):
    life = subject.running()

    with subject.driver.stop():
        life.begin_ending()
        lab.eventually(life.pod.field("status.containerStatuses[0].state.running"), equals(None))
    life.has_ended()


@contract(
    "upgrade",
    "The driver is upgraded under a mounted volume",
    promise="A new version takes over the old one's volumes.",
)
def test_upgrade(lab, subject, request):
    if not (older := request.config.getoption("lab_upgrade_from")):
        pytest.skip("there is no older version; give one with --upgrade-from PATH")

    with lab.step("Mount a volume under the old version"), subject.driver.replaced_by(older):
        life, files = in_use(subject)
        old = subject.driver.plugin_pod(subject.node.name)

    with lab.step("Upgrade"), lab.rule(SURVIVES, SPEC):
        if subject.driver.plugin_pod(subject.node.name).name == old.name:
            lab.note("Both versions have the same pod template, so the plugin's pods were replaced by deleting them.")
            subject.driver.restart()
        life.still_has(files, disturbed_driver=True)
    life.end()
