"""Both ends of the Unix socket by which the host starts and stops programs in a namespace."""

import json
import os
import signal
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

MOST_RESTARTS, RESTART_SECONDS = 3, 1
RESTARTS = "restarts.jsonl"
"""The file, beside the programs' logs, that lists their restarts."""


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A socket's path holds about 100 bytes; the directory's descriptor stands in for a longer one."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def bind(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    path.unlink(missing_ok=True)
    with _short(path) as address:
        listener.bind(address)
    return listener


@contextmanager
def connected(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as connection, _short(path) as address:
        connection.settimeout(120)
        connection.connect(address)
        yield connection


def call(path: Path, operation: str, **arguments: Any) -> Any:
    with connected(path) as connection:
        connection.sendall(json.dumps([operation, arguments]).encode() + b"\n")
        line = connection.makefile("rb").readline()
    error, result = json.loads(line) if line else ("its first process ended", None)
    if error:
        raise OSError(error)
    return result


def listener_pid(path: Path) -> int:
    """Return the listening process's id, as the caller's PID namespace knows it."""
    with connected(path) as connection:
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


@dataclass
class _Program:
    argv: list[str]
    log: str
    env: dict[str, str]
    restarts: int = 0


class Programs:
    """The programs that a first process runs. One that has used up its restarts stays dead, so the host can tell."""

    def __init__(self, most_restarts: int = 0) -> None:
        self._most_restarts = most_restarts
        self._wanted: dict[str, _Program] = {}
        self._running: dict[int, str] = {}
        self._died: dict[str, int] = {}
        self._changed = threading.Condition()

    def start(self, name: str, argv: list[str], log: str, env: dict[str, str]) -> None:
        with self._changed:
            if name not in self._running.values():
                self._spawn(name, _Program(argv, log, env))

    def stop(self, name: str, number: int = signal.SIGKILL) -> None:
        with self._changed:
            self._wanted.pop(name, None)
            for pid in [pid for pid, running in self._running.items() if running == name]:
                os.kill(pid, number)
            self._changed.wait_for(lambda: name not in self._running.values())
            self._died.pop(name, None)

    def disown(self) -> None:
        """Their ends are expected from here on, and none counts as a death."""
        with self._changed:
            self._wanted.clear()
            self._running.clear()
            self._changed.notify_all()

    def died(self) -> dict[str, int]:
        with self._changed:
            return dict(self._died)

    def serve(self, listener: socket.socket) -> NoReturn:
        listener.listen(64)
        threading.Thread(target=self._reap, daemon=True).start()
        while True:
            threading.Thread(target=self._answer, args=[listener.accept()[0]], daemon=True).start()

    def _reap(self) -> None:
        while True:
            try:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            except ChildProcessError:
                with self._changed:
                    self._changed.wait(1)
                continue
            with self._changed:
                try:
                    pid, status = os.waitpid(-1, os.WNOHANG)
                except ChildProcessError:  # A failed spawn reaps its own child.
                    continue
                if pid in self._running:
                    self._ended(self._running.pop(pid), os.waitstatus_to_exitcode(status))
                    self._changed.notify_all()

    def _spawn(self, name: str, program: _Program) -> None:
        output = [
            (os.POSIX_SPAWN_OPEN, 1, program.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ]
        pid = os.posix_spawn(program.argv[0], program.argv, program.env, file_actions=output, setsid=True)
        self._running[pid], self._wanted[name] = name, program
        self._died.pop(name, None)
        self._changed.notify_all()

    def _ended(self, name: str, status: int) -> None:
        program = self._wanted.get(name)
        if program and program.restarts < self._most_restarts:
            threading.Timer(RESTART_SECONDS, self._restart, [name, program, status]).start()
        else:
            self._died[name] = status

    def _restart(self, name: str, program: _Program, status: int) -> None:
        with self._changed:
            # The host may have stopped or started it meanwhile.
            if self._wanted.get(name) is not program:
                return
            program.restarts += 1
            try:
                with Path(program.log).with_name(RESTARTS).open("a") as file:
                    print(json.dumps([time.time(), name, status, program.restarts]), file=file)
                self._spawn(name, program)
            except OSError:
                self._died[name] = status

    def _answer(self, connection: socket.socket) -> None:
        with connection:
            if not (line := connection.makefile("rb").readline()):
                return
            operation, arguments = json.loads(line)
            try:
                reply = [None, getattr(self, operation)(**arguments)]
            except OSError as error:
                reply = [str(error), None]
            connection.sendall(json.dumps(reply).encode() + b"\n")
