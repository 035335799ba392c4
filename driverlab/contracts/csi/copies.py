"""Snapshots and clones, and the data by which they are compared."""

import time

import pytest

from driverlab.contracts.csi.calls import SNAPSHOTTING
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import DEVICE, DIRECTORY, Variant, Volume, require_provisioned
from driverlab.kube import ApiError, Object, quantity
from driverlab.scenario import Call, Probe, equals, sampled

GROUP = "snapshot.storage.k8s.io"
RESYNC_SECONDS = 2
TREE = f"""
set -e; cd {DIRECTORY}; mkdir -p tree/inner/empty tree/.hidden; cd tree
head -c 70000 /dev/urandom >inner/random; echo secret >private; echo 'exit 0' >'a script'; echo dot >.hidden/.file
chmod 600 private; chmod 750 'a script' inner; ln -s inner/random link; ln -s absent dangling
echo end | dd of=holes bs=1024 seek=2048 2>/dev/null; sync {DIRECTORY}/tree; sync -f {DIRECTORY}
"""
LISTING = f"""
cd {DIRECTORY} && find tree driverlab-mark | sort | while read -r path; do
  if [ -L "$path" ]; then echo "$path -> $(readlink "$path")"
  elif [ -d "$path" ]; then stat -c '%n/ %a' "$path"
  else echo "$(stat -c '%n %a %s' "$path") $(md5sum <"$path")"; fi
done
"""
BLOCKS = f"dd if=/dev/urandom of={DEVICE} bs=4096 seek=300 count=20 conv=fsync"
DIGEST = f"dd if={DEVICE} bs=4096 count=512 iflag=direct of=/tmp/blocks && md5sum </tmp/blocks"


def require_snapshots(target: CsiTarget) -> None:
    require_provisioned(target)
    if "CREATE_DELETE_SNAPSHOT" not in target.offers.controller:
        pytest.skip("not offered: the driver does not advertise CREATE_DELETE_SNAPSHOT")
    target.require_sidecar("snapshotter")
    try:
        target.lab.api.resource(f"{GROUP}/v1/VolumeSnapshot")
    except ApiError:
        pytest.skip("the driver offers snapshots, but the cluster lacks their CRDs; install them with the component")
    specs = [str(pod["spec"]["containers"]) for pod in target.lab.api.select("v1/Pod")]
    if not any("snapshot-controller" in spec for spec in specs):
        pytest.skip("the driver offers snapshots, but no snapshot-controller runs; install one with the component")


def require_clones(target: CsiTarget) -> None:
    require_provisioned(target)
    if "CLONE_VOLUME" not in target.offers.controller:
        pytest.skip("not offered: the driver does not advertise CLONE_VOLUME")


def fill(volume: Volume) -> list[str]:
    """Write a tree with links, modes and holes, or blocks with a gap between them. Returns what a copy must show."""
    if not volume.mark():
        pytest.skip("the volume cannot be written")
    volume.pod.run("sh", "-c", BLOCKS if volume.block else TREE)
    return fingerprint(volume).now()


def fingerprint(volume: Volume) -> Probe[list[str]]:
    listing = volume.pod.output("sh", "-c", DIGEST if volume.block else LISTING)
    return listing.map(str.splitlines, f"the data of {volume.name}")


def observe_copy(volume: Volume, across: str, before: list[str]) -> None:
    volume.target.observe("content", fingerprint(volume), across=across, before=before, ids=volume.identifiers)


def create_again(volume: Volume) -> None:
    """Copying often outlasts the provisioner's deadline, so this is the CreateVolume that is repeated most."""
    call = volume.last("CreateVolume")
    volume.target.record("repeated copy", volume.target.resend(call), first=call["answers"][-1], call=call)


def clone_of(volume: Volume) -> Variant:
    assert volume.claim
    source = {"kind": "PersistentVolumeClaim", "name": volume.name}
    return _copy_of(volume.target, source, volume.claim.field("status.capacity.storage").now())


def _copy_of(target: CsiTarget, source: Object, size: str | None) -> Variant:
    """The provisioner refuses a claim that is smaller than its source, which a driver may have rounded up."""
    usual = (target.sample.claim or {})["resources"]["requests"]["storage"]
    wanted = max(quantity(str(usual)), quantity(size or "0"))
    return Variant(claim={"dataSource": source, "resources": {"requests": {"storage": str(wanted)}}})


def snapshot_parameters(target: CsiTarget) -> dict[str, str]:
    """Return those of the driver's own VolumeSnapshotClass, if it has one."""
    classes = target.lab.api.select(f"{GROUP}/v1/VolumeSnapshotClass")
    return next((each.get("parameters", {}) for each in classes if each["driver"] == target.driver.csi.driver), {})


class Snapshot:
    """Making one takes it, and waits until it is ready."""

    def __init__(self, volume: Volume) -> None:
        self.target, lab = volume.target, volume.lab
        self.number = next(self.target.numbers)
        name = f"snapshot-{self.number}"
        spec = {"volumeSnapshotClassName": self._class(), "source": {"persistentVolumeClaimName": volume.name}}
        self.handle = lab.apply(
            {"apiVersion": f"{GROUP}/v1", "kind": "VolumeSnapshot", "metadata": {"name": name}, "spec": spec}
        )
        self._uid = self.handle.field("metadata.uid").now()
        self._resynced = time.time()
        ready = sampled(f"whether {self.handle.label} is ready", self._is_ready)
        self.target.wait("restore", "the snapshot is never ready", ready, equals(True), self.calls)

    def calls(self) -> list[Call]:
        return [call for call in self.target.calls_about([self._uid[:8]]) if call["method"] in SNAPSHOTTING]

    def restored(self) -> Variant:
        source = {"apiGroup": GROUP, "kind": "VolumeSnapshot", "name": self.handle.name}
        return _copy_of(self.target, source, (self.handle.field("status").now() or {}).get("restoreSize"))

    def delete(self, *, in_use: bool = False) -> bool:
        """Return False if the driver keeps it for the sake of a restored volume, as the specification allows."""
        self.target.lab.delete(self.handle)
        exists = self.handle.exists()

        def is_kept() -> bool:
            return in_use and any(call.get("code") == "FAILED_PRECONDITION" for call in self.calls())

        settled = sampled(f"whether {self.handle.label} is gone or kept", lambda: not exists.now() or is_kept())
        self.target.wait("release", "the snapshot is never deleted", settled, equals(True), self.calls)
        if kept := exists.now():
            self.target.not_offered("deleting a snapshot while a volume that was restored from it exists")
        return not kept

    def _is_ready(self) -> bool:
        """The stock snapshotter 6.2 asks about a pending snapshot only at a change, or every 15 minutes."""
        status = self.handle.field("status").now() or {}
        name = status.get("boundVolumeSnapshotContentName")
        is_pending = name and status.get("creationTime") and not (status.get("readyToUse") or status.get("error"))
        if is_pending and time.time() - self._resynced > RESYNC_SECONDS:
            self._resynced = time.time()
            content = {"apiVersion": f"{GROUP}/v1", "kind": "VolumeSnapshotContent", "metadata": {"name": name}}
            self.target.lab.api.patch(content, {"metadata": {"annotations": {"driverlab/resync": str(self._resynced)}}})
        return bool(status.get("readyToUse"))

    def _class(self) -> str:
        """One that deletes its snapshots, with the parameters of the driver's own class where it has one."""
        lab, driver, kind = self.target.lab, self.target.driver.csi.driver, "VolumeSnapshotClass"
        header = {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": lab.unique("snapshots")}}
        return lab.apply(
            {**header, "driver": driver, "deletionPolicy": "Delete", "parameters": snapshot_parameters(self.target)}
        ).name
