"""What all the parts of one scenario share."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driverlab.components.catalogue import Component
from driverlab.providers.recovery import RecoveryJournal
from driverlab.scenario.history import Entry, History


@dataclass
class ScenarioContext:
    history: History
    namespace: str
    folder: Path
    """The scenario file's directory, to which its paths are relative."""
    several: bool
    """Whether it has several clusters, so that lanes and commands must name theirs."""
    helm: str | None = None
    undo: ExitStack = field(default_factory=ExitStack)
    flushers: list[Callable[[], None]] = field(default_factory=list)
    cleanup: list[Callable[[], None]] = field(default_factory=list)
    """Run, last first, when what the scenario made is removed."""
    provocations: list[Entry[Any]] = field(default_factory=list)
    """The faults under which a component's container may end."""
    journal: RecoveryJournal = field(default_factory=RecoveryJournal)
    abandoned: set[str] = field(default_factory=set)
    """The ids of pods and volumes that earlier scenarios left stuck. Their calls are not this one's."""
    nodes_with_agents: set[tuple[str, str]] = field(default_factory=set)
    """The clusters and nodes whose node agent has been seen to be this version's."""
    has_workspaces: bool = False
    contract: str | None = None
    """The name of the contract whose rules judge its record."""
    checked: Component | None = None

    def flush(self) -> None:
        """Bring into the history what is still only recorded in the cluster."""
        for flusher in self.flushers:
            flusher()
