"""Dividing a search among worker processes."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from pathlib import Path

from driverlab.explore.locks import Locks
from driverlab.explore.search import Outcome, Search, Trials
from driverlab.files import write_atomically
from driverlab.interrupts import unwind_on_termination

Share = tuple[int, int]
PROGRESS_SECONDS = 2


def search(
    trials: Callable[[int], Trials],
    samples: list[str],
    seed: str,
    seconds: float,
    shares: list[Share],
    on_progress: Callable[[list[Outcome]], None],
) -> list[Outcome]:
    """Run one worker for each share. `trials` is called in the worker, with its number."""
    with tempfile.TemporaryDirectory() as scratch:

        def report_progress() -> None:
            on_progress([pickle.loads(path.read_bytes()) for path in Path(scratch).glob("*.progress")])

        return _search_all(partial(_work, trials, samples, seed, seconds, Path(scratch)), shares, report_progress)


def _work(
    trials: Callable[[int], Trials], samples: list[str], seed: str, seconds: float, scratch: Path, share: Share
) -> Outcome:
    unwind_on_termination()
    own = Search(trials(share[0]), seed, seconds, share, Locks(scratch))
    own.on_progress = lambda outcome: write_atomically(scratch / f"{share[0]}.progress", pickle.dumps(outcome))
    return own.run(samples)


def _search_all(
    search: Callable[[Share], Outcome], shares: list[Share], meanwhile: Callable[[], None]
) -> list[Outcome]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(shares), context, _end_with_parent) as pool:
        futures = [pool.submit(search, share) for share in shares]
        try:
            while wait(futures, PROGRESS_SECONDS).not_done:
                meanwhile()
            return [future.result() for future in futures]
        except KeyboardInterrupt:
            # Each worker then returns what it has found so far.
            for child in multiprocessing.active_children():
                child.terminate()
            return [future.result() for future in futures]


def _end_with_parent() -> None:
    """A worker is stopped by its parent, and only once: a terminal's Ctrl-C reaches them all."""
    signal.signal(signal.SIGINT, lambda *_: None)
    parent = multiprocessing.parent_process()
    assert parent

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
