"""One scenario's timed record: steps, actions, object changes, events, faults, calls and observations."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from driverlab.kube import Object
from driverlab.redaction import Redactor
from driverlab.scenario.history.entries import ActionData, Data, Entry, Kind

FORMAT = 1


class History:
    def __init__(self, redactor: Redactor | None = None) -> None:
        self.entries: list[Entry[Any]] = []
        self.notes: list[str] = []
        self.redactor = redactor or Redactor()
        self.listeners: list[Callable[[History, Entry[Any]], None]] = []
        self.began = time.time()
        self._origin = time.monotonic()
        self._lock = threading.Lock()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def at(self, monotonic: float) -> float:
        return monotonic - self._origin

    def add(self, entry: Entry[Data]) -> Entry[Data]:
        with self._lock:
            self.entries.append(entry)
        for listener in self.listeners:
            listener(self, entry)
        return entry

    def record(self, kind: Kind, lane: str, text: str, **data: Any) -> Entry[Any]:
        return self.add(Entry(self.now(), kind, lane, text, data=data))

    def action(self, text: str, command: Sequence[str] = (), manifests: Sequence[Object] = ()) -> Entry[ActionData]:
        return self.add(Entry(self.now(), "action", "actions", text, command=command, manifests=manifests))

    def note(self, text: object) -> None:
        """Something that a reader of the result should know, whatever the verdict."""
        if str(text) not in self.notes:
            self.notes.append(str(text))
            self.record("note", "notes", str(text))

    @contextmanager
    def span(self, kind: Kind, lane: str, text: str, **data: Any) -> Iterator[Entry[Any]]:
        entry = self.record(kind, lane, text, **data)
        try:
            yield entry
        finally:
            entry.end = self.now()

    def last_cause(self) -> float:
        """Return when the scenario last did something: measurements count from there."""
        return next((e.time for e in reversed(self.entries) if e.kind in ("action", "fault")), 0)

    def export(self) -> dict[str, Any]:
        """Redacted only now, so that a value is hidden even where it was seen before its Secret was."""
        with self._lock:
            entries = sorted(self.entries, key=lambda entry: entry.time)
        clean = self.redactor
        return {
            "format": FORMAT,
            "began": self.began,
            "seconds": round(self.now(), 3),
            "entries": [
                {
                    "time": round(entry.time, 3),
                    "kind": entry.kind,
                    "lane": clean.text(entry.lane),
                    "text": clean.text(entry.text),
                    **({} if entry.end is None else {"end": round(entry.end, 3)}),
                    **({"data": clean.value(entry.data)} if entry.data else {}),
                    **({"command": clean.value(list(entry.command))} if entry.command else {}),
                }
                for entry in entries
            ],
        }
