"""Ending a scenario that runs for too long."""

import signal
import threading
from typing import Any

from driverlab.errors import Owner
from driverlab.waiting import scaled


class TimedOut(BaseException):
    """Not an Exception, so that no loop in a scenario catches it and goes on."""

    owner = Owner.USER


class TimeLimit:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._before: Any = None

    def start(self, factor: float = 1) -> None:
        self._seconds *= factor
        if threading.current_thread() is threading.main_thread():
            self._before = signal.signal(signal.SIGALRM, self._expire)
            signal.setitimer(signal.ITIMER_REAL, scaled(self._seconds))

    def cancel(self) -> None:
        if self._before is not None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self._before)
            self._before = None

    def _expire(self, *_: object) -> None:
        raise TimedOut(f"the scenario did not end within {scaled(self._seconds):g} s; --timeout allows more")
