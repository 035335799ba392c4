"""Pure functions of the CSI calls that a proxy has recorded."""

import json
import re
from collections.abc import Sequence

from driverlab.scenario.csi.calls import Answer, Call

STARTING = ("CreateVolume", "ControllerPublishVolume", "NodeStageVolume", "NodePublishVolume")
ENDING = ("NodeUnpublishVolume", "NodeUnstageVolume", "ControllerUnpublishVolume", "DeleteVolume")
EXPANDING = ("ControllerExpandVolume", "NodeExpandVolume")
SNAPSHOTTING = ("CreateSnapshot", "DeleteSnapshot")
CHANGING = (*STARTING, *ENDING, *EXPANDING, *SNAPSHOTTING)
CONTROLLING = ("CreateVolume", "ControllerPublishVolume", "ControllerUnpublishVolume", "DeleteVolume")
MOUNTING, UNMOUNTING = STARTING[2:], ENDING[:2]
OPPOSITES = dict(zip((*STARTING, *ENDING), (*reversed(ENDING), *reversed(STARTING)), strict=True))
# After these Kubernetes takes it that the work may still be going on.
TRANSIENT = ("CANCELLED", "DEADLINE_EXCEEDED", "UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED")
# The specification tells a caller not to send these again.
FINAL = ("INVALID_ARGUMENT", "OUT_OF_RANGE", "UNIMPLEMENTED")
REFUSALS = 5
# Fewer will do where the back-off had already grown, as while the driver was down.
SPARSE_REFUSALS = 3
# What the kubelet tells of a try that found no driver to call, and the most that it then waits.
UNREACHED = re.compile(r"not found in the list of registered CSI drivers|transport: Error while dialing")
KUBELET_BACK_OFF = 130
Key = tuple[str, str, str, str]


def path_of(call: Call) -> str:
    field = "stagingTargetPath" if call["method"] in ("NodeStageVolume", "NodeUnstageVolume") else "targetPath"
    return str(call["request"].get(field, ""))


def key_of(call: Call, method: str = "") -> Key:
    """Return a key that a call shares with its retries. With `method`, the key that this other call would have."""
    request = call["request"]
    name = request.get("volumeId") or request.get("snapshotId") or request.get("name", "")
    size = request.get("capacityRange", {}).get("requiredBytes", "") if call["method"] in EXPANDING else ""
    node = call["node"] if call["method"].startswith("Node") else request.get("nodeId", "")
    return method or call["method"], name, node, path_of(call) or size


def volumes_of(call: Call) -> set[str]:
    """Return the ids and names under which a call's own volume or snapshot goes."""
    request = call["request"]
    named = [request.get(field) for field in ("volumeId", "name", "snapshotId")]
    return set(filter(None, [*named, *map(made_by, call.get("answers", []))]))


def naming_text(call: Call) -> str:
    """Return the text in which a volume's calls are looked for. A copy's calls are not those of its source."""
    replies = [
        {**each["reply"].get("volume", each["reply"]), "contentSource": None} for each in call.get("answers", [])
    ]
    return json.dumps([{**call["request"], "volumeContentSource": None}, replies])


def said(answer: Answer) -> str:
    return f"{answer['code']}: {answer['message']}"


def made_by(answer: Answer) -> str | None:
    """The id of the volume or snapshot that an answer gives."""
    reply = answer["reply"]
    made: str | None = reply.get("volume", {}).get("volumeId") or reply.get("snapshot", {}).get("snapshotId")
    return made


def lasting_refusal(calls: Sequence[Call], since: float, now: float, deadline: float) -> tuple[Call, Answer] | None:
    """Return a call that the driver keeps refusing. Kubernetes times the retries, so their number counts too."""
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


def is_owed_a_try(calls: Sequence[Call], warnings: Sequence[tuple[float, str]], *, now: float, due: float) -> bool:
    """Whether the kubelet backs off from a try that never reached the driver, as after a boot.

    Tries after `due` do not count, or a driver that never registers would be excused for ever.
    """
    tried = max((when for when, text in warnings if when < due and UNREACHED.search(text)), default=None)
    return tried is not None and now - tried < KUBELET_BACK_OFF and all(call["began"] < tried for call in calls)
