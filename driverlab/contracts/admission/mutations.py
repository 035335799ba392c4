"""Judging what a webhook does to single objects."""

import time

from driverlab.contracts import differences
from driverlab.contracts.admission import registration, rules, samples, servers, unusual
from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.registration import UNREVIEWED
from driverlab.contracts.admission.samples import CONTAINER, Sample
from driverlab.contracts.admission.subject import Subject, never_running
from driverlab.contracts.patience import comes_true
from driverlab.kube import Object, name_of, namespace_of

TIMED_REQUESTS = 30


def is_as_declared(sample: Sample, answer: Answer) -> bool:
    if sample.denied:
        return answer.outcome == Outcome.DENIED
    return not sample.expect or differences.holds(answer.object, sample.expect)


def as_declared(subject: Subject, sample: Sample) -> Object | None:
    """The object as it is admitted, if it is."""

    def is_settled(answer: Answer) -> bool:
        return answer.outcome == Outcome.INVALID or is_as_declared(sample, answer)

    # A webhook learns of the set-up through its watches.
    comes_true(subject.lab, lambda: is_settled(subject.send(sample.object)), subject.deadline)
    answer = subject.send(sample.object)
    admitted = subject.judge(answer, f"the sample {sample.name}")
    if answer.outcome in (Outcome.ADMITTED, Outcome.DENIED) and not is_as_declared(sample, answer):
        changes = differences.between(subject.unreviewed(sample.object).object, answer.object)
        cause = f"The sample {sample.name} is not {'denied' if sample.denied else 'changed as `expect` says'}."
        subject.report(rules.EXPECTED, cause, answer.message or differences.told(changes) or "it is admitted as it is")
    return answer.object if admitted else None


def is_changed_once(subject: Subject, sample: Sample, mutated: Object) -> None:
    # A time or a random id differs between any two requests.
    varying = differences.between(mutated, subject.send(sample.object).object)
    again = subject.send(mutated)
    if again.outcome == Outcome.DENIED:
        subject.lab.note(f"Not checked: a second mutation of {sample.name}, which is denied: {again.message}")
    elif seen := again.message or differences.told(differences.between(mutated, again.object, varying)):
        cause = f"A {mutated['kind']} that the webhook has mutated is changed again."
        subject.report(rules.IDEMPOTENT, cause, seen, so="a copy of it, or a second call for it, goes wrong")


def keeps_unknown_fields(subject: Subject, sample: Sample) -> None:
    """The API server would drop such fields, so a replica is asked directly."""
    sent = unusual.from_the_future(subject.unreviewed(sample.object).object)
    for hook in (hook for hook in subject.hooks_for(sample.object) if hook.mutates):
        found = servers.behind(subject.lab, hook)
        answer = found[0].review(sent) if found else Answer(Outcome.FAILED, message="no pod serves it")
        if answer.outcome != Outcome.ADMITTED:
            subject.lab.note(f"Not checked: unknown fields in {sample.name}, by {hook.name}: {answer.message}")
        elif unusual.future_fields(answer.object) < unusual.future_fields(sent):
            lost = {path: pair for path, pair in differences.between(sent, answer.object).items() if "future" in path}
            cause = "The webhook's patch removes the fields that it does not know."
            so = "objects silently lose whatever a newer Kubernetes has added"
            subject.report(rules.UNKNOWN_FIELDS, cause, differences.told(lost), so=so)


def can_be_updated(subject: Subject, sample: Sample, *, older: bool) -> bool:
    """Whether the update could be tried. An `older` object was made without the webhook."""
    lab, obj = subject.lab, never_running(sample.object)
    obj["metadata"]["name"] = name_of(obj) + ("-older" if older else "")
    if not namespace_of(obj):
        return False
    obj = samples.labelled(obj, {UNREVIEWED: "true"} if older else {})
    if subject.attempt(lambda: lab.api.create(obj)).outcome != Outcome.ADMITTED:
        return False
    lab.created.append(obj)
    changes: dict[str, Object] = {"": {"metadata": {"labels": {UNREVIEWED: None, "driverlab/updated": "true"}}}}
    if obj["kind"] == "Pod":
        changes["ephemeralcontainers"] = {"spec": {"ephemeralContainers": [{**CONTAINER, "name": "debugger"}]}}
    what = f"a {obj['kind']} that " + ("was made before the webhook" if older else "it has admitted")
    for part, change in changes.items():
        answer = subject.attempt(lambda: lab.api.patch(obj, change, subresource=part))  # noqa: B023
        doing = "adding an ephemeral container to" if part else "an UPDATE of"
        if answer.outcome == Outcome.DENIED:
            lab.note(f"The webhook denies {doing} {what}: {answer.message}")
        elif answer.outcome != Outcome.ADMITTED:
            fault = "fails on" if answer.outcome == Outcome.FAILED else "changes immutable fields in"
            so = "its labels and finalizers cannot be changed" if not part else "it cannot be debugged"
            subject.report(
                rules.UPDATES, f"The webhook {fault} {doing} {what}.", answer.message.partition("\n")[0], so=so
            )
            break
    return True


def takes_unusual_objects(subject: Subject, sample: Sample) -> int:
    """Returns how many were sent. What this version of Kubernetes refuses anyway is left out."""
    selectors = [hook.spec["objectSelector"] for hook in subject.hooks_for(sample.object)]
    needed = {key: value for selector in selectors for key, value in samples.labels_for(selector).items()}
    sent, denied = 0, []
    for words, obj in unusual.variants(sample.object, needed):
        if subject.unreviewed(obj).outcome != Outcome.ADMITTED:
            continue
        sent += 1
        answer = subject.send(obj)
        subject.judge(answer, f"a {obj['kind']} with {words}")
        if answer.outcome == Outcome.DENIED:
            denied.append(words)
        if answer.outcome == Outcome.FAILED:
            # If it has crashed, the next object is not to blame.
            with subject.lab.allow_restarts():
                subject.answers_again(rules.ANSWERS, f"The webhook does not get over a {obj['kind']} with {words}.")
    if denied:
        subject.lab.note(f"The webhook denies {sample.name} with: {'; '.join(denied)}.")
    return sent


def measure_latency(subject: Subject) -> None:
    lab, slowest = subject.lab, 0.0
    count, seconds = registration.calls(lab.api, subject.hooks)
    for number in range(TIMED_REQUESTS):
        began = time.monotonic()
        subject.send(subject.samples[number % len(subject.samples)].object)
        slowest = max(slowest, time.monotonic() - began)
    count_now, seconds_now = registration.calls(lab.api, subject.hooks)
    if calls := count_now - count:
        mean = (seconds_now - seconds) / calls
        lab.measure("a call of the webhook, on average", mean)
        lab.measure("the slowest request", slowest)
        lab.note(
            f"Latency: {mean * 1000:.1f} ms on average over {calls} calls; slowest request {slowest * 1000:.0f} ms."
        )
