"""Following containers with ptrace, which needs nothing of the programs that it follows.

Run as a module, it prints a line once it has attached, and then a line of JSON for each change.
"""

import ctypes
import json
import os
import platform
import re
import signal
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

from runtime.agents.tracer.predicting import will_fail
from runtime.agents.tracer.scopes import Change, NewContainers, OneContainer, Owner, Scope
from runtime.agents.tracer.syscalls import Attempt, attempt_of
from runtime.agents.tracer.traps import Trap, Traps

_POKE_USER, _CONTINUE, _SYSCALL = 6, 7, 24
_SET_REGISTERS, _SEIZE, _INTERRUPT, _SYSCALL_INFO = 0x4205, 0x4206, 0x4207, 0x420E
_SYSCALL_STOP, _EXECUTED = signal.SIGTRAP | 0x80, 4
_AWAITED = (signal.SIGCHLD, signal.SIGTERM)
_ENTRY, _EXIT = 1, 2
# Mark system-call stops, and follow every new thread and child: many drivers run the mount program.
_OPTIONS, _ALL_CHILDREN = 0x1 | 0x2 | 0x4 | 0x8 | 0x10, 0x40000000
# Where a call's number and its result are: on x86-64 an offset among the registers, on arm64 a set of them.
_NUMBER, _RESULT = (120, 80) if platform.machine() == "x86_64" else (0x404, 1)
_FIRST_ARGUMENT, _EXIT_GROUP = (112, 231) if platform.machine() == "x86_64" else (1, 94)
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


class Tracer:
    def __init__(self, scope: Scope, traps: list[Trap]) -> None:
        self.scope, self.traps = scope, Traps(traps)
        self._owners: dict[int, Owner | None] = {}
        self._under_way: dict[int, Change] = {}
        self._failing: dict[int, Trap] = {}
        self._searching: dict[int, Trap] = {}
        """Threads whose program was made not to start. They may try the next directory of PATH at once."""
        self._exiting: dict[int, Change] = {}
        self._held: int | None = None
        self._info = ctypes.create_string_buffer(88)

    def attach(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        tried: set[int] = set()
        while fresh := _threads_of(self.scope.processes()) - tried:
            for thread in fresh:
                if not _libc.ptrace(_SEIZE, thread, None, _OPTIONS):
                    self._owners[thread] = self.scope.owner_of(thread)
                if self._owners.get(thread):
                    _libc.ptrace(_INTERRUPT, thread, None, None)
            tried |= fresh
        if self.scope.processes()[0] not in self._owners:
            raise OSError("ptrace is refused")

    def follow(self) -> None:
        """Go on until nothing is left to trace, or until SIGTERM.

        That is taken only between stops, since a signal on its way to a traced process must not get lost.
        """
        with suppress(ChildProcessError):
            while signal.SIGTERM not in signal.sigpending():
                thread, status = os.waitpid(-1, _ALL_CHILDREN | os.WNOHANG)
                if thread:
                    self._handle(thread, status)
                elif signal.sigwait(_AWAITED) == signal.SIGTERM:
                    return

    def _handle(self, thread: int, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._owners.pop(thread, None)
            self._searching.pop(thread, None)
            if thread == self._held:
                self._held = None
            return
        stop, event = os.WSTOPSIG(status), status >> 16
        if thread not in self._owners:
            self._owners[thread] = self._inherited_owner(thread)
        if event == _EXECUTED and not self._owners[thread]:
            self._owners[thread] = self.scope.owner_of(thread)
        owner = self._owners[thread]
        if owner and stop == _SYSCALL_STOP and not self._may_go_on(thread, owner):
            return
        # A real signal is passed on; the stops that tracing itself causes are not.
        passed_on = 0 if event or stop == _SYSCALL_STOP else stop
        _libc.ptrace(_SYSCALL if owner else _CONTINUE, thread, None, passed_on)

    def _inherited_owner(self, thread: int) -> Owner | None:
        if isinstance(self.scope, OneContainer):
            return self.scope.owner_of(thread)
        with suppress(OSError):
            elders = re.findall(r"(?:Tgid|PPid):\s*(\d+)", Path(f"/proc/{thread}/status").read_text())
            return next((owner for elder in elders if (owner := self._owners.get(int(elder)))), None)
        return None

    def _may_go_on(self, thread: int, owner: Owner) -> bool:
        if _libc.ptrace(_SYSCALL_INFO, thread, len(self._info), self._info) <= 0:
            return True
        stage, number_or_result, *arguments = struct.unpack_from("B23xq6Q", self._info)
        if stage == _ENTRY and (started := self._exiting.pop(thread, None)):
            if _set_register(thread, _FIRST_ARGUMENT, 1) and _set_register(thread, _NUMBER, _EXIT_GROUP):
                self._report(owner, started, fired=True)
            return True
        if stage == _ENTRY:
            searching = self._searching.pop(thread, None)
            attempt = attempt_of(thread, number_or_result, arguments)
            return not attempt or self._entering(owner, attempt, searching if attempt.verb == "run" else None)
        if stage == _EXIT and (change := self._under_way.pop(thread, None)):
            return self._leaving(thread, owner, change, number_or_result)
        return True

    def _entering(self, owner: Owner, attempt: Attempt, searching: Trap | None) -> bool:
        thread = attempt.thread
        is_read = attempt.verb == "stat" and not self.traps.awaits("stat")
        if is_read or not (change := self.scope.change_by(attempt)):
            return True
        self._under_way[thread] = change
        if searching and _set_register(thread, _NUMBER, -1):
            self._failing[thread] = searching
            return True
        trap = self.traps.due(owner, change, ("fail", "stall-before"))
        if not trap or will_fail(attempt):
            return True
        if trap.action == "stall-before":
            self._fire(trap, thread, owner, change)
            return False
        if _set_register(thread, _NUMBER, -1):
            self.traps.spend(trap)
            self._failing[thread] = trap
        return True

    def _leaving(self, thread: int, owner: Owner, change: Change, result: int) -> bool:
        if failing := self._failing.pop(thread, None):
            # The fault counts only once the call has been skipped, and the program is given the error.
            if result < 0 and _set_register(thread, _RESULT, -failing.errno):
                self._report(owner, change, fired=True)
            if change.verb == "run":
                self._searching[thread] = failing
            return True
        if result < 0:
            return True
        trap = self.traps.due(owner, change, ("kill", "stall-after", "kill-program", "fail-program"))
        self.traps.count(owner, change)
        if trap and trap.action == "fail-program":
            # Its first system call becomes its exit.
            self.traps.spend(trap)
            self._exiting[thread] = change
            return True
        if trap:
            self._fire(trap, thread, owner, change)
        else:
            self._report(owner, change, fired=False)
        return trap is None

    def _fire(self, trap: Trap, thread: int, owner: Owner, change: Change) -> None:
        self.traps.spend(trap)
        self._report(owner, change, fired=True)
        if trap.action.startswith("stall"):
            self._held = thread
            return
        if trap.action == "kill-program":
            doomed = [thread]
        elif isinstance(self.scope, OneContainer):
            doomed = self.scope.processes()
        else:
            doomed = [each for each, its in self._owners.items() if its == owner]
        for each in doomed:
            with suppress(ProcessLookupError):
                os.kill(each, signal.SIGKILL)

    def _report(self, owner: Owner, change: Change, *, fired: bool) -> None:
        held = self._owners.get(self._held) if self._held else None
        event = {"time": time.time(), **owner._asdict(), **change._asdict()}
        print(json.dumps({**event, "fired": fired, "held_pod": held.pod if held else None}), flush=True)


def _threads_of(processes: list[int]) -> set[int]:
    found: set[int] = set()
    for process in processes:
        with suppress(OSError):
            found.update(map(int, os.listdir(f"/proc/{process}/task")))
    return found


def _set_register(thread: int, which: int, value: int) -> bool:
    if platform.machine() == "x86_64":
        return not _libc.ptrace(_POKE_USER, thread, which, ctypes.c_void_p(value))
    register = ctypes.c_int(value) if which == _NUMBER else ctypes.c_long(value)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(register), ctypes.sizeof(register))
    return not _libc.ptrace(_SET_REGISTERS, thread, which, vector)


if __name__ == "__main__":
    order = json.loads(sys.argv[1])
    if "roots" in order:
        # The node's links then lead where they do on the node.
        os.chroot("/proc/1/root")
    covered = NewContainers(order["roots"]) if "roots" in order else OneContainer(order["pid"])
    tracer = Tracer(covered, [Trap(**each) for each in order["traps"]])
    tracer.attach()
    print("attached", flush=True)
    tracer.follow()
