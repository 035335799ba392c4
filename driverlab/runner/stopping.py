"""Ending a run early. Its workers are other processes, so the sign is a file."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from driverlab.files import write_atomically


@dataclass(frozen=True)
class Stop:
    path: Path

    def because(self, reason: str) -> None:
        if not self.path.exists():
            write_atomically(self.path, reason)


@contextmanager
def stopping(minutes: int | None) -> Iterator[Stop]:
    with tempfile.TemporaryDirectory() as scratch:
        stop = Stop(Path(scratch, "stop"))
        timer = threading.Timer((minutes or 0) * 60, stop.because, [f"the time was up (--minutes {minutes})"])
        if minutes:
            timer.start()
        try:
            yield stop
        finally:
            timer.cancel()
