"""Judging the lines that the storage system's listing has gained since the scenario began."""

import re
from collections.abc import Iterable, Iterator

from driverlab.contracts.csi import rules
from driverlab.scenario.checks.record import Fact, Record, Violation, assume, rule

LEFT = {
    "volume": (
        "The backend keeps a volume after its claim has gone.",
        "nothing will ever delete it, and it costs money",
    ),
    "snapshot": ("The backend keeps a snapshot after its deletion.", "nothing will ever delete it, and it costs money"),
    "attachment": ("The backend keeps a volume attached after its detach.", "no other node can have the volume"),
}


@rule(rules.BACKEND_DOUBLES, on="backend after create")
def made_once(gained: Fact, _: Record) -> Iterator[Violation]:
    """A driver may make several things for each volume, so the bystander's are the measure."""
    volumes = [line for line in gained.value if _kind(line) == "volume"]
    own = [line for line in volumes if _names(line, gained["names"])]
    assume(own)
    if len(own) > max(sum(_names(line, gained["bystander"]) for line in volumes), 1):
        cause = "CreateVolume made a second volume in the backend for one claim."
        yield Violation(cause, "\n".join(own), "only one of them will ever be deleted")


@rule(rules.BACKEND_LEAKS, on="backend after detach")
def is_detached(gained: Fact, _: Record) -> Iterator[Violation]:
    yield from _left([line for line in gained.value if _kind(line) == "attachment" and _names(line, gained["names"])])


@rule(rules.BACKEND_LEAKS, on="backend after end")
def nothing_is_left(gained: Fact, _: Record) -> Iterator[Violation]:
    unused = [line for line in gained.value if not _names(line, gained["live"])]
    yield from _left([line for line in unused if gained["private"] or _names(line, gained["ended"])])


def _left(lines: list[str]) -> Iterator[Violation]:
    for kind, (cause, symptom) in LEFT.items():
        if own := [line for line in lines if _kind(line) == kind]:
            yield Violation(cause, "\n".join(own), symptom, fatal=False)


def _kind(line: str) -> str:
    return first if (first := line.partition(" ")[0].lower()) in LEFT else "volume"


def _names(line: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", line) for name in names)
