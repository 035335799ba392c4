"""Killing a container just after it has made a mount."""

from typing import Protocol

from driverlab.errors import EnvironmentFailure
from driverlab.kube import name_of
from driverlab.providers.protocol import Machine
from driverlab.scenario.faults import agents, signals
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.scope import Scope


class TracedPod(Protocol):
    label: str

    @property
    def place(self) -> Scope: ...

    def locate(self, container: str | None) -> tuple[str, Machine, str]: ...


def tracer_on(place: Scope, node: str) -> agents.Agent:
    """One for each node and scenario."""
    name = f"driverlab-mount-trap-{node}"
    if started := next((obj for obj in place.created if name_of(obj) == name), None):
        return agents.Agent(place.cluster, started)
    return agents.start(place, node, "mount_trap", [], {}, name=name, hostPID=True)


class MountTrap(Fault):
    """Once it has been undone, `sprung` says whether the container made that many mounts."""

    def __init__(self, pod: TracedPod, container: str, nth: int, *, optional: bool = False) -> None:
        self.sprung = False
        _, node, identifier = pod.locate(container)
        agent = tracer_on(pod.place, node.name)

        def arm() -> None:
            if not agent.insist("arm", pid=signals.first_process(node, identifier), nth=nth):
                raise EnvironmentFailure(
                    f"The container {container} cannot be traced.", "Check kernel.yama.ptrace_scope."
                )

        def disarm() -> None:
            self.sprung = agent.call("disarm")
            if not (self.sprung or optional):
                self._note_unfired()

        text = f"{container} of {pod.label} is killed after its mount number {nth}"
        super().__init__(pod.place, text, arm, disarm, recovery=())
