"""Tracing an undisturbed lifecycle, to learn what a new volume holds and which system calls its calls make."""

from dataclasses import dataclass, field
from typing import Any

from driverlab.contracts.csi.calls import ENDING, STARTING
from driverlab.contracts.csi.rules.data import OURS
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import Volume
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.errors import EnvironmentFailure
from driverlab.plans.plan import Syscall
from driverlab.plans.syscalls import changes_between, steps_of
from driverlab.reports import clusterstate
from driverlab.scenario import Call
from driverlab.scenario.faults.tracing import Trace

MOST_DIRECTORIES = 2


@dataclass(frozen=True)
class Clean:
    """A new volume that no fault has met."""

    content: dict[str, Any]
    mount_count: int
    steps: dict[str, list[Syscall]] = field(default_factory=dict)
    """For each of its calls, in their order, what the node plugin changed in it."""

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
    clean.steps.update(_steps(volume, traced, volume.calls([*STARTING, *ENDING])))
    provisioned = target.sample.claim and not target.sample.persistent_volume
    for method in ("NodePublishVolume", *(["CreateVolume"] if provisioned else [])):
        if method not in clean.steps:
            raise EnvironmentFailure(
                f"The volume was used, but no {method} went through the CSI proxy.",
                "Check csi.nodePlugin and csi.controller, and that the sample volume is this driver's.",
            )
    return clean


def trace_reuse(volumes: VolumeSet) -> dict[str, list[Syscall]]:
    """Return the steps by which a volume with data is released, and then given to another pod."""
    volume, _ = volumes.in_use()
    earlier = {call["id"] for call in volume.calls()}
    with _tracing(volumes.target) as traced:
        volume.stop()
        volume.start().is_running()
    calls = [call for call in volume.calls([*STARTING, *ENDING]) if call["id"] not in earlier]
    steps = _steps(volume, traced, calls)
    volumes.end(volume)
    return steps


def _tracing(target: CsiTarget) -> Trace:
    pod, container = target.driver.plugin_pod(target.node.name), target.driver.plugin().container
    clusterstate.learn_secrets(target.lab.api, target.lab.history.redactor, pod.namespace)
    return Trace(pod, container, f"{container} of {pod.label} is traced")


def _steps(volume: Volume, traced: Trace, calls: list[Call]) -> dict[str, list[Syscall]]:
    lab, steps = volume.lab, dict[str, list[Syscall]]()

    def mask(path: str) -> str:
        return lab.history.redactor.text(path).replace(lab.namespace, "*")

    for call in calls:
        if call.get("code") == "OK" and call["method"] not in steps:
            steps[call["method"]] = []
            if (call["role"], call["node"]) == ("node", volume.target.node.name):
                answer = call["answers"][0]
                inside = changes_between(traced.changes(), answer["began"], answer["ended"])
                steps[call["method"]] = steps_of(inside, mask)
    return steps
