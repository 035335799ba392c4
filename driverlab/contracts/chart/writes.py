"""Following what containers write on a node, and striking at one of their writes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypedDict

from driverlab.contracts.chart.hosts import Host
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, name_of
from driverlab.scenario import CannotObserve, Fault, Lab
from driverlab.scenario.faults import agents

MAKING = ["open", "rename", "link"]
ANY = [*MAKING, "write", "resize", "mkdir", "remove", "chmod", "chown"]


class Write(TypedDict):
    time: float
    pod: str
    container: str
    verb: str
    path: str
    source: str | None
    point: str
    """The verb and the path, less what is random in it."""
    struck: bool
    beside_held: bool
    """Another pod was being held at the time."""


def agent_on(lab: Lab, host: Host) -> agents.Agent:
    """One for each node and scenario."""
    name = f"driverlab-writes-{host.name}"
    if started := next((obj for obj in lab.created if name_of(obj) == name), None):
        return agents.Agent(lab.cluster, started)
    return agents.start(lab, host.name, "host_writes", [], {}, name=name, hostPID=True)


class Writes(Fault):
    """Of the containers that start from now on. Undoing it lets a held one go on."""

    def __init__(self, lab: Lab, host: Host, text: str, **order: Any) -> None:
        self.host, self._agent, self._seen = host, agent_on(lab, host), list[Write]()

        def begin() -> None:
            if not self._agent.insist("begin", roots=host.roots, **order):
                raise EnvironmentFailure(
                    f"The containers of {host.name} cannot be traced.", "Check kernel.yama.ptrace_scope."
                )

        super().__init__(lab, f"{text} on {host.name}", begin, self._let_go, recovery=())

    def seen(self) -> list[Write]:
        if self._entry.end is None:
            self._seen = self._agent.insist("writes")
        return self._seen

    def struck(self) -> list[Write]:
        return [write for write in self.seen() if write["struck"]]

    def _let_go(self) -> None:
        # A node that has lost its power has lost its agent.
        with suppress(CannotObserve, KubeError):
            self._seen = self._agent.call("end") or self._seen


def points(writes: Sequence[Write]) -> list[str]:
    """Each kind of write once. Of folders that are made one after another, the last stands for all."""
    following = [*(write["verb"] for write in writes[1:]), ""]
    wanted = [write for write, then in zip(writes, following, strict=False) if not write["verb"] == then == "mkdir"]
    return list(dict.fromkeys(write["point"] for write in wanted))
