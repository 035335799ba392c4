"""Serving an agent's operations, and ending its faults when driverlab is no longer heard from."""

import logging
import os
import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from runtime.common import web

log = logging.getLogger(__name__)


class Lease:
    """Each request renews it."""

    def __init__(self, seconds: float, end_faults: Callable[[], object]) -> None:
        self._seconds, self._end_faults = seconds, end_faults
        self._heard: float | None = None
        self._lapses = 0

    def lapses(self) -> int:
        return self._lapses

    def renewing(self, operation: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(operation)
        def call(**arguments: Any) -> Any:
            self._heard = time.monotonic()
            return operation(**arguments)

        return call

    def watch(self) -> None:
        while True:
            time.sleep(self._seconds / 30)
            if self._heard is not None and time.monotonic() - self._heard > self._seconds:
                self._heard = None
                if self._end_faults():
                    log.warning("driverlab has been silent for %g s, so its faults have ended", self._seconds)
                    self._lapses += 1


def serve(port: int, *operations: Callable[..., Any], end_faults: Callable[[], object]) -> None:
    """`end_faults` returns whether any was in force.

    An agent has a lease in somebody else's cluster. There it listens on loopback, for a forwarded port.
    """
    if not (seconds := os.environ.get("CONTROL_LEASE_SECONDS")):
        web.control(port, *operations)
        return
    lease = Lease(float(seconds), end_faults)
    web.control(port, *map(lease.renewing, (*operations, lease.lapses)), host="127.0.0.1")
    threading.Thread(target=lease.watch, daemon=True).start()
