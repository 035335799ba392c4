"""What a run found, with each cause once, for the head of a report."""

from dataclasses import dataclass
from typing import Literal

from driverlab.reports.results import Failure, Results
from driverlab.reports.truncate import MOST_ITEMS, truncated

Word = Literal["Failure", "Warning", "Accepted"]


@dataclass(frozen=True)
class Finding:
    word: Word
    failure: Failure
    scenarios: list[str]
    command: str | None


def findings(results: Results) -> list[Finding]:
    """Return broken rules, then warnings, then accepted failures. A scenario's own check is reported with it."""
    groups: dict[Word, list[tuple[Failure, str, str | None]]] = {"Failure": [], "Warning": [], "Accepted": []}
    for result in results.scenarios:
        groups["Failure"] += [(each, result.id, result.command) for each in result.failures if each.cause]
        groups["Warning"] += [(each, result.id, result.command) for each in result.warnings]
        groups["Accepted"] += [(each, result.id, result.command) for each in result.accepted]
    found: dict[object, Finding] = {}
    for word, met in groups.items():
        for failure, scenario, command in met:
            finding = found.setdefault((word, failure.identity()), Finding(word, truncated(failure), [], command))
            if scenario not in finding.scenarios:
                finding.scenarios.append(scenario)
    return list(found.values())[:MOST_ITEMS]
