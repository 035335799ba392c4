"""Following every container from its first instruction, by tracing the runtime that starts it.

The runtime's own processes are only followed through their forks; system calls are stopped at in containers alone.
Run as a module, it prints a line once it has attached, and then a line of JSON for each write.
"""

import ctypes
import json
import os
import re
import signal
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from runtime.agents.host_writes.places import Change, change_on_node

_CONTINUE, _SYSCALL, _SEIZE, _SYSCALL_INFO, _EXECUTED = 7, 24, 0x4206, 0x420E, 4
_ENTRY, _EXIT = 1, 2
# Mark system-call stops, and follow each fork, thread and exec.
_OPTIONS, _ALL_CHILDREN = 0x1 | 0x2 | 0x4 | 0x8 | 0x10, 0x40000000
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
# The kubelet gives each container a file for its termination message, whose path names it.
CONTAINER = re.compile(r"/pods/([0-9a-f-]+)/containers/([^/ ]+)/")
RANDOM = re.compile(r"[0-9a-f]{8,}|\d{4,}")
Writer = tuple[str, str]
"""A pod's uid and a container's name."""


@dataclass
class Order:
    roots: list[str]
    kill_at: list[str] = field(default_factory=list)
    """The container is killed just after each of these points, once."""
    hold_at: list[str] = field(default_factory=list)
    """The first thread to do one of these verbs is held just after it ..."""
    sparing_paths: list[str] = field(default_factory=list)
    sparing_pods: list[str] = field(default_factory=list)
    """... unless its path or its pod is one of these."""

    def holds(self, writer: Writer, change: Change) -> bool:
        spared = writer[0] in self.sparing_pods or any(fnmatchcase(change.path, each) for each in self.sparing_paths)
        return change.verb in self.hold_at and not spared


class Follower:
    def __init__(self, order: Order) -> None:
        self.order = order
        self._writers: dict[int, Writer | None] = {}
        self._under_way: dict[int, Change] = {}
        self._held: int | None = None
        self._info = ctypes.create_string_buffer(88)

    def attach(self) -> None:
        tried: set[int] = set()
        while fresh := _runtime_threads() - tried:
            self._writers |= {thread: None for thread in fresh if not _libc.ptrace(_SEIZE, thread, None, _OPTIONS)}
            tried |= fresh
        if not self._writers:
            raise OSError("no containerd can be traced")

    def follow(self) -> None:
        """Until SIGTERM, which is taken only between stops: a signal on its way to the runtime must not get lost."""
        while signal.sigwait([signal.SIGCHLD, signal.SIGTERM]) != signal.SIGTERM:
            while (stopped := os.waitpid(-1, _ALL_CHILDREN | os.WNOHANG))[0]:
                self._handle(*stopped)
                if signal.SIGTERM in signal.sigpending():
                    return

    def _handle(self, thread: int, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._writers.pop(thread, None)
            self._held = None if thread == self._held else self._held
            return
        stop, event = os.WSTOPSIG(status), status >> 16
        if thread not in self._writers:
            self._writers[thread] = next(filter(None, map(self._writers.get, _elders(thread))), None)
        if event == _EXECUTED:
            self._writers[thread] = self._writers[thread] or _container_of(thread)
        writer = self._writers[thread]
        if not (writer and stop == signal.SIGTRAP | 0x80) or self._may_go_on(thread, writer):
            # A real signal is passed on; the stops that tracing itself causes are not.
            _libc.ptrace(_SYSCALL if writer else _CONTINUE, thread, None, 0 if event or stop & 0x80 else stop)

    def _may_go_on(self, thread: int, writer: Writer) -> bool:
        if _libc.ptrace(_SYSCALL_INFO, thread, len(self._info), self._info) <= 0:
            return True
        stage, number_or_result, *arguments = struct.unpack_from("B23xq6Q", self._info)
        if stage == _ENTRY and (change := change_on_node(thread, number_or_result, arguments, self.order.roots)):
            self._under_way[thread] = change
        elif stage == _EXIT and (change := self._under_way.pop(thread, None)) and number_or_result >= 0:
            return not self._strikes(thread, writer, change)
        return True

    def _strikes(self, thread: int, writer: Writer, change: Change) -> bool:
        order, point = self.order, f"{change.verb} {RANDOM.sub('*', change.path)}"
        beside_held = self._held is not None and (self._writers.get(self._held) or writer)[0] != writer[0]
        kills, holds = point in order.kill_at, order.holds(writer, change)
        if kills:
            order.kill_at.remove(point)
            for other in [other for other, its in self._writers.items() if its == writer]:
                with suppress(ProcessLookupError):
                    os.kill(other, signal.SIGKILL)
        if holds:
            order.hold_at, self._held = [], thread
        told = {"time": time.time(), "pod": writer[0], "container": writer[1], "point": point, **change._asdict()}
        print(json.dumps({**told, "struck": kills or holds, "beside_held": beside_held}), flush=True)
        return kills or holds


def _runtime_threads() -> set[int]:
    found: set[int] = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text().startswith("containerd"):
                found |= set(map(int, os.listdir(process / "task")))
    return found


def _elders(thread: int) -> list[int]:
    with suppress(OSError):
        return list(map(int, re.findall(r"(?:Tgid|PPid):\s*(\d+)", Path(f"/proc/{thread}/status").read_text())))
    return []


def _container_of(thread: int) -> Writer | None:
    with suppress(OSError):
        if found := CONTAINER.search(Path(f"/proc/{thread}/mountinfo").read_text()):
            return found[1], found[2]
    return None


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGTERM])
    follower = Follower(Order(**json.loads(sys.argv[1])))
    # The node's links then lead where they do on the node.
    os.chroot("/proc/1/root")
    follower.attach()
    print("attached", flush=True)
    follower.follow()
