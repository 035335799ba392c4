"""Tracing an undisturbed lifecycle, to learn what a new volume holds and which system calls its calls make."""

from dataclasses import dataclass, field
from typing import Any

from driverlab.contracts.csi.calls import ENDING, STARTING
from driverlab.contracts.csi.rules.data import MARK
from driverlab.contracts.csi.volume import Volume
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.errors import EnvironmentFailure
from driverlab.plans.plan import Syscall
from driverlab.plans.syscalls import changes_between, steps_of
from driverlab.reports import clusterstate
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
        return cls({name: data for name, data in volume.content().now().items() if name != MARK}, len(volume.mounts()))

    def mounts(self) -> list[tuple[str, Syscall]]:
        """Return each call that mounts, with each of its mounts."""
        counts = {call: sum(step.verb == "mount" for step in steps) for call, steps in self.steps.items()}
        return [(call, Syscall(verb="mount", nth=n + 1)) for call, count in counts.items() for n in range(count)]

    def directories(self) -> list[tuple[str, Syscall]]:
        """Return the first few that a starting call makes. One that is found empty later trips many a driver."""
        made = [(call, step) for call in STARTING for step in self.steps.get(call, []) if step.verb == "mkdir"]
        return made[:MOST_DIRECTORIES]


def trace(volumes: VolumeSet) -> Clean:
    target, lab = volumes.target, volumes.target.lab
    pod, container = target.driver.plugin_pod(target.node.name), target.driver.plugin().container
    with Trace(pod, container, f"{container} of {pod.label} is traced") as traced:
        volume = volumes.running()
        clean = Clean.of(volume)
        volumes.end(volume)
    clusterstate.learn_secrets(lab.api, lab.history.redactor, pod.namespace)

    def mask(path: str) -> str:
        return lab.history.redactor.text(path).replace(lab.namespace, "*")

    for call in volume.calls([*STARTING, *ENDING]):
        if call.get("code") == "OK" and call["method"] not in clean.steps:
            clean.steps[call["method"]] = []
            if (call["role"], call["node"]) == ("node", target.node.name):
                answer = call["answers"][0]
                inside = changes_between(traced.changes(), answer["began"], answer["ended"])
                clean.steps[call["method"]] = steps_of(inside, mask)
    provisioned = target.sample.claim and not target.sample.persistent_volume
    for method in ("NodePublishVolume", *(["CreateVolume"] if provisioned else [])):
        if method not in clean.steps:
            raise EnvironmentFailure(
                f"The volume was used, but no {method} went through the CSI proxy.",
                "Check csi.nodePlugin and csi.controller, and that the sample volume is this driver's.",
            )
    return clean
