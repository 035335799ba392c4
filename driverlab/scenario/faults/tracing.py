"""Following containers' system calls, and injecting a fault at one of them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypedDict

from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError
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
    pods: list[str] | None = None
    """Globs of NAMESPACE_NAME. Any other pod is let go as it starts."""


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
    size: int


Action = Literal[
    "kill", "restart", "fail", "stall-before", "stall-after", "kill-program", "fail-program", "refuse", "hang", "cut"
]


class Trap(TypedDict):
    """What to do at the nth change that has this verb, and a subject that ends as this glob does."""

    action: Action
    verb: str
    subject: NotRequired[str]
    nth: NotRequired[int]
    errno: NotRequired[int]
    except_paths: NotRequired[list[str]]
    except_pods: NotRequired[list[str]]


class Trace(Fault):
    """Undoing it lets a stalled thread go on. A container has one trace at a time."""

    def __init__(
        self,
        traced: TracedPod | NewContainers,
        container: str | None,
        text: str,
        *traps: Trap,
        backend: Sequence[str] | None = None,
    ) -> None:
        """With `backend`, its requests to these addresses are followed too; with none in it, to any."""
        if isinstance(traced, NewContainers):
            node, scope = traced.node, dict[str, Any](pid=0, roots=traced.roots, pods=traced.pods)
        else:
            _, machine, identifier = traced.locate(container)
            node, scope = machine.name, {"pid": signals.first_process(machine, identifier), "backend": backend}
        self._pid = scope["pid"]
        self._agent, self._changes = agents.node_agent(traced.place, node), list[Change]()

        def arm() -> None:
            if not self._agent.insist("arm", traps=traps, **scope):
                raise EnvironmentFailure(f"Containers on {node} cannot be traced.", "Check kernel.yama.ptrace_scope.")

        provokes = any(not trap["action"].startswith("stall") for trap in traps)
        super().__init__(traced.place, text, arm, self._disarm, provokes=provokes, recovery=())

    def changes(self) -> list[Change]:
        """Return what has been changed since the trace began."""
        if self._entry.end is None:
            self._changes = self._agent.insist("events", pid=self._pid)
        for crash in (each for each in self._changes if "crash" in each):
            raise EnvironmentFailure(f"driverlab's tracer has failed: {crash}")
        return self._changes

    @property
    def sprung(self) -> bool:
        """Whether the trap has been reached."""
        return any(change["fired"] for change in self.changes())

    def _disarm(self) -> None:
        # A node that has lost its power has lost its tracer.
        with suppress(CannotObserve, KubeError):
            self._changes = self._agent.call("disarm", pid=self._pid) or self._changes
