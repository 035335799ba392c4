"""Waiting for something whose absence the caller will explain."""

import time
from collections.abc import Callable

from driverlab.scenario import Lab
from driverlab.waiting import scaled


def comes_true(lab: Lab, condition: Callable[[], object], seconds: float, every: float = 0.2) -> bool:
    deadline = time.monotonic() + scaled(seconds)
    while not condition():
        if time.monotonic() > deadline:
            return False
        lab.pulse()
        time.sleep(every)
    return True


def pause(lab: Lab, seconds: float) -> None:
    """For showing that something does not happen."""
    comes_true(lab, lambda: False, seconds)
