"""Judging each answer by those before it, and by how its path looked on the node.

An `answer` fact holds a call and one answer to it. A `path` fact comes just before it, where the node was looked at.
"""

from collections.abc import Iterator

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.calls import MOUNTING, TRANSIENT, made_by, path_of, said
from driverlab.scenario.checks.record import Fact, Inapplicable, Record, Violation, assume, rule
from driverlab.scenario.csi.calls import Answer


def last_success(record: Record, key: list[str]) -> Fact | None:
    """Return the last OK for a call, unless the opposite call has come since."""
    # CreateVolume goes by a name and DeleteVolume by an id, so the id pairs them.
    opposed = set[str | None]()
    for earlier in reversed(record.of("answer")):
        if earlier["opposite"] == key:
            return None
        if earlier["opposite"][0] == key[0] and key[0] in ("CreateVolume", "DeleteVolume"):
            opposed.add(_volume_id(earlier))
        if earlier["key"] == key and earlier.value and earlier.value["code"] == "OK":
            return None if _volume_id(earlier) in opposed else earlier
    return None


def _volume_id(fact: Fact) -> str | None:
    return fact["call"]["request"].get("volumeId") or (made_by(fact.value) if fact.value else None)


def repeat_refused(method: str, answer: Answer) -> Violation:
    cause = f"A repeated {method} is answered {answer['code']}, although the first succeeded."
    return Violation(cause, said(answer), "after a lost reply or a restart, Kubernetes retries for ever")


def made_twice(method: str, first: Answer, second: Answer) -> Violation | None:
    if made_by(first) == made_by(second):
        return None
    cause = f"A repeated {method} made a second one under the same name."
    return Violation(cause, f"{made_by(first)}, then {made_by(second)}", "nothing ever deletes the first")


@rule(rules.ERROR_FORM, on="answer")
def error_form(fact: Fact, _: Record) -> Iterator[Violation]:
    answer = fact.value
    assume(answer and answer["code"] != "OK")
    if not answer["message"] or answer.get("details"):
        flaw = "has status details" if answer["message"] else "has no message"
        yield Violation(f"An error of {fact['call']['method']} {flaw}.", said(answer), fatal=False)


@rule(rules.IDEMPOTENT, on="answer")
def idempotent(fact: Fact, record: Record) -> Violation | None:
    call, answer = fact["call"], fact.value
    first = last_success(record, fact["key"])
    if not (first and answer) or answer["code"] in TRANSIENT:
        raise Inapplicable
    if answer["code"] == "OK":
        return made_twice(call["method"], first.value, answer)
    # After a fault, or behind a new proxy, a driver may ask for a retry.
    same_proxy = first["call"]["id"].partition("-")[0] == call["id"].partition("-")[0]
    assume(same_proxy and fact["calm_since"] < first["call"]["began"])
    # So it may when the calls overlap, and a republish that Kubernetes makes all the time depends on the backend.
    is_routine = fact.context.get("republished") and call["method"] == "NodePublishVolume" and not call.get("fault")
    assume(call.get("fault") != "overlap" and not is_routine)
    return repeat_refused(call["method"], answer)


@rule(rules.CAPACITY, on="answer")
def capacity(fact: Fact, _: Record) -> Iterator[Violation]:
    reply, wanted = (fact.value or {}).get("reply", {}), fact["call"]["request"].get("capacityRange", {})
    least, most = int(wanted.get("requiredBytes", 0)), int(wanted.get("limitBytes", 0))
    size = int(reply.get("volume", reply).get("capacityBytes", 0))
    assume(size)
    if not least <= size <= (most or size):
        cause = f"{fact['call']['method']} answered with a size outside the range that was asked for."
        yield Violation(cause, f"{size} bytes, where {least} were required")


@rule(rules.ERROR_LEAVES_NOTHING, on="path")
def error_leaves_nothing(fact: Fact, record: Record) -> Iterator[Violation]:
    answer = fact["answer"]
    assume(fact["call"]["method"] == "NodePublishVolume" and answer["code"] not in ("OK", *TRANSIENT))
    assume(fact.value["held"] and not _was_tried(fact, record))
    if fact.value["mounts"]:
        symptom = "the kubelet takes the volume as not mounted, and need never unpublish it"
        yield Violation("NodePublishVolume failed, but left its target mounted.", said(answer), symptom, fatal=False)


@rule(rules.MOUNTS_ONCE, on="path")
def mounts_once(fact: Fact, record: Record) -> Iterator[Violation]:
    assume(_succeeded(fact, *MOUNTING) and _was_tried(fact, record))
    # A try whose caller gave up may still be running, and the specification asks less of calls that overlap.
    assume(all(earlier.value for earlier in record.of("answer") if earlier["key"] == fact["key"]))
    usual = _usual_mounts(fact, record)
    assume(usual and not (fact["call"]["method"] == "NodeStageVolume" and _has_stacked_target(fact, record)))
    if len(fact.value["mounts"]) > usual:
        yield _mounted_again(fact["call"]["method"], _mounts(fact))


@rule(rules.MOUNTS_ONCE, on="republished")
def republish_mounts_nothing(mounts: Fact, _: Record) -> Iterator[Violation]:
    assume(mounts["usual"])
    if mounts.value > mounts["usual"]:
        yield _mounted_again("NodePublishVolume", f"{mounts.value} mounts, where a single call makes {mounts['usual']}")


def _mounted_again(method: str, seen: str) -> Violation:
    symptom = "each repeat adds one, and one unmount no longer frees the volume"
    return Violation(f"A repeated {method} mounted the volume again.", seen, symptom)


@rule(rules.PUBLISH_MOUNTS, on="path")
def publish_mounts(fact: Fact, record: Record) -> Iterator[Violation]:
    assume(_succeeded(fact, "NodePublishVolume"))
    # A link or a device needs no mount, nor does an inline volume of a driver that only writes files.
    if fact.value["mounts"] or fact.value["kind"] == "link-or-device":
        return
    if not fact["inline"] or fact.value["kind"] == "absent" or _usual_mounts(fact, record):
        cause = "NodePublishVolume answered OK, but nothing is mounted at its target."
        yield Violation(cause, path_of(fact["call"]), "the pod gets a directory of the node's disk")


@rule(rules.UNSTAGE_UNMOUNTS, on="path")
def unstage_unmounts(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(_succeeded(fact, "NodeUnstageVolume"))
    if fact.value["mounts"]:
        cause = "NodeUnstageVolume answered OK, but its staging path is still mounted."
        yield Violation(cause, _mounts(fact), "the volume is never detached")


@rule(rules.UNPUBLISH_UNMOUNTS, on="path")
def unpublish_unmounts(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(_succeeded(fact, "NodeUnpublishVolume"))
    if fact.value["mounts"]:
        cause = "NodeUnpublishVolume answered OK, but its target is still mounted."
        yield Violation(cause, _mounts(fact), "the pod never ends")


@rule(rules.REMOVES_TARGET, on="path")
def removes_target(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(_succeeded(fact, "NodeUnpublishVolume") and fact.value["held"] and not fact.value["mounts"])
    if fact.value["kind"] != "absent":
        filled = fact.value["kind"] == "filled"
        symptom = "the pod never ends" if filled else "only the kubelet's own clean-up removes it"
        cause = "NodeUnpublishVolume answered OK, but its target is still there."
        yield Violation(cause, path_of(fact["call"]), symptom, harmless=not filled)


def _succeeded(fact: Fact, *methods: str) -> bool:
    return fact["call"]["method"] in methods and fact["answer"]["code"] == "OK"


def _was_tried(fact: Fact, record: Record) -> bool:
    return any(earlier["key"] == fact["key"] for earlier in reversed(record.of("answer")))


def _has_stacked_target(fact: Fact, record: Record) -> bool:
    """A mount on top of a bind propagates back to the bind's source, so it shows on the staging path too."""
    counts: dict[str, list[int]] = {}
    for each in record.of("path"):
        if _succeeded(each, "NodePublishVolume") and _volume_id(each) == _volume_id(fact):
            counts.setdefault(path_of(each["call"]), []).append(len(each.value["mounts"]))
    return any(seen[-1] > seen[0] for seen in counts.values())


def _usual_mounts(fact: Fact, record: Record) -> int:
    """A driver may stack two mounts on purpose, so its first call of the kind is the measure, or this call's last."""

    def sort(each: Fact) -> tuple[str, bool]:
        return each["call"]["method"], bool(each["call"]["request"].get("readonly"))

    clean = (each for each in record.of("path") if _succeeded(each, *MOUNTING) and each["first_try"])
    first = next((each for each in clean if sort(each) == sort(fact)), None)
    related = (each for each in reversed(record.of("path")) if fact["key"] in (each["key"], each["opposite"]))
    last = next((each for each in related if each["answer"]["code"] == "OK"), None)
    return max((len(each.value["mounts"]) for each in (first, last) if each), default=0)


def _mounts(fact: Fact) -> str:
    return "\n".join(f"{mount['source']} on {mount['path']} ({mount['type']})" for mount in fact.value["mounts"])
