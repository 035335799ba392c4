"""Values as a person reads them in a failure. They must have been redacted first: this cuts and wraps."""

import difflib
import json
from itertools import zip_longest
from typing import Any

from driverlab.yamlfiles import dump

LONGEST, MOST_LINES = 2000, 30
# Beyond these, writing YAML and comparing lines take seconds.
LARGEST_BLOCK, MOST_COMPARED = 100_000, 1000


def show(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False)
    text = line if len(line) <= 100 else _block(value)
    start = "\n".join(text[:LONGEST].split("\n")[:MOST_LINES])
    return text if start == text else f"{start} ... ({len(text) - len(start)} more characters)"


def diff(expected: Any, seen: Any) -> str | None:
    if not isinstance(expected, dict | list | str) or type(expected) is not type(seen):
        return None
    before, after = ([line[:200] for line in _block(value).splitlines()] if value else [] for value in (expected, seen))
    if isinstance(expected, str) and max(len(before), len(after)) < 2:
        return None
    if max(len(before), len(after)) > MOST_COMPARED:
        unequal = (at for at, (old, new) in enumerate(zip_longest(before, after)) if old != new)
        start = max(next(unequal, 0) - 2, 0)
        before, after = before[start : start + MOST_COMPARED], after[start : start + MOST_COMPARED]
    return (
        "\n".join(list(difflib.unified_diff(before, after, "expected", "seen", lineterm="", n=2))[: 2 * MOST_LINES])
        or None
    )


def _block(value: Any) -> str:
    if isinstance(value, str):
        return value
    text = json.dumps(value, ensure_ascii=False, indent=1, sort_keys=True)
    return text if len(text) > LARGEST_BLOCK else dump(json.loads(text)).rstrip()
