"""Ending a container's processes, and having the first of them run its program anew, with no kubelet involved.

Memory, threads, children and locks go as in a crash. The container's own files and mounts stay.
"""

import os
import re
import signal
import struct
from contextlib import suppress
from pathlib import Path

from runtime.agents.tracer import ptrace

WORD = 8


class Restart:
    """Making one kills every process but the first, whose next system call becomes an execve."""

    def __init__(self, processes: list[int]) -> None:
        self._first, *others = processes
        self._chosen: int | None = None
        for other in others:
            with suppress(ProcessLookupError):
                os.kill(other, signal.SIGKILL)
        ptrace.interrupt(self._first)

    def handle(self, thread: int, *, is_at_call: bool, has_executed: bool) -> None:
        """Deal with a thread's stop. No thread gets another system call through."""
        stage = (ptrace.call_of(thread) or [None])[0] if is_at_call else None
        if has_executed and self._chosen:
            ptrace.detach(thread)
        elif thread == self._chosen and stage == ptrace.EXIT:
            self._give_up()
        elif stage != ptrace.ENTRY:
            ptrace.resume(thread, 0, to_next_call=True)
        elif not self._chosen and os.path.exists(f"/proc/{self._first}/task/{thread}"):
            self._chosen = thread
            try:
                ptrace.execute_instead(thread, *self._write_arguments())
            except OSError:
                self._give_up()
            ptrace.resume(thread, 0, to_next_call=True)

    def _give_up(self) -> None:
        """The kubelet then restarts the container."""
        with suppress(ProcessLookupError):
            os.kill(self._first, signal.SIGKILL)

    def _write_arguments(self) -> tuple[int, int, int]:
        """Put those of execve at the far end of the process's stack, and return their addresses."""
        process = Path(f"/proc/{self._first}")
        argv, variables = ((process / name).read_bytes().split(b"\0")[:-1] for name in ("cmdline", "environ"))
        if not (stack := re.search(r"(?m)^([0-9a-f]+)-.*\[stack\]$", (process / "maps").read_text())):
            raise OSError("it has no stack")
        start, texts = int(stack[1], 16), [os.fsencode(os.readlink(process / "exe")), *argv, *variables]
        addresses = [start + (len(texts) + 1) * WORD]
        for text in texts[:-1]:
            addresses.append(addresses[-1] + len(text) + 1)
        pointers = [*addresses[1 : len(argv) + 1], 0, *addresses[len(argv) + 1 :], 0]
        with open(process / "mem", "wb", buffering=0) as memory:
            os.pwrite(memory.fileno(), struct.pack(f"{len(pointers)}Q", *pointers) + b"\0".join([*texts, b""]), start)
        return addresses[0], start, start + (len(argv) + 1) * WORD
