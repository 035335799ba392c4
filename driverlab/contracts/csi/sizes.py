"""Expanding a volume, and measuring it from its pod."""

import pytest

from driverlab.contracts.csi import looks, rules
from driverlab.contracts.csi.life import DEVICE, FOLDER, Life, Variant, require_provisioned
from driverlab.contracts.csi.model import EXPANDING, TRANSIENT, Breach, path_of
from driverlab.contracts.csi.subject import Subject
from driverlab.kube import quantity
from driverlab.scenario import Probe, at_least

EXPANDABLE = Variant(storage_class={"allowVolumeExpansion": True})
# No multiple of a sector, so that a driver which rounds down is seen.
ODD_BYTES = 4099
CAP_SYS_RESOURCE = 24


def require_expansion(subject: Subject) -> None:
    require_provisioned(subject)
    if "EXPAND_VOLUME" not in subject.offers.controller | subject.offers.node:
        pytest.skip("not offered: the driver does not advertise EXPAND_VOLUME")
    subject.require_sidecar("resizer")


def can_expand_in_use(subject: Subject) -> bool:
    offers = subject.offers
    offered = "EXPAND_VOLUME" in offers.controller | offers.node and "OFFLINE" not in offers.plugin
    return offered and subject.has_sidecar("resizer")


def size_in_pod(life: Life) -> Probe[int]:
    if life.block:
        return life.pod.output("blockdev", "--getsize64", DEVICE).map(int, f"the size of {life.name}'s device")
    blocks = life.pod.output("stat", "-f", "-c", "%b %S", FOLDER)
    return blocks.map(lambda text: int(text.split()[0]) * int(text.split()[1]), f"the size of {life.name}'s filesystem")


def why_not_here(life: Life) -> str | None:
    """Linux grows a mounted ext filesystem only for a process with CAP_SYS_RESOURCE, which some sandboxes withhold."""
    node, target = life.lab.node(life.node), path_of(life.last("NodePublishVolume"))
    mounts = looks.beneath(node.mounts().now(), target)
    own_ext = mounts and mounts[-1]["type"].startswith("ext") and _is_own_size(life)
    if not (own_ext and "EXPAND_VOLUME" in life.subject.offers.node):
        return None
    bounding = int(node.output("grep", "CapBnd", "/proc/1/status").now().split()[1], 16)
    return (
        None
        if bounding >> CAP_SYS_RESOURCE & 1
        else "this machine lacks CAP_SYS_RESOURCE, which growing a mounted ext needs"
    )


def _claimed(life: Life) -> int:
    assert life.claim
    return quantity(life.claim.field("status.capacity.storage").now())


def _is_own_size(life: Life) -> bool:
    """A volume that is a folder shows the size of the disk around it."""
    return _claimed(life) / 3 <= size_in_pod(life).now() <= _claimed(life) * 1.5


class Expansion:
    """Making one measures the volume, which needs its pod. It is to be twice as large, and a little more."""

    def __init__(self, life: Life) -> None:
        assert life.claim
        self.life, self.claim, self.subject = life, life.claim, life.subject
        self.claimed, self.measured, self._has_own_size = _claimed(life), size_in_pod(life).now(), _is_own_size(life)
        self.wanted = 2 * self.claimed + ODD_BYTES

    def ask(self) -> None:
        """Return when the controller has done its part."""
        self.claim.patch({"spec": {"resources": {"requests": {"storage": str(self.wanted)}}}})
        volume = self.life.lab.object("v1/PersistentVolume", str(self.life.volume_name))
        self._wait(volume.field("spec.capacity.storage"))

    def is_done(self) -> None:
        """With a pod running."""
        life = self.life
        self._wait(self.claim.field("status.capacity.storage"))
        self._at_staging_path()
        if not self._has_own_size:
            life.lab.note("Not checked: the size that the pod sees, which is not the volume's own.")
            return
        # A filesystem keeps some of the new room for itself.
        least = self.wanted if life.block else self.measured + self.claimed // 2
        cause = "The expansion was answered OK, but the pod does not have the new size."
        self.subject.expect(rules.EXPANDS, cause, size_in_pod(life), at_least(least), life.calls, within=5)

    def _at_staging_path(self) -> None:
        """The specification lets NodeExpandVolume come before publishing, when that is the volume's only path."""
        done = [call for call in self.life.calls(["NodeExpandVolume"]) if call.get("code") == "OK"]
        if self.life.block or not (done and (staging := done[-1]["request"].get("stagingTargetPath"))):
            return
        answer = self.subject.resend(done[-1], {"volumePath": staging})
        if answer["code"] not in ("OK", *TRANSIENT):
            cause = "NodeExpandVolume fails when its volume_path is the staging path."
            seen = f"{answer['code']}: {answer['message']}"
            self.subject.report(Breach(rules.EXPANDS, cause, seen=seen, fatal=False), self.life.calls())

    def _wait(self, capacity: Probe[str | None]) -> None:
        size = capacity.map(lambda text: quantity(text or "0"))
        symptom = "the volume is never expanded"
        self.subject.wait(rules.EXPANDS, symptom, size, at_least(self.wanted), lambda: self.life.calls(EXPANDING))
