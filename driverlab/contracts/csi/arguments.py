"""Requests that Kubernetes never sends: each is a real one with a field taken out or changed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.capabilities import Capabilities
from driverlab.contracts.csi.life import Life
from driverlab.contracts.csi.model import STARTING, Breach, made_by
from driverlab.kube import Object
from driverlab.scenario import Call, Rule

LONGEST_NAME = 128
CREATE, ATTACH, STAGE, PUBLISH = STARTING
CAUSES = {
    rules.MISSING_ARGUMENT: "A request that lacks a required field is not answered INVALID_ARGUMENT.",
    rules.UNKNOWN_ID: "An id that names nothing gets another code than the specification prescribes.",
    rules.NAME_CONFLICT: "A name that is taken, or as long as allowed, is not treated as prescribed.",
    rules.OTHER_ARGUMENTS: "NodePublishVolume answers OK for a target that is published with another `readonly`.",
}
# Each call, the recorded call whose fields it borrows, the capability that it needs, and its required fields.
REQUIRED = (
    (CREATE, CREATE, "", ("name", "volumeCapabilities")),
    ("DeleteVolume", CREATE, "", ("volumeId",)),
    ("ValidateVolumeCapabilities", CREATE, "", ("volumeId", "volumeCapabilities")),
    (ATTACH, ATTACH, "", ("volumeId", "nodeId", "volumeCapability")),
    ("ControllerUnpublishVolume", ATTACH, "", ("volumeId",)),
    ("ControllerExpandVolume", CREATE, "EXPAND_VOLUME", ("volumeId", "capacityRange")),
    ("ControllerModifyVolume", CREATE, "MODIFY_VOLUME", ("volumeId",)),
    ("CreateSnapshot", CREATE, "CREATE_DELETE_SNAPSHOT", ("name", "sourceVolumeId")),
    ("DeleteSnapshot", CREATE, "CREATE_DELETE_SNAPSHOT", ("snapshotId",)),
    (STAGE, STAGE, "", ("volumeId", "stagingTargetPath", "volumeCapability")),
    ("NodeUnstageVolume", STAGE, "", ("volumeId", "stagingTargetPath")),
    (PUBLISH, PUBLISH, "", ("volumeId", "targetPath", "volumeCapability")),
    ("NodeUnpublishVolume", PUBLISH, "", ("volumeId", "targetPath")),
    ("NodeGetVolumeStats", PUBLISH, "GET_VOLUME_STATS", ("volumeId", "volumePath")),
    ("NodeExpandVolume", PUBLISH, "EXPAND_VOLUME", ("volumeId", "volumePath")),
)


@dataclass(frozen=True)
class Question:
    rule: Rule
    text: str
    method: str
    base: str
    changes: Object
    allowed: tuple[str, ...]
    """No codes stands for any error."""


def ask_all(life: Life) -> int:
    """Returns how many requests were sent."""
    subject = life.subject
    bases = {call["method"]: call for call in life.calls(STARTING) if call.get("code") == "OK"}
    asked = list(questions(bases, subject.offers))
    wrong: dict[Rule, list[str]] = {}
    for question in asked:
        base = bases[question.base]
        answer = subject.resend(base, question.changes, question.method)
        if answer["code"] not in question.allowed and (question.allowed or answer["code"] == "OK"):
            said = f"{question.method} {question.text}: {answer['code']} {answer['message'][:100]}".strip()
            wrong.setdefault(question.rule, []).append(said)
        if (made := made_by(answer)) and made != made_by(base["answers"][-1]):
            undoing = ("volumeId", "DeleteVolume") if question.method == CREATE else ("snapshotId", "DeleteSnapshot")
            subject.resend(base, {undoing[0]: made}, undoing[1])
        subject.lab.pulse()
    for rule, answers in wrong.items():
        subject.report(Breach(rule, CAUSES[rule], seen="\n".join(answers), fatal=False))
    return len(asked)


def questions(bases: Mapping[str, Call], offers: Capabilities) -> Iterator[Question]:
    publish = bases[PUBLISH]["request"]
    known, unknown = publish["volumeId"], unknown_like(publish["volumeId"])
    for method, base, needed, fields in REQUIRED:
        if base in bases and (
            not needed or needed in (offers.node if method.startswith("Node") else offers.controller)
        ):
            for field in fields:
                changes = {**_harmless(method, bases[base]["request"], known, unknown), field: None}
                yield Question(rules.MISSING_ARGUMENT, f"without {field}", method, base, changes, ("INVALID_ARGUMENT",))
    yield from _unknown_ids(bases, offers, unknown)
    if CREATE in bases:
        yield from _names(bases[CREATE])
    flipped = {"readonly": not publish.get("readonly")}
    yield Question(rules.OTHER_ARGUMENTS, "with another readonly", PUBLISH, PUBLISH, flipped, ())


def unknown_like(identifier: str) -> str:
    """An id of the same form, since a driver may refuse another form for its form alone."""
    runs = list(re.finditer(r"[0-9a-f]+", identifier))
    if not (longest := max(runs, key=lambda run: len(run[0]), default=None)) or len(longest[0]) < 4:
        return f"{identifier}-absent"
    changed = longest[0].translate(str.maketrans("0123456789abcdef", "1234567890bcdefa"))
    return identifier[: longest.start()] + changed + identifier[longest.end() :]


def _harmless(method: str, base: Object, known: str, unknown: str) -> Object:
    """The fields that the borrowed call lacks. If the driver carries the call out after all, nothing is lost."""
    target = base.get("targetPath", "")
    fields: dict[str, Object] = {
        "ValidateVolumeCapabilities": {"volumeId": known},
        "ControllerExpandVolume": {"volumeId": known},
        "CreateSnapshot": {"sourceVolumeId": known, "parameters": None},
        "NodeUnstageVolume": {"volumeId": unknown, "stagingTargetPath": f"{base.get('stagingTargetPath')}-absent"},
        "NodeUnpublishVolume": {"volumeId": unknown, "targetPath": f"{target}-absent"},
        "NodeGetVolumeStats": {"volumePath": target},
        "NodeExpandVolume": {"volumePath": target, "capacityRange": {"requiredBytes": "1"}},
    }
    return fields.get(method, {})


def _unknown_ids(bases: Mapping[str, Call], offers: Capabilities, unknown: str) -> Iterator[Question]:
    def about(method: str, base: str, text: str, changes: Object, *allowed: str) -> Question:
        return Question(rules.UNKNOWN_ID, text, method, base, changes, allowed or ("NOT_FOUND",))

    volume, text = {"volumeId": unknown}, "of an unknown volume"
    elsewhere = {"volumePath": f"{bases[PUBLISH]['request']['targetPath']}-absent", "stagingTargetPath": None}
    if "GET_VOLUME_STATS" in offers.node:
        yield about("NodeGetVolumeStats", PUBLISH, text, volume | elsewhere)
        yield about("NodeGetVolumeStats", PUBLISH, "at a path where it is not", elsewhere)
    if "EXPAND_VOLUME" in offers.node:
        yield about("NodeExpandVolume", PUBLISH, text, volume | elsewhere | {"capacityRange": {"requiredBytes": "1"}})
    if ATTACH in bases:
        yield about(ATTACH, ATTACH, text, volume)
        # The volume is attached, which a driver may notice first.
        yield about(
            ATTACH, ATTACH, "to an unknown node", {"nodeId": "driverlab-absent"}, "NOT_FOUND", "FAILED_PRECONDITION"
        )
    if CREATE not in bases:
        return
    name = {"name": unknown_like(bases[CREATE]["request"]["name"])}
    yield about("DeleteVolume", CREATE, text, volume, "OK")
    yield about("ValidateVolumeCapabilities", CREATE, text, volume)
    if "LIST_VOLUMES" in offers.controller:
        yield about("ListVolumes", CREATE, "with an unknown token", {"startingToken": "driverlab-absent"}, "ABORTED")
    if "CLONE_VOLUME" in offers.controller:
        yield about(CREATE, CREATE, "from an unknown volume", name | {"volumeContentSource": {"volume": volume}})
    if "CREATE_DELETE_SNAPSHOT" in offers.controller:
        snapshot = {"snapshotId": unknown}
        yield about("DeleteSnapshot", CREATE, "of an unknown snapshot", snapshot, "OK")
        yield about(CREATE, CREATE, "from an unknown snapshot", name | {"volumeContentSource": {"snapshot": snapshot}})


def _names(create: Call) -> Iterator[Question]:
    name = unknown_like(create["request"]["name"]).ljust(LONGEST_NAME, "a")
    yield Question(rules.NAME_CONFLICT, f"with a name of {LONGEST_NAME} bytes", CREATE, CREATE, {"name": name}, ("OK",))
    if size := int(create["answers"][-1]["reply"]["volume"].get("capacityBytes", 0)):
        larger = {"capacityRange": {"requiredBytes": str(2 * size), "limitBytes": None}}
        yield Question(
            rules.NAME_CONFLICT, "with the same name and twice the size", CREATE, CREATE, larger, ("ALREADY_EXISTS",)
        )
