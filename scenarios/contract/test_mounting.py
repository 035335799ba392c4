import pytest

from driverlab.contracts.csi import observe, rules
from driverlab.contracts.csi.calls import path_of
from driverlab.contracts.csi.rules.data import MARK
from driverlab.contracts.csi.volume import DIRECTORY, Variant, Volume, require_provisioned

from .vocabulary import csi_scenario, is_served

MODES = ("ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany")
OPTIONS = ("noatime", "noexec", "nosuid", "nodev")
NOT_ROOT = {"runAsUser": 1234, "runAsGroup": 1234, "fsGroup": 4321}


@csi_scenario(
    "read-only",
    "A read-only volume is read-only on the node",
    promise="The plugin publishes read-only when asked to.",
    rules=[rules.READ_ONLY, rules.READ_ONLY_ON_NODE],
)
def test_read_only(lab, target, volumes):
    if "ephemeral" in (target.sample.volume or {}):
        pytest.skip("not offered: a generic ephemeral volume cannot be asked for read-only")
    volume = Volume(target)
    if volume.claim and not volume.block:
        # A blank disk cannot be formatted for a reader, so a writer comes first.
        volume.start().is_running().stop()
    if not is_served(volume, read_only=True):
        pytest.skip(f"not offered: the driver refuses a read-only volume: {volume.calls()[-1].get('message')}")
    publish, node = volume.last("NodePublishVolume"), lab.node(volume.node)
    plugin = target.driver.plugin_pod(volume.node)

    # The kubelet makes the pod's own mount read-only whatever the driver did, so we look on the node.
    attempt = 'if [ -b "$0" ]; then [ "$(blockdev --getro "$0")" = 0 ]; else touch "$0/$1" && rm "$0/$1"; fi'
    writable = node.run("sh", "-c", attempt, path_of(publish), MARK, check=False).status == 0
    in_container = observe.beneath(plugin.mounts(target.driver.plugin().container).now(), path_of(publish))
    is_read_only = bool(in_container) and in_container[-1]["readOnly"]
    target.record("read-only", writable, in_container=is_read_only, call=publish)
    volumes.end(volume)


@csi_scenario(
    "sub-path",
    "A pod mounts a directory of a volume",
    promise="The kubelet can bind a part of a published volume.",
    rules=[rules.SUB_PATH],
)
def test_sub_path(lab, target, volumes):
    if not target.sample.claim or target.is_block:
        pytest.skip("not offered: only a claim's filesystem is filled by one pod for the next")
    volume = volumes.running()
    if volume.pod.run(
        "sh", "-c", f"mkdir -p {DIRECTORY}/part && echo inner >{DIRECTORY}/part/file", check=False
    ).status:
        pytest.skip("the volume cannot be written")
    volume.stop()

    with lab.step("Mount only that directory"), target.about("sub-path"):
        volume.start(sub_path="part").is_running(filled=False)
        volume.observe_content("sub-path", {"file": "inner\n"})
    volumes.end(volume)


@csi_scenario(
    "fs-group",
    "A pod that is not root uses a volume",
    promise="fsGroup gives a pod's group the volume.",
    rules=[rules.FS_GROUP],
)
def test_fs_group(lab, target, volumes):
    if target.is_block:
        pytest.skip("not offered: fsGroup is for filesystems")
    with target.about("fs-group"):
        volume = Volume(target).start(securityContext=NOT_ROOT).is_running(filled=False)
    publish = volume.last("NodePublishVolume")["request"]
    capability = publish["volumeCapability"]
    policy = target.declared.get("fsGroupPolicy", "ReadWriteOnceWithFSType")
    by_kubelet = policy == "File" or (
        policy != "None" and capability["mount"].get("fsType") and "ReadWriteOnce" in volume.access_modes()
    )
    mounts = volume.mounts()
    if publish.get("readonly") or any(mount["readOnly"] for mount in mounts):
        target.not_checked("writing through fsGroup, since the volume is read-only")
    elif not (by_kubelet or capability["mount"].get("volumeMountGroup")):
        target.not_checked("writing through fsGroup, which neither the kubelet nor the driver is to apply here")
    else:
        target.record("write through fsGroup", volume.mark(), call=volume.last("NodePublishVolume"))
    volumes.end(volume)


@csi_scenario(
    "mount-options",
    "A StorageClass gives a mount option",
    promise="Mount options reach the mount.",
    rules=[rules.MOUNT_OPTIONS],
)
def test_mount_options(contract, target, volumes):
    require_provisioned(target)
    if target.is_block:
        pytest.skip("not offered: mount options are for filesystems")
    contract.bystander.start()
    usual = [mount["options"] for each in contract.bystander.running for mount in each.mounts()]
    # An option that every volume has would show nothing.
    option = next((name for name in OPTIONS if not any(name in each for each in usual)), None)
    if not option:
        pytest.skip(f"every volume has the options {', '.join(OPTIONS)}")
    volume = Volume(target, Variant(storage_class={"mountOptions": [option]}))
    if not is_served(volume):
        pytest.skip(f"not offered: the driver refuses the mount option {option}")
    options = [mount["options"] for mount in volume.mounts()]
    target.record("mount options", options, asked=option, call=volume.last("NodePublishVolume"))
    volumes.end(volume)


@csi_scenario(
    "access-modes",
    "A claim asks for each access mode",
    promise="An access mode works, or is refused.",
    rules=[rules.ACCESS_MODES],
)
def test_access_modes(lab, target, volumes):
    require_provisioned(target)
    served = []
    for mode in MODES:
        volume = Volume(target, Variant(claim={"accessModes": [mode]}))
        with lab.step(mode), target.about("access-mode"):
            if target.sample.claim.get("accessModes") == [mode]:
                volume.start().is_running()
            elif not is_served(volume):
                lab.note(f"The driver refuses {mode}.")
                volumes.ignore_leftovers()
                continue
            served.append(volume)
            about = {"mode": mode, "sample_modes": target.sample.claim.get("accessModes"), "ids": volume.identifiers}
            target.record("write in an access mode", mode != "ReadOnlyMany" and volume.mark(), **about)
            if mode == "ReadWriteMany" and volume.marked:
                other = Volume(target, sharing=volume).start(volume.reachable_nodes()[-1]).is_running()
                other.observe_content("second pod", volume.content().now())
                other.stop(alone=False)
    volumes.end(*served)
