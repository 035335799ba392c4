"""Requests that Kubernetes never sends: each is a real one with a field taken out or changed."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.calls import STARTING, made_by
from driverlab.contracts.csi.capabilities import Capabilities
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import Variant, Volume
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.kube import Object
from driverlab.providers.protocol import Capability
from driverlab.scenario import Call

LONGEST_NAME = 128
CREATE, ATTACH, STAGE, PUBLISH = STARTING
GONE = "the CreateVolume of the deleted volume"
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
    sort: str
    text: str
    method: str
    base: str
    changes: Object
    allowed: tuple[str, ...]
    """No codes stands for any error."""


@dataclass(frozen=True)
class Deleted:
    """What was made and deleted, so that its id is unknown to the driver and can name nothing that is in use."""

    volume: str | None = None
    snapshot: str | None = None
    creation: Call | None = None
    """The CreateVolume that made the volume. New volumes are made with its parameters."""


def why_unsafe(target: CsiTarget) -> str | None:
    """A careless driver may answer a malformed request by deleting every volume that it can reach."""
    if target.asked.malformed_requests:
        return None
    if target.asked.standing:
        return "the environment may hold volumes that this run did not make"
    if not target.lab.cluster.lack(Capability.OUTBOUND):
        return "the driver can reach storage outside the cluster"
    return None


def make_and_delete(volumes: VolumeSet) -> Deleted:
    target = volumes.target
    if target.sample.persistent_volume or target.sample.shared:
        target.not_checked("unknown ids, since every id of this sample volume names the same storage", rules.UNKNOWN_ID)
        return Deleted()
    volume = volumes.running(Variant(storage_class={"reclaimPolicy": "Delete"}))
    identifier, snapshot = volume.last(PUBLISH)["request"]["volumeId"], None
    creation = volume.last(CREATE) if volume.calls([CREATE]) else None
    if creation and "CREATE_DELETE_SNAPSHOT" in target.offers.controller:
        request = {"name": another_name(creation), "sourceVolumeId": identifier, "parameters": None}
        snapshot = made_by(target.resend(creation, request, "CreateSnapshot"))
        if not snapshot or target.resend(creation, {"snapshotId": snapshot}, "DeleteSnapshot")["code"] != "OK":
            target.not_checked("an unknown snapshot, since none could be made and deleted")
            snapshot = None
    volumes.end(volume)
    if creation and not volume.calls(["DeleteVolume"]):
        target.not_checked("unknown ids, since no volume could be deleted", rules.UNKNOWN_ID)
        return Deleted()
    return Deleted(identifier, snapshot, creation)


def ask_all(volume: Volume, deleted: Deleted) -> None:
    target = volume.target
    bases = {call["method"]: call for call in volume.calls(STARTING) if call.get("code") == "OK"}
    bases |= {GONE: deleted.creation} if deleted.creation else {}
    answers, chosen = [], list(questions(bases, target.offers, deleted))
    if deleted.creation and not _creates_with_no_claim(target, deleted.creation):
        target.not_checked("a long name and an unknown source, since the driver makes no volume whose claim is gone")
        chosen = [each for each in chosen if (each.method, each.base) != (CREATE, GONE)]
    for question in chosen:
        base = bases[question.base]
        answer = target.resend(base, question.changes, question.method, question.allowed)
        asked = {"sort": question.sort, "request": f"{question.method} {question.text}", "allowed": question.allowed}
        answers.append({**asked, "code": answer["code"], "message": answer["message"]})
        if (made := made_by(answer)) and made not in volume.volume_ids():
            undoing = ("volumeId", "DeleteVolume") if question.method == CREATE else ("snapshotId", "DeleteSnapshot")
            target.resend(base, {undoing[0]: made}, undoing[1])
        target.lab.pulse()
    target.record("requests", answers)


def _creates_with_no_claim(target: CsiTarget, creation: Call) -> bool:
    """A driver may look up the claim that the parameters name, and rightly refuse for that reason alone."""
    if made := made_by(target.resend(creation, {"name": another_name(creation)})):
        target.resend(creation, {"volumeId": made}, "DeleteVolume")
    return bool(made)


def questions(bases: Mapping[str, Call], offers: Capabilities, deleted: Deleted) -> Iterator[Question]:
    publish = bases[PUBLISH]["request"]
    known = publish["volumeId"]
    for method, base, needed, fields in REQUIRED:
        offered = offers.node if method.startswith("Node") else offers.controller
        if base in bases and (not needed or needed in offered):
            for field in fields:
                changes = {**_harmless(method, bases[base]["request"], known, deleted.volume or known), field: None}
                yield Question("missing", f"without {field}", method, base, changes, ("INVALID_ARGUMENT",))
    if deleted.volume and deleted.volume != known:
        yield from _unknown_ids(bases, offers, deleted)
    if GONE in bases:
        yield from _names(bases[CREATE], bases[GONE])
    flipped = {"readonly": not publish.get("readonly")}
    yield Question("republish", "with another readonly", PUBLISH, PUBLISH, flipped, ())


def another_name(creation: Call) -> str:
    """Return a name that is free, and has the form of this call's: a driver may refuse another form."""
    return f"{creation['request']['name'][:-8]}{secrets.token_hex(4)}"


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


def _unknown_ids(bases: Mapping[str, Call], offers: Capabilities, deleted: Deleted) -> Iterator[Question]:
    def about(method: str, base: str, text: str, changes: Object, *allowed: str) -> Question:
        return Question("unknown", text, method, base, changes, allowed or ("NOT_FOUND",))

    volume, text = {"volumeId": deleted.volume}, "of an unknown volume"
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
    if GONE not in bases:
        return
    name = {"name": another_name(bases[GONE])}
    yield about("DeleteVolume", GONE, text, volume, "OK")
    yield about("ValidateVolumeCapabilities", GONE, text, volume)
    if "LIST_VOLUMES" in offers.controller:
        yield about("ListVolumes", GONE, "with an unknown token", {"startingToken": "driverlab-absent"}, "ABORTED")
    if "CLONE_VOLUME" in offers.controller:
        yield about(CREATE, GONE, "from an unknown volume", name | {"volumeContentSource": {"volume": volume}})
    if deleted.snapshot:
        snapshot = {"snapshotId": deleted.snapshot}
        yield about("DeleteSnapshot", GONE, "of an unknown snapshot", snapshot, "OK")
        yield about(CREATE, GONE, "from an unknown snapshot", name | {"volumeContentSource": {"snapshot": snapshot}})


def _names(create: Call, gone: Call) -> Iterator[Question]:
    name = another_name(gone).ljust(LONGEST_NAME, "a")
    yield Question("name", f"with a name of {LONGEST_NAME} bytes", CREATE, GONE, {"name": name}, ("OK",))
    if size := int(create["answers"][-1]["reply"]["volume"].get("capacityBytes", 0)):
        larger = {"capacityRange": {"requiredBytes": str(2 * size), "limitBytes": None}}
        yield Question("name", "with the same name and twice the size", CREATE, CREATE, larger, ("ALREADY_EXISTS",))
