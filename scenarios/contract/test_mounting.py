import pytest

from driverlab.contracts.csi import looks, rules
from driverlab.contracts.csi.life import FOLDER, MARK, Life, Variant, require_provisioned
from driverlab.contracts.csi.model import STARTING, Breach, path_of
from driverlab.scenario import equals, sampled

from .vocabulary import contract

MODES = ("ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany")
NOT_ROOT = {"runAsUser": 1234, "runAsGroup": 1234, "fsGroup": 4321}


def is_served(life, **pod):
    """Start its pod. False if the driver refuses the volume, as it may; the claim and the pod are then deleted."""
    lab, subject = life.lab, life.subject

    def refused():
        return any(answer["code"] != "OK" for call in life.calls(STARTING) for answer in call.get("answers", []))

    def settles(done):
        outcome = sampled(f"whether {life.name} is served or refused", lambda: refused() or done(), every=0.2)
        subject.wait(rules.USABLE, "the volume is neither served nor refused", outcome, equals(True), life.calls)
        return done()

    bound = not life.binds_at_once or settles(lambda: life.claim.field("status.phase").now() == "Bound")
    if bound and settles(life.start(**pod).pod.ready().now):
        life.is_running()
        return True
    lab.delete(*filter(None, (life.has_pod and life.pod, life.claim)))
    return False


@contract(
    "read-only", "A read-only volume is read-only on the node", promise="The plugin publishes read-only when asked to."
)
def test_read_only(lab, subject, lives):
    if "ephemeral" in (subject.volume.volume or {}):
        pytest.skip("a generic ephemeral volume cannot be asked for read-only")
    life = Life(subject)
    if not is_served(life, read_only=True):
        pytest.skip(f"not offered: the driver refuses a read-only volume: {life.calls()[-1].get('message')}")
    publish, node = life.last("NodePublishVolume"), lab.node(life.node)
    plugin = subject.driver.plugin_pod(life.node)

    # The kubelet makes the pod's own mount read-only whatever the driver did, so we look on the node.
    attempt = 'if [ -b "$0" ]; then [ "$(blockdev --getro "$0")" = 0 ]; else touch "$0/$1" && rm "$0/$1"; fi'
    writable = node.run("sh", "-c", attempt, path_of(publish), MARK, check=False).status == 0
    in_container = looks.beneath(plugin.mounts(subject.driver.plugin().container).now(), path_of(publish))
    as_asked = [mount["readOnly"] for mount in in_container][-1:]
    protected = "the pod is protected only by the kubelet's own read-only mount; on the node the volume can be written"
    if writable and as_asked == [True]:
        # A remount does not propagate out of a container, and a read-only mount does not protect a device.
        cause = "The target is mounted read-only in the driver's container, but can be written on the node."
        subject.report(Breach(rules.READ_ONLY_ON_NODE, cause, publish, symptom=protected))
    elif writable:
        cause = "NodePublishVolume ignores `readonly`."
        subject.report(Breach(rules.READ_ONLY, cause, publish, symptom=protected, fatal=False))
    lives.end(life)


@contract("sub-path", "A pod mounts a folder of a volume", promise="The kubelet can bind a part of a published volume.")
def test_sub_path(lab, subject, lives):
    if not subject.volume.claim or subject.is_block:
        pytest.skip("only a claim's filesystem is filled by one pod for the next")
    life = lives.running()
    if life.pod.run("sh", "-c", f"mkdir -p {FOLDER}/part && echo inner >{FOLDER}/part/file", check=False).status:
        pytest.skip("the volume cannot be written")
    life.stop()

    with lab.step("Mount only that folder"), subject.about(rules.SUB_PATH):
        life.start(sub_path="part").is_running(filled=False)
        life.holds({"file": "inner\n"}, rules.SUB_PATH, "A subPath does not show that part of the volume.")
    lives.end(life)


@contract("fs-group", "A pod that is not root uses a volume", promise="fsGroup gives a pod's group the volume.")
def test_fs_group(lab, subject, lives):
    if subject.is_block:
        pytest.skip("fsGroup is for filesystems")
    with subject.about(rules.FS_GROUP):
        life = Life(subject).start(securityContext=NOT_ROOT).is_running(filled=False)
    publish = life.last("NodePublishVolume")["request"]
    capability = publish["volumeCapability"]
    policy = subject.declared.get("fsGroupPolicy", "ReadWriteOnceWithFSType")
    by_kubelet = policy == "File" or (
        policy != "None" and capability["mount"].get("fsType") and "ReadWriteOnce" in life.access_modes()
    )
    mounts = life.mounts()
    if publish.get("readonly") or any(mount["readOnly"] for mount in mounts):
        lab.note("Not checked: writing through fsGroup, since the volume is read-only.")
    elif not (by_kubelet or capability["mount"].get("volumeMountGroup")):
        lab.note("Not checked: writing through fsGroup, which neither the kubelet nor the driver is to apply here.")
    elif not life.mark():
        cause = "A pod cannot write to the volume through its fsGroup."
        subject.report(Breach(rules.FS_GROUP, cause, life.last("NodePublishVolume"), fatal=False))
    lives.end(life)


@contract("mount-options", "A StorageClass gives a mount option", promise="Mount options reach the mount.")
def test_mount_options(lab, subject, lives):
    require_provisioned(subject)
    if subject.is_block:
        pytest.skip("mount options are for filesystems")
    life = Life(subject, Variant(storage_class={"mountOptions": ["noatime"]}))
    if not is_served(life):
        pytest.skip("not offered: the driver refuses the mount option noatime")
    if not any("noatime" in mount["options"] for mount in life.mounts()):
        cause = "The mount option noatime is accepted, and has no effect."
        subject.report(Breach(rules.MOUNT_OPTIONS, cause, life.last("NodePublishVolume")))
    lives.end(life)


@contract("access-modes", "A claim asks for each access mode", promise="An access mode works, or is refused.")
def test_access_modes(lab, subject, lives):
    require_provisioned(subject)
    served = []
    for mode in MODES:
        life = Life(subject, Variant(claim={"accessModes": [mode]}))
        with lab.step(mode), subject.about(rules.ACCESS_MODES):
            if not is_served(life):
                lab.note(f"The driver refuses {mode}.")
                lives.ignore_leftovers()
                continue
            served.append(life)
            if mode != "ReadOnlyMany" and not life.mark() and subject.volume.claim.get("accessModes") != [mode]:
                cause = f"A volume with {mode} is published, but cannot be written."
                subject.report(Breach(rules.ACCESS_MODES, cause, life.last("NodePublishVolume"), fatal=False))
            if mode == "ReadWriteMany" and life.marked:
                other = Life(subject, sharing=life).start(life.reachable_nodes()[-1]).is_running()
                cause = "Two pods have a ReadWriteMany volume, and do not see the same data."
                other.holds(life.content().now(), rules.ACCESS_MODES, cause)
                other.stop(alone=False)
    lives.end(*served)
