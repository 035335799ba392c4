"""Judging a webhook under and after faults, upgrades and an uninstall."""

from collections.abc import Iterator

from driverlab.contracts import differences
from driverlab.contracts.admission import rules
from driverlab.contracts.admission.answers import Outcome
from driverlab.contracts.admission.rules.objects import is_as_declared
from driverlab.kube import Object
from driverlab.scenario.checks.record import Fact, Record, Violation, assume, rule


def _failures(answers: list[Object]) -> list[str]:
    return [answer["message"] for answer in answers if answer["outcome"] == Outcome.FAILED]


@rule(rules.ANSWERS, on="answers")
def answers_samples(answers: Fact, _: Record) -> Iterator[Violation]:
    assume(answers["operation"] != "api-outage")
    if failed := _failures(answers.value):
        problem = f"get over {answers['following']}" if answers["following"] else "answer an ordinary request"
        yield Violation(f"The webhook does not {problem}.", failed[0])


@rule(rules.RECOVERS, on="answers")
def recovers(answers: Fact, _: Record) -> Iterator[Violation]:
    assume(answers["operation"] == "api-outage")
    every = zip(answers["samples"], answers.value, strict=True)
    pairs = [(sample, answer) for sample, answer in every if answer["outcome"] != Outcome.UNRELATED]
    assume(pairs)
    if failed := _failures(answers.value):
        yield Violation("The webhook no longer answers after an outage of the API server.", failed[0])
        return
    wrong = [sample["name"] for sample, answer in pairs if not is_as_declared(sample, answer)]
    if wrong := [name for name in wrong if name not in answers.context.get("wrong_before", [])]:
        cause = "The webhook answers differently after an outage of the API server."
        yield Violation(cause, f"not as declared: {', '.join(wrong)}")


@rule(rules.FAILURE_POLICY, on="sample-while-down")
def follows_its_policy(answer: Fact, _: Record) -> Iterator[Violation]:
    # Whether a match condition fits is known to the API server alone.
    assume(answer["policies"] and not answer["conditional"] and answer.value["outcome"] != Outcome.UNRELATED)
    closed = "Fail" in answer["policies"]
    if closed != (answer.value["outcome"] == Outcome.FAILED):
        policy, fate = ("Fail", "admitted") if closed else ("Ignore", "refused")
        cause = f"The failure policy was {policy}, but requests are {fate} while the webhook is down."
        yield Violation(cause, answer.value["message"] or f"{answer['name']} is admitted", fatal=False)


@rule(rules.SPARES_SYSTEM, on="system-while-down")
def spares_kube_system(answer: Fact, _: Record) -> Iterator[Violation]:
    if failed := _failures([answer.value]):
        cause = f"No {answer['kind']} can be made in kube-system while the webhook is down."
        so = "the cluster's own parts cannot recover without it; leave that namespace out with a namespaceSelector"
        yield Violation(cause, failed[0], so, fatal=False)


@rule(rules.SPARES_SYSTEM, on="node-lease-while-down")
def spares_node_leases(answer: Fact, _: Record) -> Iterator[Violation]:
    if failed := _failures([answer.value]):
        cause = "No Lease can be made in kube-node-lease while the webhook is down."
        so = "a new node cannot send its heartbeats; leave that namespace out with a namespaceSelector"
        yield Violation(cause, failed[0], so, fatal=False)


@rule(rules.COMES_BACK, on="own-pods-while-down")
def comes_back(answers: Fact, _: Record) -> Iterator[Violation]:
    if failed := _failures(answers.value):
        cause = "The webhook must admit its own pods, so none can be made once all are gone."
        yield Violation(cause, failed[0], "it stays down until somebody deletes its configuration", fatal=False)


@rule(rules.AVAILABLE, on="traffic")
def stays_available(answers: Fact, _: Record) -> Iterator[Violation]:
    assume(any(answer["outcome"] != Outcome.UNRELATED for answer in answers.value))
    if failed := _failures(answers.value):
        closed = "Fail" in answers["policies"]
        symptom = "they are refused" if closed else "under its failure policy they are admitted without the webhook"
        seen = f"{len(failed)} of {len(answers.value)} requests; the first: {failed[0]}"
        yield Violation(f"Requests fail during {answers['event']}.", seen, symptom, fatal=False)


@rule(rules.VALID, on="traffic")
def patches_stay_valid(answers: Fact, _: Record) -> Iterator[Violation]:
    assume(any(answer["outcome"] in (Outcome.ADMITTED, Outcome.INVALID) for answer in answers.value))
    if refused := [answer["message"] for answer in answers.value if answer["outcome"] == Outcome.INVALID]:
        yield Violation(f"The webhook's patch corrupts a sample during {answers['event']}.", refused[0], fatal=False)


@rule(rules.TRUSTED, on="handshakes")
def is_trusted(errors: Fact, _: Record) -> Iterator[Violation]:
    assume(errors.value)
    if failed := list(filter(None, errors.value)):
        cause = "A replica serves a certificate that the CA bundle does not vouch for."
        yield Violation(cause, differences.listed(failed))


@rule(rules.RELOADS, on="renewed-handshakes")
def reloads(errors: Fact, _: Record) -> Iterator[Violation]:
    if any(errors.value):
        symptom = "it fails when the old one expires, unless something restarts it"
        yield Violation("The webhook goes on serving its old certificate.", symptom=symptom)


@rule(rules.WATCH_GAP, on="restarts-after-gap")
def survives_a_gap(restarts: Fact, _: Record) -> Iterator[Violation]:
    # A lost lease ends a container too, whatever has changed.
    assume(not restarts["without_change"])
    if restarts.value:
        cause = "The webhook crashes over an object that changed or went while its watch was broken."
        yield Violation(cause, restarts["ending"])


@rule(rules.WATCH_GAP, on="answers-after-gap")
def catches_up(answers: Fact, _: Record) -> Iterator[Violation]:
    if stale := differences.between(answers["while_watching"], answers.value):
        cause = f"The webhook does not notice an object that {answers['change']} while its watch was broken."
        yield Violation(cause, differences.described(stale), "it answers from a stale cache")


@rule(rules.UNINSTALLS, on="configurations")
def leaves_no_configuration(left: Fact, _: Record) -> Iterator[Violation]:
    if names := left.value["names"]:
        refusals = [answer["message"] for answer in left.value["answers"] if answer["message"]]
        so = f"requests are refused: {refusals[0]}" if refusals else "each request still waits for a call that fails"
        yield Violation("A webhook configuration outlasts the uninstall.", differences.listed(names), so, fatal=False)
