"""Following containers' system calls, and injecting a fault at one of them."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypedDict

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


class NewContainers(NamedTuple):
    """The containers that start on a node from now on, as far as they write in these directories of it."""

    place: Scope
    node: str
    roots: list[str]


class Change(TypedDict):
    """A system call that changed something, such as the verb "rename" with a path as its subject."""

    time: float
    verb: Any
    subject: str
    fired: bool
    pod: str
    container: str
    source: str | None
    held_pod: str | None


Action = Literal["kill", "fail", "stall-before", "stall-after", "kill-program", "fail-program"]


class Trap(TypedDict):
    """What to do at the nth change that has this verb, and a subject that ends as this glob does."""

    action: Action
    verb: str
    subject: NotRequired[str]
    nth: NotRequired[int]
    errno: NotRequired[int]
    except_paths: NotRequired[list[str]]
    except_pods: NotRequired[list[str]]


def tracer_on(place: Scope, node: str) -> agents.Agent:
    """Return the node's tracer, which is started once for each scenario."""
    name = f"driverlab-tracer-{node}"
    if started := next((obj for obj in place.created if name_of(obj) == name), None):
        return agents.Agent(place.cluster, started)
    return agents.start(place, node, "tracer", [], {}, name=name, hostPID=True)


class Trace(Fault):
    """Undoing it lets a stalled thread go on. A node has one trace at a time."""

    def __init__(self, traced: TracedPod | NewContainers, container: str | None, text: str, *traps: Trap) -> None:
        if isinstance(traced, NewContainers):
            node, scope = traced.node, dict[str, Any](roots=traced.roots)
        else:
            _, machine, identifier = traced.locate(container)
            node, scope = machine.name, {"pid": signals.first_process(machine, identifier)}
        self._agent, self._changes = tracer_on(traced.place, node), list[Change]()

        def arm() -> None:
            if not self._agent.insist("arm", traps=traps, **scope):
                raise EnvironmentFailure(f"Containers on {node} cannot be traced.", "Check kernel.yama.ptrace_scope.")

        provokes = any(trap["action"] in ("kill", "fail", "kill-program", "fail-program") for trap in traps)
        super().__init__(traced.place, text, arm, self._disarm, provokes=provokes, recovery=())

    def changes(self) -> list[Change]:
        """Return what has been changed since the trace began."""
        if self._entry.end is None:
            self._changes = self._agent.insist("events")
        return self._changes

    @property
    def sprung(self) -> bool:
        """Whether the trap has been reached."""
        return any(change["fired"] for change in self.changes())

    def _disarm(self) -> None:
        # A node that has lost its power has lost its tracer.
        with suppress(CannotObserve, KubeError):
            self._changes = self._agent.call("disarm") or self._changes
