"""Where two objects differ, field by field."""

from collections.abc import Collection, Iterator
from typing import Any

from driverlab.reports.format import show

ABSENT = "(absent)"
MOST_LINES, LONGEST_VALUE = 8, 160
Differences = dict[str, tuple[Any, Any]]
"""By the field's path: what it was, and what it is."""


def between(old: Any, new: Any, ignoring: Collection[str] = ()) -> Differences:
    return {path: pair for path, pair in _walk(old, new, "") if path not in ignoring}


def _walk(old: Any, new: Any, at: str) -> Iterator[tuple[str, tuple[Any, Any]]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _walk(old.get(key, ABSENT), new.get(key, ABSENT), f"{at}.{key}" if at else str(key))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            pair = [side[index] if index < len(side) else ABSENT for side in (old, new)]
            yield from _walk(pair[0], pair[1], f"{at}[{index}]")
    elif old != new:
        yield at, (old, new)


def holds(whole: Any, part: Any) -> bool:
    """Say whether all of `part` is in `whole`. Each item of a list may be anywhere in the other list.

    A null stands for a field that is absent.
    """
    if isinstance(part, dict):
        if whole is None:
            return bool(part) and all(holds(None, each) for each in part.values())
        return isinstance(whole, dict) and all(holds(whole.get(key), part[key]) for key in part)
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(holds(each, item) for each in whole) for item in part)
    return bool(whole == part)


def described(found: Differences) -> str:
    return listed([f"{path}: {_brief(old)}, then {_brief(new)}" for path, (old, new) in found.items()])


def listed(lines: Collection[str]) -> str:
    more = [f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
    return "\n".join([*list(lines)[:MOST_LINES], *more])


def _brief(value: Any) -> str:
    text = value if value == ABSENT else " ".join(show(value).split())
    # Cutting a value short could leave a part of a secret, which would no longer be recognised as one.
    return text if len(text) <= LONGEST_VALUE else f"({len(text)} characters)"
