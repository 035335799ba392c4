"""Which worker of a search pursues which cause, so that none is shrunk and replayed twice."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from driverlab.reports.results import Failure


@dataclass(frozen=True)
class Locks:
    directory: Path

    def take(self, failure: Failure) -> bool:
        """Return False if another worker has it."""
        try:
            self._file(failure).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def give_up(self, failure: Failure) -> None:
        self._file(failure).unlink()

    def _file(self, failure: Failure) -> Path:
        return self.directory / hashlib.sha256(repr(failure.identity()).encode()).hexdigest()
