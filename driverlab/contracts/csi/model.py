"""Judging each answer by the calls before it and by how the node looked. Nothing here reads or waits."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from driverlab.contracts.csi import rules
from driverlab.scenario.checks.rules import Rule
from driverlab.scenario.cluster.mounts import Mount
from driverlab.scenario.csi.calls import Answer, Call

STARTING = ("CreateVolume", "ControllerPublishVolume", "NodeStageVolume", "NodePublishVolume")
ENDING = ("NodeUnpublishVolume", "NodeUnstageVolume", "ControllerUnpublishVolume", "DeleteVolume")
EXPANDING = ("ControllerExpandVolume", "NodeExpandVolume")
SNAPSHOTTING = ("CreateSnapshot", "DeleteSnapshot")
CHANGING = (*STARTING, *ENDING, *EXPANDING, *SNAPSHOTTING)
MOUNTING, UNMOUNTING = STARTING[2:], ENDING[:2]
OPPOSITES = dict(zip((*STARTING, *ENDING), (*reversed(ENDING), *reversed(STARTING)), strict=True))
# After these Kubernetes takes it that the work may still be going on.
TRANSIENT = ("CANCELLED", "DEADLINE_EXCEEDED", "UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED")
# The specification tells a caller not to send these again.
FINAL = ("INVALID_ARGUMENT", "OUT_OF_RANGE", "UNIMPLEMENTED")
REFUSALS = 5
# Fewer will do where the back-off had already grown, as while the driver was down.
SPARSE_REFUSALS = 3
Key = tuple[str, str, str, str]


@dataclass(frozen=True)
class Look:
    """A call's target or staging path, as its node showed it just after the answer."""

    kind: Literal["absent", "empty", "filled", "link-or-device"]
    mounts: Sequence[Mount]
    """Those at the path and beneath it."""
    held: bool = True
    """The reply was still held, so Kubernetes had changed nothing."""


@dataclass(frozen=True)
class Breach:
    rule: Rule
    cause: str
    call: Call | None = None
    seen: str = ""
    symptom: str | None = None
    fatal: bool = True
    """The volume's life cannot go on after it."""
    variety: str | None = None


def path_of(call: Call) -> str:
    field = "stagingTargetPath" if call["method"] in ("NodeStageVolume", "NodeUnstageVolume") else "targetPath"
    return str(call["request"].get(field, ""))


def key_of(call: Call, method: str = "") -> Key:
    """The same for a call and its retries. With `method`, the key that this other call would have."""
    request = call["request"]
    subject = request.get("volumeId") or request.get("snapshotId") or request.get("name", "")
    size = request.get("capacityRange", {}).get("requiredBytes", "") if call["method"] in EXPANDING else ""
    node = call["node"] if call["method"].startswith("Node") else request.get("nodeId", "")
    return method or call["method"], subject, node, path_of(call) or size


def is_drivers(call: Call, answer: Answer) -> bool:
    """Whether an answer came from the driver, and not from its caller's going away."""
    return not ("abandoned" in call and answer["code"] in ("CANCELLED", "DEADLINE_EXCEEDED"))


@dataclass
class VolumeModel:
    was_disturbed: Callable[[float], bool] = lambda _: False
    """Whether a fault has been in force since that time, after which a driver may need a retry."""
    succeeded: dict[Key, tuple[Call, Answer]] = field(default_factory=dict)
    _tried: set[Key] = field(default_factory=set)
    _mount_counts: dict[Key, int] = field(default_factory=dict)
    _usual_counts: dict[tuple[str, bool], int] = field(default_factory=dict)

    def judge(self, call: Call, answer: Answer, look: Look | None) -> list[Breach]:
        if call["method"] not in CHANGING:
            return []
        key, opposite = key_of(call), key_of(call, OPPOSITES.get(call["method"], "none"))
        self.succeeded.pop(opposite, None)
        self._mount_counts.pop(opposite, None)
        found: list[Breach] = []
        if is_drivers(call, answer) and answer["code"] == "OK":
            found += self._success(call, answer)
            found += self._on_node(call, look) if look else ()
            self.succeeded[key] = (call, answer)
        elif is_drivers(call, answer):
            found += self._refusal(call, answer, look)
        self._tried.add(key)
        return found

    def _refusal(self, call: Call, answer: Answer, look: Look | None) -> Iterator[Breach]:
        method, code, key = call["method"], answer["code"], key_of(call)
        said = f"{code}: {answer['message']}"
        if not answer["message"] or answer.get("details"):
            lack = "has status details" if answer["message"] else "has no message"
            yield Breach(rules.ERROR_FORM, f"An error of {method} {lack}.", call, said, fatal=False)
        if code in TRANSIENT:
            return
        if (earlier := self.succeeded.get(key)) and _proxy(earlier[0]) == _proxy(call):
            if not self.was_disturbed(earlier[0]["began"]):
                yield repeat_refused(call, answer)
        elif method == "NodePublishVolume" and key not in self._tried and look and look.held and look.mounts:
            symptom = "the kubelet takes the volume as not mounted, and need never unpublish it"
            cause = f"{method} failed, but left its target mounted."
            yield Breach(rules.ERROR_LEAVES_NOTHING, cause, call, said, symptom, fatal=False)

    def _success(self, call: Call, answer: Answer) -> Iterator[Breach]:
        method, reply = call["method"], answer["reply"]
        if (earlier := self.succeeded.get(key_of(call))) and made_by(earlier[1]) != made_by(answer):
            yield made_twice(call, earlier[1], answer)
        wanted = call["request"].get("capacityRange", {})
        least, most = int(wanted.get("requiredBytes", 0)), int(wanted.get("limitBytes", 0))
        size = int(reply.get("volume", reply).get("capacityBytes", 0))
        if size and not least <= size <= (most or size):
            cause = f"{method} answered with a size outside the range that was asked for."
            yield Breach(rules.CAPACITY, cause, call, f"{size} bytes, where {least} were required")

    def _on_node(self, call: Call, look: Look) -> Iterator[Breach]:
        method, path = call["method"], path_of(call)
        seen = "\n".join(f"{mount['source']} on {mount['path']} ({mount['type']})" for mount in look.mounts)
        if method in MOUNTING:
            yield from self._mounted(call, look, seen)
        elif method == "NodeUnstageVolume" and look.mounts:
            cause = f"{method} answered OK, but its staging path is still mounted."
            yield Breach(rules.UNSTAGE_UNMOUNTS, cause, call, seen, "the volume is never detached")
        elif method == "NodeUnpublishVolume" and look.mounts:
            cause = f"{method} answered OK, but its target is still mounted."
            yield Breach(rules.UNPUBLISH_UNMOUNTS, cause, call, seen, "the pod never ends")
        elif method == "NodeUnpublishVolume" and look.held and look.kind != "absent":
            cause, empty = f"{method} answered OK, but its target is still there.", look.kind != "filled"
            symptom = "only the kubelet's own clean-up removes it" if empty else "the pod never ends"
            yield Breach(rules.REMOVES_TARGET, cause, call, path, symptom, fatal=not empty)

    def _mounted(self, call: Call, look: Look, seen: str) -> Iterator[Breach]:
        method, request, key = call["method"], call["request"], key_of(call)
        count = len(look.mounts)
        # A driver may stack two mounts on purpose, so its first clean call is the measure.
        sort = (method, bool(request.get("readonly")))
        if key not in self._tried:
            self._usual_counts.setdefault(sort, count)
        usual = max(self._usual_counts.get(sort, 0), self._mount_counts.get(key, 0))
        if key in self._tried and usual and count > usual:
            symptom = "each repeat adds one, and one unmount no longer frees the volume"
            yield Breach(rules.MOUNTS_ONCE, f"A repeated {method} mounted the volume again.", call, seen, symptom)
        self._mount_counts[key] = count
        inline = request.get("volumeContext", {}).get("csi.storage.k8s.io/ephemeral") == "true" or key[1].startswith(
            "csi-"
        )
        # A link or a device needs no mount, nor does an inline volume of a driver that only writes files.
        unmounted_will_do = look.kind == "link-or-device" or (inline and not usual and look.kind != "absent")
        if method == "NodePublishVolume" and not count and not unmounted_will_do:
            cause = f"{method} answered OK, but nothing is mounted at its target."
            yield Breach(rules.PUBLISH_MOUNTS, cause, call, path_of(call), "the pod gets a folder of the node's disk")


def repeat_refused(call: Call, answer: Answer) -> Breach:
    cause = f"A repeated {call['method']} is answered {answer['code']}, although the first succeeded."
    symptom = "after a lost reply or a restart, Kubernetes retries for ever"
    return Breach(rules.IDEMPOTENT, cause, call, f"{answer['code']}: {answer['message']}", symptom)


def made_twice(call: Call, first: Answer, second: Answer) -> Breach:
    cause = f"A repeated {call['method']} made a second one under the same name."
    seen = f"{made_by(first)}, then {made_by(second)}"
    return Breach(rules.IDEMPOTENT, cause, call, seen, "nothing ever deletes the first")


def made_by(answer: Answer) -> str | None:
    """The id of the volume or snapshot that an answer gives."""
    reply = answer["reply"]
    made: str | None = reply.get("volume", {}).get("volumeId") or reply.get("snapshot", {}).get("snapshotId")
    return made


def lasting_refusal(calls: Sequence[Call], since: float, now: float, deadline: float) -> tuple[Call, Answer] | None:
    """A call that the driver keeps refusing. The time between its retries is Kubernetes', so tries count too."""
    refusals: dict[Key, list[tuple[Call, Answer]]] = {}
    for call in calls:
        for answer in call.get("answers", []):
            if answer["code"] == "OK":
                refusals.pop(key_of(call), None)
            elif call["began"] >= since:
                refusals.setdefault(key_of(call), []).append((call, answer))
    for refused in refusals.values():
        last, code = refused[-1][0], refused[-1][1]["code"]
        alike = [call for call, answer in refused if answer["code"] == code]
        patience = deadline if code in TRANSIENT else deadline / 3
        span = last["began"] - alike[0]["began"]
        needed = SPARSE_REFUSALS if span >= patience * 3 else REFUSALS
        tried_enough = len(alike) >= needed and span >= patience
        if tried_enough or (code in FINAL and now - alike[0]["began"] >= patience):
            return refused[-1]
    return None


def gist(message: str) -> str:
    """A driver's message without the paths, ids and numbers that differ from volume to volume."""
    return " ".join(word for word in message.split() if not re.search(r"[/\d]", word))[:200]


def was_cut_short(call: Call, answer: Answer) -> bool:
    """Whether this is not the driver's answer, but what gRPC says when the caller's end is passed on to it."""
    return "abandoned" in call and answer["code"] in ("CANCELLED", "DEADLINE_EXCEEDED")


def is_backing_off(calls: Sequence[Call]) -> bool:
    """Whether Kubernetes owes the driver a retry, or a call is being held back from either."""
    latest = {key_of(call): call for call in calls}.values()
    held = any("held" in call and "released" not in call for call in latest)
    return held or (all("ended" in call for call in latest) and any(call["code"] != "OK" for call in latest))


def _proxy(call: Call) -> str:
    return call["id"].partition("-")[0]
