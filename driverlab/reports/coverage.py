"""What a run covered and what it left out, each said once."""

from collections import defaultdict
from dataclasses import dataclass

from driverlab.reports.results import Results
from driverlab.reports.truncate import MOST_ITEMS, truncated


@dataclass(frozen=True)
class Coverage:
    ran: int
    searched: list[str]
    """What `explore` tried."""
    skipped: dict[str, list[str]]
    """Each reason, with its scenarios."""
    noted: dict[str, list[str]]
    """Each note of a scenario that ran, such as a part that it could not check."""


def coverage(results: Results) -> Coverage:
    searched: list[str] = []
    skipped, noted = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for result in map(truncated, results.scenarios):
        if result.verdict == "skipped":
            skipped[result.reason or "no reason was given"].append(result.id)
        elif result.counts:
            searched += result.notes
        else:
            for note in result.notes:
                noted[note].append(result.id)
    ran = sum(result.verdict != "skipped" for result in results.scenarios)
    return Coverage(ran, searched, dict(list(skipped.items())[:MOST_ITEMS]), dict(list(noted.items())[:MOST_ITEMS]))
