"""Giving each worker of a search a process of its own, since a process works with one environment at a time."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, cast

from driverlab.errors import DriverlabError, EnvironmentFailure
from driverlab.explore.search import Search
from driverlab.explore.trials import Trials
from driverlab.interrupts import uninterrupted, unwind_on_termination
from driverlab.plans.searching import CannotScreen

PROGRESS_SECONDS = 5


class Remote:
    """It passes each call of a method on to the process."""

    def __init__(self, make: Callable[[], Trials]) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=[make, theirs])
        with theirs:
            self.process.start()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            self._connection.send((name, arguments))
            reply = self._connection.recv()
        except (EOFError, OSError):
            raise EnvironmentFailure("A worker of the search has died.") from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def run(search: Search, trials: Callable[[int], Trials], count: int, on_progress: Callable[[], None]) -> None:
    """Return when the search is over or has been interrupted. `trials` is called in the worker, with its number."""
    remotes = [Remote(partial(trials, number)) for number in range(count)]
    with ThreadPoolExecutor(count) as pool:
        try:
            futures = [pool.submit(search.work, cast(Trials, remote)) for remote in remotes]
            while (waited := wait(futures, PROGRESS_SECONDS, FIRST_EXCEPTION)).not_done:
                for future in waited.done:
                    future.result()
                with search.lock:
                    on_progress()
            for future in futures:
                future.result()
        except KeyboardInterrupt:
            search.interrupt()
        except BaseException:
            search.interrupt()
            raise
        finally:
            with uninterrupted():
                for remote in remotes:
                    remote.process.terminate()
                for remote in remotes:
                    remote.process.join()


def _serve(make: Callable[[], Trials], parent: Connection) -> None:
    _end_with_parent()
    unwind_on_termination()
    with suppress(KeyboardInterrupt, EOFError):
        trials = make()
        try:
            while True:
                name, arguments = parent.recv()
                try:
                    parent.send(getattr(trials, name)(*arguments))
                except (DriverlabError, CannotScreen) as error:
                    parent.send(error)
        finally:
            trials.close()


def _end_with_parent() -> None:
    """A worker is stopped by its parent, and only once: a terminal's Ctrl-C reaches them all."""
    signal.signal(signal.SIGINT, lambda *_: None)
    parent = multiprocessing.parent_process()
    assert parent

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
