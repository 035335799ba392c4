"""Rules: what a component must do, under an id that stays the same."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    """A severity says what breaking a rule does to a scenario: `FAILURE` fails it, and `WARNING` only warns."""

    FAILURE = "failure"
    WARNING = "warning"


PRACTICE = "good practice"
# A rule that is given as text has no severity of its own, and takes that of its source.
SOURCE_SEVERITIES = {PRACTICE: Severity.WARNING}


@dataclass(frozen=True)
class Rule:
    """A rule is something that a component must do. `knownFailures` takes its id."""

    id: str
    text: str
    source: str
    """Who says so, such as "CSI specification, MUST"."""
    severity: Severity = Severity.FAILURE

    @classmethod
    def from_text(cls, text: str, source: str) -> "Rule":
        """@private Return a rule whose id is made of its first words. One from "good practice" only warns."""
        words = re.findall(r"\w+", text.lower())[:8]
        return cls(f"own.{'-'.join(words)}", text, source, SOURCE_SEVERITIES.get(source, Severity.FAILURE))

    def cited(self) -> str:
        """@private Return its text, with its source."""
        return f"{self.text} (from {self.source})"


STAYS_UP = Rule("component.stays-up", "A component's containers do not end unprovoked.", "driverlab")


def declaring(contract: str, declared: list[Rule]) -> Callable[..., Rule]:
    """Return a function that makes a rule of this contract, and adds it to `declared`."""

    def declare(name: str, text: str, source: str, severity: Severity = Severity.FAILURE) -> Rule:
        declared.append(Rule(f"{contract}.{name}", text, source, severity))
        return declared[-1]

    return declare
