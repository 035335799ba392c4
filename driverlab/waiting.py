"""Deadlines, which all scale by DRIVERLAB_PATIENCE and by the speed of the nodes, and polling up to one."""

import math
import os
from collections.abc import Callable
from typing import TypeVar

from driverlab.errors import UsageError

T = TypeVar("T")
_slowdown = 1.0


def slow_down(factor: float) -> None:
    """Lengthen every deadline from now on. A process works with one environment at a time."""
    global _slowdown
    _slowdown = factor


def slowdown() -> float:
    return _slowdown


def scaled(seconds: float) -> float:
    text = os.environ.get("DRIVERLAB_PATIENCE") or "1"
    try:
        factor = float(text)
    except ValueError:
        factor = 0
    if not 0 < factor < math.inf:
        raise UsageError(f"DRIVERLAB_PATIENCE is {text!r}.", "Set it to a positive number: 2 doubles every deadline.")
    return seconds * factor * _slowdown


def poll(attempt: Callable[[], T | None], seconds: float, failure: Callable[[], Exception], every: float = 0.1) -> T:
    """Return the first true result of `attempt`, or raise `failure()` at the deadline."""
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda result: not result),
        stop=tenacity.stop_after_delay(scaled(seconds)),
        # On a slow machine, asking often would slow what is waited for.
        wait=tenacity.wait_fixed(max(every, scaled(every))),
        retry_error_callback=lambda _: None,
    )
    result = retrying(attempt)
    if not result:
        raise failure()
    return result
