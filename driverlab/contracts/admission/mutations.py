"""Sending a webhook single objects, and recording what becomes of them."""

import time

import pytest

from driverlab.contracts.admission import registration, rules, samples, servers, unusual
from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.registration import UNREVIEWED
from driverlab.contracts.admission.samples import CONTAINER, Sample
from driverlab.contracts.admission.target import AdmissionTarget, never_running
from driverlab.kube import Object, namespace_of

TIMED_REQUESTS = 30


def send_samples(target: AdmissionTarget) -> None:
    """Send each sample, then what became of it, then copies with more entries and with fields of a later Kubernetes."""
    target.make_strict()
    changed = [_send_sample(target, sample) for sample in target.samples]
    kinds = [f"{each.object['apiVersion']}/{each.object['kind']}" for each in target.samples]
    if left := samples.unsampled(target.hooks, [target.lab.api.resource(kind).plural for kind in kinds]):
        target.not_checked(f"{', '.join(left)}, for which there is no sample. Add one under webhook.samples")
    if not any(hook.mutates for hook in target.hooks):
        reason = "a mutation, since the webhook only validates"
        target.not_offered(reason, rules.IDEMPOTENT, rules.UNKNOWN_FIELDS, rules.KEEPS)
    elif not any(changed):
        reason = "a mutation, since no sample is changed. Add one that is under webhook.samples"
        target.not_checked(reason, rules.IDEMPOTENT)


def _send_sample(target: AdmissionTarget, sample: Sample) -> bool:
    """Return whether the webhook changed it."""
    plain = target.unreviewed(sample.object).object
    # A webhook learns of the set-up through its watches, so this answer may take a while to be right.
    target.watch("sample", lambda: vars(target.send(sample.object)), sample=vars(sample), unreviewed=plain)
    answer = target.send(sample.object)
    target.record("sample", vars(answer), sample=vars(sample), unreviewed=plain)
    target.record_answer("admission", answer, f"the sample {sample.name}")
    if answer.outcome == Outcome.DENIED and not sample.denied:
        target.not_checked(f"a mutation of {sample.name}, which the webhook denies: {answer.message}")
    if answer.outcome != Outcome.ADMITTED:
        return False
    if answer.object != plain:
        _send_again(target, sample, plain, answer.object)
    if any(hook.mutates for hook in target.hooks_for(sample.object)):
        _record_mutation(target, sample.object, plain, answer.object)
        _send_crowded(target, sample)
    # The API server would drop unknown fields, so a replica is asked directly.
    sent = unusual.from_the_future(plain)
    for hook in (hook for hook in target.hooks_for(sample.object) if hook.mutates):
        found = servers.behind(target.lab, hook)
        direct = found[0].review(sent) if found else Answer(Outcome.FAILED, message="no pod serves it")
        if direct.outcome == Outcome.ADMITTED:
            target.record("future-object", direct.object, sent=sent)
        else:
            reason = f"unknown fields in {sample.name}, by {hook.name}: {direct.message}"
            target.not_checked(reason, rules.UNKNOWN_FIELDS)
    return answer.object != plain


def _send_again(target: AdmissionTarget, sample: Sample, plain: Object, mutated: Object) -> None:
    # The twin comes last, so that a clock which ticks before the second mutation has ticked for the twin too.
    again, twin = target.send(mutated), target.send(sample.object)
    # The API server refuses some of what it fills in itself, such as the address that a dry run gives a Service.
    controls = (twin, target.unreviewed(plain))
    refusals = [each.message for each in controls if each.outcome != Outcome.ADMITTED]
    if refusals or again.outcome == Outcome.UNRELATED:
        why = refusals[0] if refusals else again.message
        target.not_checked(f"a second mutation of {sample.name}, which cannot be sent again: {why}", rules.IDEMPOTENT)
    else:
        target.record("second-mutation", vars(again), mutated=mutated, twin=twin.object)


def _send_crowded(target: AdmissionTarget, sample: Sample) -> None:
    obj, what = unusual.crowded(sample.object), f"{sample.name} with entries of its own in each list"
    answer = plain = target.unreviewed(obj)
    if plain.outcome == Outcome.ADMITTED:
        answer = target.send(obj)
        target.record_answer("admission", answer, what)
    if answer.outcome == Outcome.ADMITTED:
        _record_mutation(target, obj, plain.object, answer.object)
    else:
        target.not_checked(f"{what}, which is refused: {answer.message}", rules.KEEPS)


def _record_mutation(target: AdmissionTarget, sent: Object, plain: Object, admitted: Object) -> None:
    # What one sample says that the webhook removes, it may remove from any object of that kind.
    expects = [each.expect for each in target.samples if each.expect and each.object["kind"] == sent["kind"]]
    target.record("mutation", admitted, sent=sent, unreviewed=plain, expects=expects)


def update_objects(target: AdmissionTarget) -> None:
    """Label objects, and give pods an ephemeral container: first admitted ones, then ones made without the webhook."""
    target.make_strict()
    tried = [_update(target, sample, older=older) for older in (False, True) for sample in target.samples]
    if not any(tried):
        pytest.skip("no sample can be created in a namespace")


def _update(target: AdmissionTarget, sample: Sample, *, older: bool) -> bool:
    """Return whether the update could be tried."""
    lab, obj = target.lab, samples.labelled(never_running(sample.object), {UNREVIEWED: "true"} if older else {})
    obj["metadata"]["name"] += f"-{len(lab.created)}"
    if not namespace_of(obj) or target.attempt(lambda: lab.api.create(obj)).outcome != Outcome.ADMITTED:
        return False
    lab.created.append(obj)
    changes: dict[str, Object] = {"": {"metadata": {"labels": {UNREVIEWED: None, "driverlab/updated": "true"}}}}
    if obj["kind"] == "Pod":
        changes["ephemeralcontainers"] = {"spec": {"ephemeralContainers": [{**CONTAINER, "name": "debugger"}]}}
    which = f"a {obj['kind']} that " + ("was made before the webhook" if older else "it has admitted")
    for part, change in changes.items():
        answer = target.attempt(lambda: lab.api.patch(obj, change, subresource=part))  # noqa: B023
        what = f"adding an ephemeral container to {which}" if part else f"an UPDATE of {which}"
        target.record_answer("update", answer, what, subresource=part)
        if answer.outcome == Outcome.DENIED:
            lab.note(f"The webhook denies {what}: {answer.message}")
        elif answer.outcome != Outcome.ADMITTED:
            break
    return True


def send_unusual_objects(target: AdmissionTarget) -> None:
    """Send each sample's variants, less those that this version of Kubernetes refuses anyway."""
    target.make_strict()
    sent = 0
    for sample in (each for each in target.samples if not each.denied):
        selectors = [hook.spec["objectSelector"] for hook in target.hooks_for(sample.object)]
        needed = {key: value for selector in selectors for key, value in samples.labels_for(selector).items()}
        denied = []
        for words, obj in unusual.variants(sample.object, needed):
            if target.unreviewed(obj).outcome != Outcome.ADMITTED:
                continue
            sent += 1
            answer, what = target.send(obj), f"a {obj['kind']} with {words}"
            target.record_answer("admission", answer, what)
            if answer.outcome == Outcome.DENIED:
                denied.append(words)
            if answer.outcome == Outcome.FAILED:
                # If it has crashed, the next object is not to blame.
                with target.lab.allow_restarts():
                    target.observe_answers(following=what)
        if denied:
            target.lab.note(f"The webhook denies {sample.name} with: {'; '.join(denied)}.")
    target.lab.note(f"{sent} unusual objects were sent.")


def measure_latency(target: AdmissionTarget) -> None:
    lab, slowest = target.lab, 0.0
    count, seconds = registration.calls(lab.api, target.hooks)
    for number in range(TIMED_REQUESTS):
        began = time.monotonic()
        target.send(target.samples[number % len(target.samples)].object)
        slowest = max(slowest, time.monotonic() - began)
    count_now, seconds_now = registration.calls(lab.api, target.hooks)
    if calls := count_now - count:
        mean = (seconds_now - seconds) / calls
        lab.measure("a call of the webhook, on average", mean)
        lab.measure("the slowest request", slowest)
        lab.note(
            f"Latency: {mean * 1000:.1f} ms on average over {calls} calls; slowest request {slowest * 1000:.0f} ms."
        )
