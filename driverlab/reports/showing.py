"""Values as a person reads them in a failure. They must have been redacted first: this cuts and wraps."""

import difflib
import json
from typing import Any

import yaml

LONGEST, MOST_LINES = 2000, 30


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
    return (
        "\n".join(list(difflib.unified_diff(before, after, "expected", "seen", lineterm="", n=2))[: 2 * MOST_LINES])
        or None
    )


def _block(value: Any) -> str:
    return value if isinstance(value, str) else yaml.safe_dump(value, allow_unicode=True, width=10**6).rstrip()
