"""What a search needs of the place where its plans run."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from driverlab.plans.plan import Injection, Operation
from driverlab.plans.searching import Point, Screened, Survey
from driverlab.reports.results import EnvironmentSummary, Result

Cause = tuple[str | None, str]
"""A failure's identity."""


class Area(NamedTuple):
    """What is searched: a contract, and for the CSI contract one sample volume."""

    contract: str
    sample: str | None = None

    def __str__(self) -> str:
        return self.sample or self.contract


@dataclass
class Trial:
    result: Result
    injected: dict[Injection, float] = field(default_factory=dict)
    """The injections that took effect, with their times."""
    begun: list[float] = field(default_factory=list)
    """When each operation that was reached began."""
    seen: frozenset[str] = frozenset()
    """The kinds of answer and of step that the component showed."""
    was_fresh: bool = False
    """Nothing had run in its environment before."""
    environment: EnvironmentSummary | None = None


class Trials(Protocol):
    """One worker's environment. After a failure whose cause is not among `habits`, the next trial gets a new one."""

    def survey(self, area: Area) -> tuple[Trial, Survey | None]:
        """Also use the component in the plainest way. If not even that can begin, there is no survey."""

    def trace(self, area: Area, occasion: str, habits: Collection[Cause]) -> tuple[Trial, list[Point]]: ...

    def run(self, area: Area, lines: list[Operation], habits: Collection[Cause], fresh: bool) -> Trial: ...

    def open_screen(self, area: Area) -> None:
        """This and the next two may raise CannotScreen. The screen stays open until something else is asked for."""

    def trace_on_screen(self, area: Area, occasion: str) -> list[Point]: ...

    def screen(self, area: Area, occasion: str, lines: list[Operation]) -> Screened: ...

    def close(self) -> None: ...
