"""Which of pytest's tests are scenarios, and which of those were asked for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from driverlab.contracts import order
from driverlab.errors import UsageError, suggestion
from driverlab.runner.names import MARKER, SCENARIO_FIXTURE
from driverlab.runner.names import RUN_FIXTURE as RUN
from driverlab.scenario.declaration import Declaration

EXACTLY = "\n"


def declaration_of(item: pytest.Item) -> Declaration | None:
    """Any test that uses our `lab` is a scenario, declared or not."""
    if marker := item.get_closest_marker(MARKER):
        declared: Declaration = marker.args[0]
    elif isinstance(item, pytest.Function) and SCENARIO_FIXTURE in item.fixturenames:
        title = (item.function.__doc__ or "").strip().partition("\n")[0]
        declared = Declaration(identifier_of(item.path, item.originalname), title)
    else:
        return None
    cases = item.callspec.id.split("-") if isinstance(item, pytest.Function) and hasattr(item, "callspec") else []
    case = "-".join(part for part in cases if not part.startswith(RUN))
    return replace(declared, id=f"{declared.id}:{case}") if case else declared


def identifier_of(path: Path, test: str) -> str:
    return f"{path.parent.name}/{test.removeprefix('test_').replace('_', '-')}"


def run_number(item: pytest.Item) -> int:
    return int(getattr(getattr(item, "callspec", None), "params", {}).get(RUN, 1))


def turn(declared: Declaration | None) -> tuple[bool, tuple[str, ...], tuple[int, int]]:
    """Scenarios that need the same environment run together, and those that need an unusual one first.

    An idle worker takes over the end of another's queue, and so finds scenarios that its own environment can run.
    """
    if not declared:
        return True, (), (0, 0)
    return not (declared.clusters or declared.needs_hub), declared.clusters, order.rank_of(declared.id)


def matches(identifier: str, pattern: str) -> bool:
    return identifier == pattern or any(fnmatchcase(identifier, pattern + ending) for ending in ("", "/*", ":*"))


def shard(identifiers: Collection[str], number: int, count: int) -> set[str]:
    """Neighbours stay together, since they share their components."""
    ordered = sorted(identifiers)
    return set(ordered[(number - 1) * len(ordered) // count : number * len(ordered) // count])


def exactly(identifiers: Sequence[str]) -> str:
    """Return a selection of just these, whatever commas or brackets they hold. pytest lets no id hold a line break."""
    return "".join(f"{identifier}{EXACTLY}" for identifier in dict.fromkeys(identifiers))


def select(identifiers: Sequence[str], patterns: str | None) -> set[str]:
    if patterns is None:
        return set(identifiers)
    if patterns in identifiers or EXACTLY in patterns:
        return set(patterns.split(EXACTLY)) & set(identifiers)
    chosen = set()
    for pattern in [part.strip().rstrip("/") for part in patterns.split(",") if part.strip()] or [""]:
        found = {identifier for identifier in identifiers if matches(identifier, pattern)}
        if not found:
            folders = sorted({identifier.partition("/")[0] for identifier in identifiers})
            known = list(identifiers) if "/" in pattern else folders
            raise UsageError(f"No scenario matches {pattern!r}.", suggestion(pattern, known))
        chosen |= found
    return chosen
