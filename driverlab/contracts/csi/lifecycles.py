"""Tracing an undisturbed lifecycle, to learn what a new volume holds and which system calls its calls make."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from driverlab.contracts.csi import points
from driverlab.contracts.csi.calls import ENDING, STARTING, volumes_of
from driverlab.contracts.csi.rules.data import OURS
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import Volume
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.errors import EnvironmentFailure
from driverlab.plans.contract import Contract
from driverlab.plans.execute import execute
from driverlab.plans.plan import Syscall
from driverlab.plans.syscalls import changes_between, steps_of, without_scratch_files
from driverlab.reports import clusterstate
from driverlab.scenario import Call, Pod
from driverlab.scenario.csi.calls import Role
from driverlab.scenario.faults.tracing import Change, Trace

MOST_DIRECTORIES = 2
Traces = dict[tuple[str, str], Trace]
"""By role and node."""


@dataclass(frozen=True)
class Clean:
    """A new volume that no fault has met."""

    content: dict[str, Any]
    mount_count: int
    steps: dict[str, list[Syscall]] = field(default_factory=dict)
    """For each of its calls, in their order, what the driver changed in it."""
    largest_requests: dict[str, Syscall] = field(default_factory=dict)
    """For each call that talks to the backend, the request that most likely changes something there."""

    @classmethod
    def of(cls, volume: Volume) -> "Clean":
        # Storage that outlives its volumes may hold an earlier scenario's mark.
        return cls(
            {name: data for name, data in volume.content().now().items() if not name.startswith(OURS)},
            len(volume.mounts()),
        )

    def mounts(self) -> list[tuple[str, Syscall]]:
        """Return each call that mounts, with each of its mounts."""
        counts = {call: sum(step.verb == "mount" for step in steps) for call, steps in self.steps.items()}
        return [(call, Syscall(verb="mount", nth=n + 1)) for call, count in counts.items() for n in range(count)]

    def directories(self) -> list[tuple[str, Syscall]]:
        """Return the first few that a starting call makes. One that is found empty later trips many a driver."""
        made = [(call, step) for call in STARTING for step in self.steps.get(call, []) if step.verb == "mkdir"]
        return made[:MOST_DIRECTORIES]


def trace(volumes: VolumeSet) -> Clean:
    target = volumes.target
    target.before_a_volume()
    with _tracing(target) as traced:
        volume = volumes.running()
        clean = Clean.of(volume)
        volumes.end(volume)
    by_method = _changes(traced, volume.calls([*STARTING, *ENDING]))
    clean.steps.update(steps_in(target, by_method))
    for method, changes in by_method.items():
        if sizes_sent := [change["size"] for change in changes if change["verb"] == "request"]:
            clean.largest_requests[method] = Syscall(verb="request", nth=sizes_sent.index(max(sizes_sent)) + 1)
    provisioned = target.sample.claim and not target.sample.persistent_volume
    for method in ("NodePublishVolume", *(["CreateVolume"] if provisioned else [])):
        if method not in clean.steps:
            raise EnvironmentFailure(
                f"The volume was used, but no {method} went through the CSI proxy.",
                "Check csi.nodePlugin and csi.controller, and that the sample volume is this driver's.",
            )
    return clean


def trace_plan(contract: Contract, occasion: str, *, carry_on: bool = False) -> dict[str, list[Syscall]]:
    """Run an occasion's plan with no fault, and return the steps of the calls that are to meet some."""
    target, facts = contract.target, contract.lab.checker.judge.record.facts
    assert isinstance(target, CsiTarget)
    target.before_a_volume()
    earlier, bystander = len(facts), set(target.bystander_ids)
    with _tracing(target) as traced, contract.lab.step(f"Trace {occasion}", carry_on=carry_on):
        execute(contract, points.plan_on(occasion))
    script, awaited, chosen = iter(points.OCCASIONS[occasion]), set[str](), []
    for fact in facts[earlier:]:
        if fact.kind == "operation":
            awaited |= set(next(script)[1])
        elif fact.kind == "answer" and (fact.value or {}).get("code") == "OK":
            call = fact["call"]
            if call["method"] in awaited and not volumes_of(call) & bystander:
                awaited.remove(call["method"])
                chosen.append(call["id"])
    return steps_in(
        target, _changes(traced, [call for call in target.driver.proxies.recorded() if call["id"] in chosen])
    )


@contextmanager
def _tracing(target: CsiTarget) -> Iterator[Traces]:
    driver, lab = target.driver, target.lab
    pods: list[tuple[Role, Pod]] = [("node", driver.plugin_pod(target.node.name))]
    if driver.csi.controller:
        # Any replica may be the leader, and one pod may have both roles.
        pods += [("controller", pod) for pod in driver.plugin_pods("controller") if pod.name != pods[0][1].name]
    with ExitStack() as traces:
        traced: Traces = {}
        for role, pod in pods:
            container = driver.plugin(role).container
            clusterstate.learn_secrets(lab.api, lab.history.redactor, pod.namespace)
            trace = Trace(pod, container, f"{container} of {pod.label} is traced", backend=driver.csi.backend.addresses)
            traced[role, pod.node] = traces.enter_context(trace)
        yield traced


def _changes(traced: Traces, calls: list[Call]) -> dict[str, list[Change]]:
    """Return what happened in the first success of each call."""
    found: dict[str, list[Change]] = {}
    for call in calls:
        if call.get("code") == "OK" and call["method"] not in found:
            trace, answer = traced.get((call["role"], call["node"])), call["answers"][0]
            found[call["method"]] = changes_between(trace.changes(), answer["began"], answer["ended"]) if trace else []
    return found


def steps_in(target: CsiTarget, changes: Mapping[str, Sequence[Change]]) -> dict[str, list[Syscall]]:
    def mask(path: str) -> str:
        return target.lab.history.redactor.text(path).replace(target.lab.namespace, "*")

    return {method: steps_of(without_scratch_files(inside), mask) for method, inside in changes.items()}
