"""Keeping the page and junit.xml small, whatever a scenario saw. results.json and the evidence stay whole."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel

LONGEST_TEXT, MOST_ITEMS = 8000, 100
# What the timeline is drawn from; the rest of an entry's data shows only when its mark is chosen.
DRAWN = ("state", "node", "verdict", "code", "fault", "type", "status")
# These come by the thousand.
PLENTIFUL = ("observation", "object", "event", "csi")
T = TypeVar("T")


def truncated(value: T, longest: int = LONGEST_TEXT) -> T:
    """Return a copy in which long texts and lists keep their start."""
    short: Any = value
    if isinstance(value, BaseModel):
        short = value.model_copy(update=truncated(dict(value), longest))
    elif isinstance(value, dict):
        short = {key: truncated(item, longest) for key, item in value.items()}
    elif isinstance(value, list):
        short = [truncated(item, longest) for item in value[:MOST_ITEMS]]
    elif isinstance(value, str) and len(value) > longest:
        short = f"{value[:longest]} ... ({len(value) - longest:,} more characters)"
    return short  # type: ignore[no-any-return]


def fitted(history: dict[str, Any], room: int) -> str:
    """Return the fullest version of a history that fits, as JSON that cannot end a script element."""
    texts = (json.dumps(each, separators=(",", ":")).replace("<", "\\u003c") for each in _versions(history))
    return next(text for text in texts if len(text) <= room)


def _versions(history: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield history
    history = {**history, "truncated": True, "failures": history["failures"][:MOST_ITEMS]}
    entries, logs = [truncated(entry, 500) for entry in history["entries"]], history["logs"]
    yield {**history, "entries": entries}
    entries = [_bare(entry) if entry["kind"] in PLENTIFUL else entry for entry in entries]
    while True:
        yield {**history, "entries": entries, "logs": logs}
        plentiful = [index for index, entry in enumerate(entries) if entry["kind"] in PLENTIFUL]
        dropped = set((plentiful or range(len(entries)))[::2])
        entries, logs = [e for index, e in enumerate(entries) if index not in dropped], logs[len(logs) // 2 + 1 :]


def _bare(entry: dict[str, Any]) -> dict[str, Any]:
    return {**entry, "data": {key: value for key, value in entry.get("data", {}).items() if key in DRAWN}}
