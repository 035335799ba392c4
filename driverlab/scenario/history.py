"""One scenario's timed record: steps, actions, object changes, events, faults, calls and observations."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from driverlab.kube import Object
from driverlab.reports.redaction import Redactor

FORMAT = 1
Kind = Literal["step", "action", "fault", "check", "observation", "object", "event", "csi", "note"]


@dataclass(slots=True)
class Entry:
    time: float
    """Seconds since the scenario began."""
    kind: Kind
    lane: str
    text: str
    end: float | None = None
    data: dict[str, Any] = field(default_factory=dict)
    command: Sequence[str] = ()
    """What a person would type to do or see the same. MANIFEST stands for a file that holds `manifests`."""
    manifests: Sequence[Object] = ()


MANIFEST = "MANIFEST"


class History:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.redactor = Redactor()
        self.listeners: list[Callable[[History, Entry], None]] = []
        self.began = time.time()
        self._origin = time.monotonic()
        self._lock = threading.Lock()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def at(self, monotonic: float) -> float:
        return monotonic - self._origin

    def add(self, entry: Entry) -> Entry:
        with self._lock:
            self.entries.append(entry)
        for listener in self.listeners:
            listener(self, entry)
        return entry

    def record(self, kind: Kind, lane: str, text: str, **data: Any) -> Entry:
        return self.add(Entry(self.now(), kind, lane, text, data=data))

    def action(self, text: str, command: Sequence[str] = (), manifests: Sequence[Object] = ()) -> Entry:
        return self.add(Entry(self.now(), "action", "actions", text, command=command, manifests=manifests))

    @contextmanager
    def span(self, kind: Kind, lane: str, text: str, **data: Any) -> Iterator[Entry]:
        entry = self.record(kind, lane, text, **data)
        try:
            yield entry
        finally:
            entry.end = self.now()

    def last_cause(self) -> float:
        """When the scenario last did something: measurements count from there."""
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
                    **({"command": clean.value(entry.command)} if entry.command else {}),
                }
                for entry in entries
            ],
        }
