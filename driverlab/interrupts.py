"""Ctrl-C and SIGTERM: both unwind the stack, and neither cuts a clean-up short."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


_received = [signal.SIGINT.value]


def exit_status() -> int:
    """Return the shell's status for a command that the last signal ended."""
    return 128 + _received[-1]


def unwind_on_termination() -> None:
    def terminate(number: int, _: object) -> None:
        _received.append(number)
        # The one exception for which pytest, too, unwinds a whole session.
        raise KeyboardInterrupt

    for number in (signal.SIGTERM, signal.SIGHUP):
        if threading.current_thread() is threading.main_thread() and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, terminate)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off signals until the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in ENDING}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
