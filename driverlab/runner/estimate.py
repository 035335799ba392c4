"""How long a run has still to go."""

import time
from collections.abc import Callable, Sequence

from driverlab.contracts import order
from driverlab.reports.results import Result


class Estimate:
    """The pace so far, failures and new clusters included, applied to the usual length of what is left."""

    def __init__(
        self, identifiers: Sequence[str], minutes: int | None, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._left, self._done, self._count = sum(map(order.length_of, identifiers)), 0, 0
        self._now, self._began, self._limit = now, now(), minutes and minutes * 60

    def after(self, result: Result) -> str | None:
        """It is said at every fifth scenario: the first few also pay for the cluster, and would make it too long."""
        length, seconds = order.length_of(result.id), self._now() - self._began
        self._left, self._count = self._left - length, self._count + 1
        self._done += 0 if result.verdict == "skipped" else length
        if not self._done or self._count % 5 or result.was_kept_from_running:
            return None
        left = seconds / self._done * self._left
        minutes = round((min(left, self._limit - seconds) if self._limit else left) / 60)
        return f"about {minutes} min left" if minutes > 0 else None
