"""The lifecycle of a program in a pod: its log, and its end."""

import logging
import signal
import threading


def begin() -> threading.Event:
    """Set up logging. The returned event is set when the program is asked to end."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    ending = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: ending.set())
    return ending
