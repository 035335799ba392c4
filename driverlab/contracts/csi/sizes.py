"""Expanding a volume, and measuring it from its pod."""

import pytest

from driverlab.contracts.csi import observe
from driverlab.contracts.csi.calls import EXPANDING, path_of
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import DEVICE, DIRECTORY, Variant, Volume, require_provisioned
from driverlab.kube import quantity
from driverlab.scenario import Probe, at_least

EXPANDABLE = Variant(storage_class={"allowVolumeExpansion": True})
# No multiple of a sector, so that a driver which rounds down is seen.
ODD_BYTES = 4099
CAP_SYS_RESOURCE = 24


def require_expansion(target: CsiTarget) -> None:
    require_provisioned(target)
    if "EXPAND_VOLUME" not in target.offers.controller | target.offers.node:
        pytest.skip("not offered: the driver does not advertise EXPAND_VOLUME")
    target.require_sidecar("resizer")


def can_expand_in_use(target: CsiTarget) -> bool:
    offers = target.offers
    offered = "EXPAND_VOLUME" in offers.controller | offers.node and "OFFLINE" not in offers.plugin
    return offered and target.has_sidecar("resizer")


def size_in_pod(volume: Volume) -> Probe[int]:
    if volume.block:
        return volume.pod.output("blockdev", "--getsize64", DEVICE).map(int, f"the size of {volume.name}'s device")
    blocks = volume.pod.output("stat", "-f", "-c", "%b %S", DIRECTORY)
    return blocks.map(
        lambda text: int(text.split()[0]) * int(text.split()[1]), f"the size of {volume.name}'s filesystem"
    )


def why_not_here(volume: Volume) -> str | None:
    """Linux grows a mounted ext filesystem only for a process with CAP_SYS_RESOURCE, which some sandboxes withhold."""
    node, target = volume.lab.node(volume.node), path_of(volume.last("NodePublishVolume"))
    mounts = observe.beneath(node.mounts().now(), target)
    own_ext = mounts and mounts[-1]["type"].startswith("ext") and _is_own_size(volume)
    if not (own_ext and "EXPAND_VOLUME" in volume.target.offers.node):
        return None
    bounding = int(node.output("grep", "CapBnd", "/proc/1/status").now().split()[1], 16)
    return (
        None
        if bounding >> CAP_SYS_RESOURCE & 1
        else "this machine lacks CAP_SYS_RESOURCE, which growing a mounted ext needs"
    )


def _claimed(volume: Volume) -> int:
    assert volume.claim
    return quantity(volume.claim.field("status.capacity.storage").now())


def _is_own_size(volume: Volume) -> bool:
    """A volume that is a directory shows the size of the disk around it."""
    return _claimed(volume) / 3 <= size_in_pod(volume).now() <= _claimed(volume) * 1.5


class Expansion:
    """Making one measures the volume, which needs its pod. It is to be twice as large, and a little more."""

    def __init__(self, volume: Volume) -> None:
        assert volume.claim
        self.volume, self.claim, self.target = volume, volume.claim, volume.target
        self.claimed, self.measured, self._has_own_size = (
            _claimed(volume),
            size_in_pod(volume).now(),
            _is_own_size(volume),
        )
        self.wanted = 2 * self.claimed + ODD_BYTES

    def ask(self) -> None:
        """Return when the controller has done its part."""
        self.claim.patch({"spec": {"resources": {"requests": {"storage": str(self.wanted)}}}})
        persistent = self.volume.lab.object("v1/PersistentVolume", str(self.volume.volume_name))
        self._wait(persistent.field("spec.capacity.storage"))

    def is_done(self) -> None:
        """With a pod running."""
        volume = self.volume
        self._wait(self.claim.field("status.capacity.storage"))
        self._at_staging_path()
        if not self._has_own_size:
            self.target.not_checked("the size that the pod sees, which is not the volume's own")
            return
        before = {"claimed": self.claimed, "measured": self.measured, "wanted": self.wanted, "block": volume.block}
        self.target.observe("size", size_in_pod(volume), within=5, ids=volume.identifiers, **before)

    def _at_staging_path(self) -> None:
        """The specification lets NodeExpandVolume come before publishing, when that is the volume's only path."""
        done = [call for call in self.volume.calls(["NodeExpandVolume"]) if call.get("code") == "OK"]
        if self.volume.block or not (done and (staging := done[-1]["request"].get("stagingTargetPath"))):
            return
        answer = self.target.resend(done[-1], {"volumePath": staging})
        self.target.record("expansion at the staging path", answer, ids=self.volume.identifiers)

    def _wait(self, capacity: Probe[str | None]) -> None:
        size = capacity.map(lambda text: quantity(text or "0"))
        symptom = "the volume is never expanded"
        self.target.wait("expansion", symptom, size, at_least(self.wanted), lambda: self.volume.calls(EXPANDING))
