"""What a contract gives to a search."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from driverlab.plans.plan import Injection, Operation


class Point(NamedTuple):
    occasion: str
    """What is being done when the fault comes, such as "an expansion"."""
    injection: Injection

    def __str__(self) -> str:
        return f"{self.occasion}: {self.injection}"


@dataclass(frozen=True)
class Survey:
    """What a search can try on a component."""

    operations: Sequence[str]
    occasions: Sequence[str] = ()
    left_out: Sequence[str] = ()
    """For each occasion that it cannot try, a sentence that says why."""


@dataclass
class Screened:
    injected: list[Injection] = field(default_factory=list)
    """Those that took effect, in their order."""
    suspicion: str | None = None
    """How the plan went otherwise than without faults. It names no id, so that one cause reads the same."""
    errors: dict[Injection, str] = field(default_factory=dict)
    """The gist of what the component answered to each fault."""


class CannotScreen(Exception):
    """Its argument says why."""


class Screen(Protocol):
    """A quick imitation of the cluster's part in a plan. It decides nothing: a suspicion is only worth a real trial."""

    def points_on(self, occasion: str) -> list[Point]:
        """Raise CannotScreen if the imitation does not work even without faults."""

    def run(self, occasion: str, lines: Sequence[Operation]) -> Screened: ...

    def recovers(self) -> bool:
        """Clear up after a suspicion, and say whether the component still serves."""
