"""Beginning and ending traces."""

import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from runtime.agents.tracer.connections import Connections
from runtime.agents.tracer.scopes import NewContainers, OneContainer
from runtime.agents.tracer.tracing import Event, Tracer
from runtime.agents.tracer.traps import Trap

# Starting Python would take longer than most traces last.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__])


class Trace:
    """It runs in a process of its own: when that ends, the kernel lets go of all that it held."""

    def __init__(self, order: dict[str, Any]) -> None:
        self._receiving, sending = _forks.Pipe(duplex=False)
        self._process, self.events = _forks.Process(target=_follow, args=[order, sending]), list[Event]()
        with sending:
            self._process.start()
        self.has_attached = False
        with suppress(EOFError):
            self.has_attached = self._receiving.recv()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def end(self) -> list[Event]:
        self._process.terminate()
        self._process.join()
        self._reader.join()
        return self.events

    def _read(self) -> None:
        with self._receiving, suppress(EOFError):
            while True:
                self.events.append(self._receiving.recv())


def _follow(order: dict[str, Any], parent: Connection) -> None:
    if "roots" in order:
        # The node's links then lead where they do on the node.
        os.chroot("/proc/1/root")
    covered = NewContainers(order["roots"], order.get("pods")) if "roots" in order else OneContainer(order["pid"])
    backend = Connections(order["backend"]) if order.get("backend") is not None else None
    tracer = Tracer(covered, [Trap(**each) for each in order["traps"]], backend, parent.send)
    tracer.attach()
    parent.send(True)
    try:
        tracer.follow()
    except Exception as error:
        # Silence would be taken for a program that did nothing.
        parent.send({"crash": repr(error)})
        raise


class Traces:
    """One for each container, by its first process; and under 0, one for the containers that are yet to start."""

    def __init__(self) -> None:
        self._traces: dict[int, Trace] = {}

    def arm(self, pid: int, **order: Any) -> bool:
        self.disarm(pid)
        self._traces[pid] = Trace({"pid": pid, **order})
        return self._traces[pid].has_attached

    def events(self, pid: int = 0) -> list[Event]:
        return list(trace.events) if (trace := self._traces.get(pid)) else []

    def disarm(self, pid: int) -> list[Event]:
        return trace.end() if (trace := self._traces.pop(pid, None)) else []

    def disarm_all(self) -> bool:
        armed = list(self._traces)
        for pid in armed:
            self.disarm(pid)
        return bool(armed)
