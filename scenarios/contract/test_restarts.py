import pytest

from driverlab.contracts.csi import rules
from driverlab.plans.declaring import run_plan
from driverlab.scenario import at_least, equals

from .vocabulary import START, WRITE, csi_scenario


@csi_scenario(
    "driver-restart",
    "The driver crashes and is replaced with a volume in use",
    promise="A plugin may restart at any time.",
    rules=[rules.SURVIVES],
)
def test_driver_restart(contract):
    run_plan(contract, START, WRITE, {"do": "kill-driver"}, {"do": "replace-driver"})


@csi_scenario(
    "kubelet-restart",
    "The kubelet restarts with a volume in use",
    promise="Publishing again changes nothing.",
    needs=("node-restart",),
)
def test_kubelet_restart(lab, target, volumes):
    volume, content = volumes.in_use()
    before = {call["id"] for call in volume.calls()}

    def new_calls():
        return [call for call in volume.calls() if call["id"] not in before]

    target.did("the kubelet was restarted, and published the volume again")
    lab.node(volume.node).restart_kubelet()
    republished = target.driver.calls("NodePublishVolume").map(
        lambda _: sum((call["method"], call.get("code")) == ("NodePublishVolume", "OK") for call in new_calls()),
        "the successful republishes",
    )
    target.wait("republish", "the volume is never published again", republished, at_least(1), new_calls)
    volume.observe_content("restart", content)
    volumes.end(volume)


@csi_scenario(
    "node-reboot",
    "The node reboots with a volume in use",
    promise="Mounts do not outlive a reboot; volumes do.",
    needs=("node-restart",),
)
def test_node_reboot(contract):
    run_plan(contract, START, WRITE, WRITE, {"do": "reboot"})


@csi_scenario(
    "deleted-while-down",
    "A pod is deleted while the driver is down",
    promise="A restarted plugin unpublishes what it published before.",
)
def test_deleted_while_down(lab, target, volumes):
    volume = volumes.running()
    volumes.search_logs()

    target.did("the pod was deleted while the driver was down")
    with target.component.stop():
        volume.begin_stopping()
        lab.eventually(volume.pod.field("status.containerStatuses[0].state.running"), equals(None))
    volume.has_stopped()
    volumes.end(volume)


@csi_scenario(
    "upgrade",
    "The driver is upgraded under a mounted volume",
    promise="A new version takes over the old one's volumes.",
)
def test_upgrade(lab, target, volumes):
    if not (older := target.asked.upgrade_from):
        pytest.skip("there is no older version; give one with --upgrade-from PATH")

    with lab.step("Mount a volume under the old version"), target.component.replaced_by(older):
        volume, content = volumes.in_use()
        old = target.driver.plugin_pod(volume.node).manifest["metadata"]["uid"]

    with lab.step("Upgrade"):
        target.did("the driver was upgraded while the volume was in use")
        if target.driver.plugin_pod(volume.node).manifest["metadata"]["uid"] == old:
            lab.note("Both versions have the same pod template, so the plugin's pods were replaced by deleting them.")
            target.component.restart()
        if target.driver.csi.recreate_pods:
            volume.stop()
            volume.start().is_running()
            content = volume.lasting(content)
        volume.observe_content("restart", content)

    if volume.claim:
        with lab.step("A new pod uses the old volume"):
            volume.stop()
            volume.start().is_running()
            volume.observe_content("upgrade", content)
    volumes.ignore_leftovers()
    volumes.end(volume)
