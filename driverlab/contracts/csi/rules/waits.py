"""Judging a wait for something that the driver's calls should bring about.

A `wait` fact is "done", "expired", or "waiting" while the calls so far already show that it is in vain.
"""

from collections.abc import Iterator

from driverlab.contracts.csi import calls, rules
from driverlab.contracts.csi.rules.answers import last_success, repeat_refused
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule
from driverlab.scenario.csi.calls import Answer, Call

GOALS = {
    "use": rules.USABLE,
    "retry": rules.RETRY_SUCCEEDS,
    "release": rules.RELEASES,
    "republish": rules.IDEMPOTENT,
    "expansion": rules.EXPANDS,
    "restore": rules.RESTORES,
    "clone": rules.CLONES,
    "filesystem": rules.FILESYSTEM,
    "sub-path": rules.SUB_PATH,
    "fs-group": rules.FS_GROUP,
    "access-mode": rules.ACCESS_MODES,
}


@rule(rules.ANSWERS, on="wait")
def answers(wait: Fact, _: Record) -> Violation | None:
    return _unanswered(wait)


@rule(rules.IDEMPOTENT, on="wait")
def repeat_is_refused_for_good(wait: Fact, record: Record) -> Violation | None:
    assume(not _unanswered(wait) and (violation := _refused_repeat(wait, record)))
    return violation


def _reaches(goal: str, checked: Rule) -> Check:
    @rule(checked, on="wait")
    def check(wait: Fact, record: Record) -> Iterator[Violation]:
        refused = _refused(wait)
        # A volume that comes after a fault shows a retry's success, and so does a refusal its failure.
        dead = wait.context.get("dead")
        is_retry = wait["goal"] == "use" and wait["faulted"] and (refused or dead or wait.value == "done")
        assume(goal == ("retry" if is_retry else wait["goal"]))
        assume(not _unanswered(wait) and not _refused_repeat(wait, record))
        if dead and (refused or wait.value == "expired" or _is_dead_for_good(wait)):
            cause = f"A mount of the volume is dead or hangs, and the driver leaves it so: {wait['symptom']}."
            yield Violation(cause, "\n".join([*dead, *([calls.said(refused[1])] if refused else [])]), wait["symptom"])
        elif refused:
            cause = f"{refused[0]['method']} is answered {refused[1]['code']}, however often it is retried."
            said = calls.said(refused[1])
            yield Violation(cause, said, wait["symptom"], variety=calls.gist(said))
        elif wait.value == "expired":
            seen = [f"It was awaited for {wait['deadline']:g} s of the driver's own time.", *wait["events"]]
            cause = f"{wait['symptom'][0].upper()}{wait['symptom'][1:]}"
            if wait["calls"] or wait["was_called"]:
                yield Violation(f"{cause}.", "\n".join(seen))
            else:
                symptom = "the fault lies before the driver: look at its sidecars, their rights and the sample"
                yield Violation(
                    f"{cause}, and the driver was never called for it.", "\n".join(seen), symptom, variety=""
                )

    return check


REACHED = [_reaches(goal, checked) for goal, checked in GOALS.items()]


@rule(rules.STARTS_AGAIN, on="restart")
def starts_again(fact: Fact, _: Record) -> Iterator[Violation]:
    if not fact.value:
        words = fact["last_words"]
        silent = fact.context.get("silent")
        cause = (
            "The driver starts again, but never answers."
            if silent
            else "The driver exits each time that it is started again."
        )
        yield Violation(cause, "\n".join(words), variety=calls.gist(words[-1]) if words else None)


def _is_dead_for_good(wait: Fact) -> bool:
    """The kubelet may trip over it again and again, and never call the driver."""
    return bool(wait["now"] - wait["dead_since"] > wait["deadline"] * 0.9)


def _refused(wait: Fact) -> tuple[Call, Answer] | None:
    return calls.lasting_refusal(wait["calls"], wait["since"], wait["now"], wait["deadline"])


def _unanswered(wait: Fact) -> Violation | None:
    for call in wait["calls"]:
        is_with_driver = "ended" not in call and "answers" not in call and ("held" not in call or "released" in call)
        began = max(call.get("released", call["began"]), wait["since"])
        if is_with_driver and wait["now"] - began > wait["deadline"] * 0.9:
            return Violation(f"{call['method']} is never answered.", symptom=wait["symptom"])
    refused = _refused(wait)
    # Tries that each last until their caller's timeout are too few in one deadline to count as a lasting refusal.
    last = [(call, call["answers"][-1]) for call in wait["calls"] if call.get("answers")][-2:]
    if wait.value == "expired" and len(last) == 2 and all(calls.was_cut_short(*each) for each in last):
        refused = last[-1]
    if refused and calls.was_cut_short(*refused):
        cause = f"{refused[0]['method']} is not answered before its caller gives up, however often it is retried."
        return Violation(cause, symptom=wait["symptom"])
    return None


def _refused_repeat(wait: Fact, record: Record) -> Violation | None:
    refused = _refused(wait)
    if refused and refused[0]["method"] != "NodePublishVolume" and last_success(record, list(calls.key_of(refused[0]))):
        return repeat_refused(refused[0]["method"], refused[1])
    return None
