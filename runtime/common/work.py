"""Level-triggered work: look at all there is to do, do each thing once at a time, and back off when it fails."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor

Job = tuple[Hashable, Callable[[], object]]
FIRST_DELAY, LONGEST_DELAY, PACE = 0.25, 5.0, 0.02
log = logging.getLogger(__name__)


class Work:
    def __init__(self, *, every: float = 0.25) -> None:
        self._every = every
        self._wake = threading.Event()
        self._busy: set[Hashable] = set()
        self._setbacks: dict[Hashable, tuple[float, float]] = {}

    def wake(self) -> None:
        self._wake.set()

    def run(self, pending: Callable[[], Iterable[Job]], ending: threading.Event) -> None:
        pool = ThreadPoolExecutor(16)
        while not ending.wait(PACE):
            self._wake.clear()
            # A job that ends while we look may have made what we see out of date, so it waits for the next look.
            busy = set(self._busy)
            try:
                jobs = dict(pending())
            except Exception as error:
                log.warning("cannot tell what there is to do: %s", error)
                jobs = {}
            for key in self._setbacks.keys() - jobs.keys() - busy:
                del self._setbacks[key]
            for key, job in jobs.items():
                if key not in busy and self._setbacks.get(key, (0, 0))[0] <= time.monotonic():
                    self._busy.add(key)
                    pool.submit(self._attempt, key, job)
            self._wake.wait(self._every)
        pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, key: Hashable, job: Callable[[], object]) -> None:
        try:
            job()
            self._setbacks.pop(key, None)
        except Exception as error:
            delay = min(2 * self._setbacks.get(key, (0, FIRST_DELAY / 2))[1], LONGEST_DELAY)
            log.warning("%s failed, and is tried again in %g s: %s", key, delay, error)
            self._setbacks[key] = (time.monotonic() + delay, delay)
        finally:
            self._busy.discard(key)
