"""Choosing the change at which a fault is injected."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from runtime.agents.tracer.scopes import Change, Owner


@dataclass
class Trap:
    """At the nth change that fits: kill the container after it, fail it, or stop its thread before or after it.

    A program that has just been started can also be killed alone, or be made to exit with status 1. A request can be
    refused, along with every later connection; it can hang; or its connection can be cut as the reply comes.
    `restart` is a kill after which the program starts again at once, in the same container.
    """

    action: Literal[
        "kill",
        "restart",
        "fail",
        "stall-before",
        "stall-after",
        "kill-program",
        "fail-program",
        "refuse",
        "hang",
        "cut",
    ]
    verb: str
    subject: str = "*"
    nth: int = 1
    errno: int = 0
    except_paths: list[str] = field(default_factory=list)
    except_pods: list[str] = field(default_factory=list)

    def fits(self, owner: Owner, change: Change) -> bool:
        if change.verb != self.verb or owner.pod in self.except_pods:
            return False
        if any(fnmatchcase(change.subject, each) for each in self.except_paths):
            return False
        return fnmatchcase(change.subject, self.subject) or fnmatchcase(change.subject, f"*/{self.subject}")


class Traps:
    """Each fires once. A stall ends them all, so that only one thread is ever held."""

    def __init__(self, traps: list[Trap]) -> None:
        self._armed = traps

    def due(self, owner: Owner, change: Change, actions: tuple[str, ...]) -> Trap | None:
        fitting = (trap for trap in self._armed if trap.action in actions and trap.fits(owner, change))
        return next((trap for trap in fitting if trap.nth == 1), None)

    def is_armed(self, trap: Trap) -> bool:
        return trap in self._armed

    def awaits(self, verb: str) -> bool:
        return any(trap.verb == verb for trap in self._armed)

    def count(self, owner: Owner, change: Change) -> None:
        """Count a change that has succeeded."""
        for trap in self._armed:
            if trap.nth > 1 and trap.fits(owner, change):
                trap.nth -= 1

    def spend(self, trap: Trap) -> None:
        if trap.action.startswith("stall"):
            self._armed.clear()
        else:
            self._armed.remove(trap)
