"""Expanding a volume, and measuring it from its pod."""

from collections.abc import Sequence

import pytest

from driverlab.contracts.csi import observe
from driverlab.contracts.csi.calls import EXPANDING, path_of
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import DEVICE, DIRECTORY, Variant, Volume, require_provisioned
from driverlab.kube import quantity
from driverlab.scenario import Call, Probe, one_of, sampled
from driverlab.scenario.cluster.back_off import prod_kubelet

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
    is_offline_only = "OFFLINE" in offers.plugin and "ONLINE" not in offers.plugin
    return "EXPAND_VOLUME" in offers.controller | offers.node and not is_offline_only and target.has_sidecar("resizer")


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

    def do(self, *, in_use: bool) -> None:
        """Expand it, and leave a pod running. A refusal that the specification allows is given way to."""
        volume, target = self.volume, self.target
        if not in_use:
            volume.stop()
        capacity = volume.lab.object("v1/PersistentVolume", str(volume.volume_name)).field("spec.capacity.storage")
        busy = ["FAILED_PRECONDITION"] if in_use and "ONLINE" not in target.offers.plugin else []
        self._ask()
        if (refusal := self._wait(capacity, ["OUT_OF_RANGE", *busy])) == "OUT_OF_RANGE":
            target.not_offered("expansion to an odd size")
            self.wanted = 3 * self.claimed
            self._ask()
            refusal = self._wait(capacity, busy)
        if refusal:
            target.not_offered("expansion in use")
            volume.stop()
            self._wait(capacity)
        claimed = self.claim.field("status.capacity.storage")
        if volume.has_pod:
            self._hurry_kubelet()
        if volume.has_pod and self._wait(claimed, ["FAILED_PRECONDITION"]):
            target.not_offered("expansion in use")
            volume.stop()
        if not volume.has_pod:
            with target.about("expansion"):
                volume.start().is_running()
            self._wait(claimed)
        self._observe()

    def _ask(self) -> None:
        self.claim.patch({"spec": {"resources": {"requests": {"storage": str(self.wanted)}}}})

    def _hurry_kubelet(self) -> None:
        """It would see the new size only at the pod's next sync, up to 90 s later.

        Synced before the resizer has asked for that, it would call the node plugin although the driver said not to.
        """
        pending = self.claim.condition("FileSystemResizePending")
        self.target.wait_until(lambda: pending.now() == "True" or _claimed(self.volume) >= self.wanted, 2, every=0.05)
        if pending.now() == "True":
            prod_kubelet(self.volume.lab.api, self.volume.pod.manifest)

    def _observe(self) -> None:
        volume = self.volume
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

    def _wait(self, capacity: Probe[str | None], lawful: Sequence[str] = ()) -> str | None:
        """Return the code, if the wait has ended in one of the lawful refusals."""

        def calls() -> list[Call]:
            asked = self.volume.calls(EXPANDING)
            return [
                call
                for call in asked
                if int(call["request"].get("capacityRange", {}).get("requiredBytes", 0)) >= self.wanted
            ]

        def outcome() -> str | None:
            if quantity(capacity.now() or "0") >= self.wanted:
                return "OK"
            return next((call["code"] for call in calls()[-1:] if call.get("code") in lawful), None)

        ended = sampled(f"whether {self.volume.name} has {self.wanted} bytes", outcome)
        self.target.wait("expansion", "the volume is never expanded", ended, one_of("OK", *lawful), calls)
        refused = next((call["code"] for call in reversed(calls()) if call.get("code") in lawful), None)
        return None if outcome() == "OK" else refused
