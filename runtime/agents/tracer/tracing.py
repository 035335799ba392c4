"""Following containers with ptrace, which needs nothing of the programs that it follows."""

import errno
import os
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runtime.agents.tracer import ptrace
from runtime.agents.tracer.connections import RECEIVING, SENDING, Connection, Connections, request_bytes
from runtime.agents.tracer.predicting import will_fail
from runtime.agents.tracer.restarting import Restart
from runtime.agents.tracer.scopes import Change, OneContainer, Owner, Scope
from runtime.agents.tracer.syscalls import Attempt, attempt_of
from runtime.agents.tracer.traps import Trap, Traps

_SYSCALL_STOP, _EXECUTED, _ALL_CHILDREN = signal.SIGTRAP | 0x80, 4, 0x40000000
_AWAITED = (signal.SIGCHLD, signal.SIGTERM)
KILLS = ("kill", "restart")
Event = dict[str, Any]
Report = Callable[[Event], object]


class Tracer:
    def __init__(self, scope: Scope, traps: list[Trap], connections: Connections | None, report: Report) -> None:
        self.scope, self.traps, self.connections, self._send = scope, Traps(traps), connections, report
        self._restart: Restart | None = None
        self._receiving: dict[int, int] = {}
        """The descriptor from which each thread is reading."""
        self._refused: set[str] = set()
        self._deafened: list[Connection] = []
        self._owners: dict[int, Owner | None] = {}
        self._under_way: dict[int, Change] = {}
        self._failing: dict[int, Trap] = {}
        self._searching: dict[int, Trap] = {}
        """Threads whose program was made not to start. They may try the next directory of PATH at once."""
        self._exiting: dict[int, Change] = {}
        self._held: int | None = None

    def attach(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        tried: set[int] = set()
        while fresh := _threads_of(self.scope.processes()) - tried:
            for thread in fresh:
                if ptrace.seize(thread):
                    self._owners[thread] = self.scope.owner_of(thread)
                if self._owners.get(thread):
                    ptrace.interrupt(thread)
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
                    break
        for connection in self._deafened:
            connection.heal()

    def _handle(self, thread: int, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._owners.pop(thread, None)
            self._searching.pop(thread, None)
            if thread == self._held:
                self._held = None
            return
        stop, event = os.WSTOPSIG(status), status >> 16
        if self._restart:
            self._restart.handle(thread, is_at_call=stop == _SYSCALL_STOP, has_executed=event == _EXECUTED)
            return
        if thread not in self._owners:
            self._owners[thread] = self._inherited_owner(thread)
        if event == _EXECUTED and not self._owners[thread]:
            self._owners[thread] = started = self.scope.owner_of(thread)
            if started and self.scope.is_foreign(started):
                del self._owners[thread]
                ptrace.detach(thread)
                return
        owner = self._owners[thread]
        if owner and stop == _SYSCALL_STOP and not self._may_go_on(thread, owner):
            return
        # A real signal is passed on; the stops that tracing itself causes are not.
        passed_on = 0 if event or stop == _SYSCALL_STOP else stop
        ptrace.resume(thread, passed_on, to_next_call=bool(owner))

    def _inherited_owner(self, thread: int) -> Owner | None:
        if isinstance(self.scope, OneContainer):
            return self.scope.owner_of(thread)
        with suppress(OSError):
            elders = re.findall(r"(?:Tgid|PPid):\s*(\d+)", Path(f"/proc/{thread}/status").read_text())
            return next((owner for elder in elders if (owner := self._owners.get(int(elder)))), None)
        return None

    def _may_go_on(self, thread: int, owner: Owner) -> bool:
        if not (call := ptrace.call_of(thread)):
            return True
        stage, number_or_result, *arguments = call
        if stage == ptrace.ENTRY and (started := self._exiting.pop(thread, None)):
            if ptrace.exit_instead(thread):
                self._report(owner, started, fired=True)
            return True
        if stage == ptrace.ENTRY and self.connections and number_or_result in RECEIVING:
            self._receiving[thread] = arguments[0]
            return True
        is_sending = stage == ptrace.ENTRY and number_or_result in SENDING
        if is_sending and self.connections and (connection := self.connections.at(thread, arguments[0])):
            self._sending(thread, owner, connection, request_bytes(thread, number_or_result, arguments))
            return True
        if stage == ptrace.EXIT and (descriptor := self._receiving.pop(thread, None)) is not None:
            return number_or_result <= 0 or self._received(thread, owner, descriptor)
        if stage == ptrace.ENTRY:
            searching = self._searching.pop(thread, None)
            attempt = attempt_of(thread, number_or_result, arguments)
            return not attempt or self._entering(owner, attempt, searching if attempt.verb == "run" else None)
        if stage == ptrace.EXIT and (change := self._under_way.pop(thread, None)):
            return self._leaving(thread, owner, change, number_or_result)
        return True

    def _sending(self, thread: int, owner: Owner, connection: Connection, size: int) -> None:
        change = Change("request", connection.subject)
        if size and connection.sent is None:
            connection.sent = 0
            connection.trap = self.traps.due(owner, change, ("refuse", "hang", "cut", *KILLS))
            self.traps.count(owner, change)
        if connection.sent is None:
            return
        connection.sent += size
        if connection.trap and connection.trap.action in ("refuse", "hang"):
            trap, connection.trap = connection.trap, None
            self.traps.spend(trap)
            if trap.action == "hang":
                connection.deafen()
                self._deafened.append(connection)
                self._report(owner, change, fired=True)
                return
            self._refused.add(connection.subject)
        if connection.subject in self._refused:
            connection.sent = None
            connection.shut_down()
            self._fail(thread, change, errno.ECONNRESET)

    def _received(self, thread: int, owner: Owner, descriptor: int) -> bool:
        assert self.connections
        connection = self.connections.at(thread, descriptor) if self.connections.awaits_a_reply() else None
        if not connection or connection.sent is None:
            return True
        change, trap = Change("request", connection.subject, size=connection.sent), connection.trap
        connection.sent = connection.trap = None
        if not (trap and self.traps.is_armed(trap)):
            self._report(owner, change, fired=False)
        elif trap.action in KILLS:
            self._fire(trap, thread, owner, change)
            return False
        elif ptrace.give_error(thread, errno.ECONNRESET):
            self.traps.spend(trap)
            connection.shut_down()
            self._report(owner, change, fired=True)
        return True

    def _fail(self, thread: int, change: Change, number: int) -> None:
        if ptrace.skip_call(thread):
            self._under_way[thread], self._failing[thread] = change, Trap("fail", change.verb, errno=number)

    def _entering(self, owner: Owner, attempt: Attempt, searching: Trap | None) -> bool:
        thread = attempt.thread
        is_read = attempt.verb == "stat" and not self.traps.awaits("stat")
        if is_read or not (change := self.scope.change_by(attempt)):
            return True
        self._under_way[thread] = change
        if attempt.verb == "connect" and change.subject in self._refused:
            self._fail(thread, change, errno.ECONNREFUSED)
            return True
        if searching and ptrace.skip_call(thread):
            self._failing[thread] = searching
            return True
        trap = self.traps.due(owner, change, ("fail", "stall-before"))
        if not trap or will_fail(attempt):
            return True
        if trap.action == "stall-before":
            self._fire(trap, thread, owner, change)
            return False
        if ptrace.skip_call(thread):
            self.traps.spend(trap)
            self._failing[thread] = trap
        return True

    def _leaving(self, thread: int, owner: Owner, change: Change, result: int) -> bool:
        if failing := self._failing.pop(thread, None):
            # The fault counts only once the call has been skipped, and the program is given the error.
            if result < 0 and ptrace.give_error(thread, failing.errno):
                self._report(owner, change, fired=True)
            if change.verb == "run":
                self._searching[thread] = failing
            return True
        if result < 0:
            return True
        trap = self.traps.due(owner, change, (*KILLS, "stall-after", "kill-program", "fail-program"))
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
        if trap.action == "restart":
            self._restart = Restart(self.scope.processes())
            ptrace.resume(thread, 0, to_next_call=True)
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
        self._send({**event, "fired": fired, "held_pod": held.pod if held else None})


def _threads_of(processes: list[int]) -> set[int]:
    found: set[int] = set()
    for process in processes:
        with suppress(OSError):
            found.update(map(int, os.listdir(f"/proc/{process}/task")))
    return found
