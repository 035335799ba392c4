"""Following a container with ptrace, which needs nothing of the program that it follows.

Run as a module, it prints a line once it has attached, and then a line of JSON for each change.
"""

import ctypes
import json
import os
import platform
import signal
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from runtime.agents.tracer.syscalls import change_made_by

_POKE_USER, _SYSCALL, _SET_REGISTERS, _SEIZE, _INTERRUPT, _SYSCALL_INFO = 6, 24, 0x4205, 0x4206, 0x4207, 0x420E
_ENTRY, _EXIT = 1, 2
# Mark system-call stops, and follow every new thread and child: many drivers run the mount program.
_OPTIONS, _ALL_CHILDREN = 0x1 | 0x2 | 0x4 | 0x8 | 0x10, 0x40000000
# Where a call's number and its result are: on x86-64 an offset among the registers, on arm64 a set of them.
_NUMBER, _RESULT = (120, 80) if platform.machine() == "x86_64" else (0x404, 1)
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


@dataclass
class Trap:
    """At the nth change that fits: kill the container after it, fail it, or stop its thread before or after it."""

    action: Literal["kill", "fail", "stall-before", "stall-after"]
    verb: str
    subject: str = "*"
    nth: int = 1
    errno: int = 0

    def is_next(self, verb: str, subject: str) -> bool:
        return self.nth == 1 and self.fits(verb, subject)

    def fits(self, verb: str, subject: str) -> bool:
        return verb == self.verb and (fnmatchcase(subject, self.subject) or fnmatchcase(subject, f"*/{self.subject}"))


class Tracer:
    def __init__(self, first: int, trap: Trap | None) -> None:
        self.first, self.trap = first, trap
        self._under_way: dict[int, tuple[str, str]] = {}
        self._failing: dict[int, int] = {}
        self._info = ctypes.create_string_buffer(88)

    def attach(self) -> None:
        traced: set[int] = set()
        while fresh := {int(t.name) for pid in self.processes() for t in Path(f"/proc/{pid}/task").glob("*")} - traced:
            for thread in fresh:
                if _libc.ptrace(_SEIZE, thread, None, _OPTIONS) and thread == self.first:
                    raise OSError("ptrace is refused")
                _libc.ptrace(_INTERRUPT, thread, None, None)
            traced |= fresh

    def follow(self) -> None:
        """Until the container ends."""
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, _ALL_CHILDREN)
                if not os.WIFSTOPPED(status):
                    continue
                stop = os.WSTOPSIG(status)
                if stop != signal.SIGTRAP | 0x80 or self._may_go_on(thread):
                    # A real signal is passed on; the stops that tracing itself causes are not.
                    _libc.ptrace(_SYSCALL, thread, None, 0 if status >> 16 or stop & 0x80 else stop)

    def _may_go_on(self, thread: int) -> bool:
        if _libc.ptrace(_SYSCALL_INFO, thread, len(self._info), self._info) <= 0:
            return True
        stage, number_or_result, *arguments = struct.unpack_from("B23xq6Q", self._info)
        if stage == _ENTRY and (change := change_made_by(thread, number_or_result, arguments)):
            self._under_way[thread] = change
            return self._entering(thread, *change)
        if stage == _EXIT and thread in self._under_way:
            return self._leaving(thread, *self._under_way.pop(thread), number_or_result)
        return True

    def _entering(self, thread: int, verb: str, subject: str) -> bool:
        trap = self.trap
        if not (trap and trap.action in ("fail", "stall-before") and trap.is_next(verb, subject)):
            return True
        self.trap = None
        _tell(verb, subject, fired=True)
        if trap.action == "fail":
            self._failing[thread] = trap.errno
            _set_register(thread, _NUMBER, -1)
        return trap.action == "fail"

    def _leaving(self, thread: int, verb: str, subject: str, result: int) -> bool:
        if thread in self._failing:
            _set_register(thread, _RESULT, -self._failing.pop(thread))
            return True
        if result < 0:
            return True
        trap = self.trap
        fired = bool(trap and trap.is_next(verb, subject))
        _tell(verb, subject, fired=fired)
        if trap and not fired:
            trap.nth -= trap.fits(verb, subject)
        elif trap:
            self.trap = None
            if trap.action == "kill":
                self._kill()
        return not fired

    def _kill(self) -> None:
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def processes(self) -> list[int]:
        """The container's are those that share its first one's mount namespace."""
        namespace, found = os.readlink(f"/proc/{self.first}/ns/mnt"), [self.first]
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/mnt") == namespace and int(process.name) != self.first:
                    found.append(int(process.name))
        return found


def _set_register(thread: int, which: int, value: int) -> None:
    if platform.machine() == "x86_64":
        _libc.ptrace(_POKE_USER, thread, which, ctypes.c_void_p(value))
        return
    register = ctypes.c_int(value) if which == _NUMBER else ctypes.c_long(value)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(register), ctypes.sizeof(register))
    _libc.ptrace(_SET_REGISTERS, thread, which, vector)


def _tell(verb: str, subject: str, *, fired: bool) -> None:
    print(json.dumps({"time": time.time(), "verb": verb, "subject": subject, "fired": fired}), flush=True)


if __name__ == "__main__":
    asked = json.loads(sys.argv[2])
    tracer = Tracer(int(sys.argv[1]), asked and Trap(**asked))
    tracer.attach()
    print("attached", flush=True)
    tracer.follow()
