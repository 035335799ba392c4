"""Following a container's system calls, and striking at one of them."""

from contextlib import suppress
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, name_of
from driverlab.providers.protocol import Machine
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.faults import agents, signals
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.scope import Scope


class TracedPod(Protocol):
    label: str

    @property
    def place(self) -> Scope: ...

    def locate(self, container: str | None) -> tuple[str, Machine, str]: ...


class Change(TypedDict):
    """A system call that changed something, such as the verb "rename" with a path as its subject."""

    time: float
    verb: Any
    subject: str
    fired: bool


class Trap(TypedDict):
    """What to do at the nth change that has this verb, and a subject that ends as this glob does."""

    action: Literal["kill", "fail", "stall-before", "stall-after"]
    verb: str
    subject: NotRequired[str]
    nth: NotRequired[int]
    errno: NotRequired[int]


def tracer_on(place: Scope, node: str) -> agents.Agent:
    """One for each node and scenario."""
    name = f"driverlab-tracer-{node}"
    if started := next((obj for obj in place.created if name_of(obj) == name), None):
        return agents.Agent(place.cluster, started)
    return agents.start(place, node, "tracer", [], {}, name=name, hostPID=True)


class Trace(Fault):
    """Undoing it lets a stalled thread go on. A node has one trace at a time."""

    def __init__(self, pod: TracedPod, container: str, text: str, trap: Trap | None = None) -> None:
        _, node, identifier = pod.locate(container)
        self._agent, self._changes = tracer_on(pod.place, node.name), list[Change]()

        def arm() -> None:
            if not self._agent.insist("arm", pid=signals.first_process(node, identifier), trap=trap):
                raise EnvironmentFailure(
                    f"The container {container} cannot be traced.", "Check kernel.yama.ptrace_scope."
                )

        provokes = trap is not None and trap["action"] in ("kill", "fail")
        super().__init__(pod.place, text, arm, self._disarm, provokes=provokes, recovery=())

    def changes(self) -> list[Change]:
        """What the container has changed since the trace began."""
        if self._entry.end is None:
            self._changes = self._agent.call("events")
        return self._changes

    @property
    def sprung(self) -> bool:
        """Whether the trap has been reached."""
        return any(change["fired"] for change in self.changes())

    def _disarm(self) -> None:
        # A node that has lost its power has lost its tracer.
        with suppress(CannotObserve, KubeError):
            self._changes = self._agent.call("disarm") or self._changes
