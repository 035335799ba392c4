"""Sending a sample a moment after the set-up that it names was made, while the webhook's watch is behind."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from driverlab.components import removing
from driverlab.contracts.admission import liveness, rules
from driverlab.contracts.admission.rules.objects import is_as_declared
from driverlab.contracts.admission.samples import Sample
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import ApiError, Object, describe, name_of, namespace_of
from driverlab.kube.client import checked
from driverlab.scenario import Handle

ROUNDS = 4
# About a megabyte, which a watch works off in some hundredths of a second.
BACKLOG_CHANGES, BACKLOG_BYTES = 30, 30_000
NOTICING_SECONDS, ARRIVING_SECONDS = 0.5, 0.1


def send_samples(target: AdmissionTarget) -> None:
    """Only set-up that a sample names is made anew: a webhook cannot know that any other is missing from its cache."""
    declared = [sample for sample in target.samples if sample.expect or sample.denied]
    pairs = [(sample, named) for sample in declared if (named := _named_by(sample, target.setup))]
    if not pairs:
        reason = "a new set-up, since no sample with `expect` or `denied` names an object of webhook.setup"
        target.not_checked(reason, rules.FRESH_SETUP)
        return
    target.workloads()
    liveness.remove_probes(target)
    target.make_strict()
    for sample, named in pairs:
        rounds: list[Object] = []
        while len(rounds) < ROUNDS and (usual := _settled(target, sample)):
            answer = _send_at_once(target, sample, named)
            rounds.append(
                {**answer, "warnings": [each for each in answer["warnings"] if each not in usual["warnings"]]}
            )
        setup = [describe(handle.manifest) for handle in named]
        target.record("fresh-setup", rounds, sample=vars(sample), setup=setup)
        if not rounds:
            target.not_checked(f"a new set-up for {sample.name}, which is never as declared", rules.FRESH_SETUP)
        elif told := [each for each in rounds if (each["message"] or each["warnings"]) and not sample.denied]:
            said = told[0]["message"] or told[0]["warnings"][0]
            target.lab.note(f"Just after its set-up was made, {sample.name} was answered with: {said}")


def _named_by(sample: Sample, setup: list[Handle]) -> list[Handle]:
    text = json.dumps({**sample.object, "metadata": {**sample.object["metadata"], "name": "", "namespace": ""}})
    return [handle for handle in setup if f": {json.dumps(name_of(handle.manifest))}" in text]


def _settled(target: AdmissionTarget, sample: Sample) -> Object | None:
    """Return its answer once the webhook has caught up. None if that is not as declared."""
    answer: Object = {}

    def is_right() -> bool:
        answer.update(_send(target, sample.object))
        return is_as_declared(vars(sample), answer)

    return answer if target.wait_until(is_right, target.deadline) else None


def _send_at_once(target: AdmissionTarget, sample: Sample, setup: list[Handle]) -> Object:
    """When the webhook thaws, the request is waiting for it, and its watch brings the set-up after other changes."""
    lab = target.lab
    present = [found for handle in setup if (found := lab.api.current(handle.manifest))]
    lab.delete(*setup, grace=0)
    removing.wait_until_gone(lab.api, present)
    target.pause(NOTICING_SECONDS)
    with ThreadPoolExecutor(1) as pool:
        with ExitStack() as frozen:
            target.freeze(frozen)
            for handle in setup:
                _make_backlog(target, handle.manifest)
            for handle in setup:
                lab.apply(handle.manifest)
            sending = pool.submit(_send, target, sample.object)
            target.pause(ARRIVING_SECONDS)
        return sending.result()


def _make_backlog(target: AdmissionTarget, model: Object) -> None:
    """Make, change and delete another object of this kind, if the cluster takes one."""
    cluster, other = target.lab.cluster, {**model, "metadata": {**model["metadata"], "name": target.lab.unique("busy")}}
    with suppress(ApiError):
        cluster.apply(other)
        try:
            for number in range(BACKLOG_CHANGES):
                filler = {"driverlab/filler": str(number).ljust(BACKLOG_BYTES, "x")}
                cluster.patch(other, {"metadata": {"annotations": filler}})
        finally:
            cluster.delete(other)


def _send(target: AdmissionTarget, obj: Object) -> Object:
    """Return the answer to a dry run, with the warnings that came with it."""
    api, warnings = target.lab.api, list[str]()

    def request() -> Object:
        path = api.path(f"{obj['apiVersion']}/{obj['kind']}", namespace=namespace_of(obj))
        body, headers = json.dumps(obj).encode(), {"Content-Type": "application/json"}
        response = checked(api.send("POST", path, query={"dryRun": "All"}, body=body, headers=headers))
        warnings.extend(response.headers.getlist("Warning"))
        admitted: Object = json.loads(response.data)
        return admitted

    return {**vars(target.attempt(request)), "warnings": warnings}
