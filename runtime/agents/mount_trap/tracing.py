"""Following a container's system calls with ptrace, which needs nothing of the program that it follows."""

import ctypes
import os
import platform
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_SYSCALL, _SEIZE, _INTERRUPT, _SYSCALL_INFO, _ENTRY, _EXIT = 24, 0x4206, 0x4207, 0x420E, 1, 2
# Mark system-call stops, and follow every new thread and child: many drivers run the mount program.
_OPTIONS, _ALL_CHILDREN = 0x1 | 0x2 | 0x4 | 0x8 | 0x10, 0x40000000
_MOUNT, _MOVE_MOUNT = {"x86_64": 165, "aarch64": 40}[platform.machine()], 429
# A remount or a change of propagation makes no new mount.
_NO_NEW_MOUNT = 32 | 0x1E0000
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


def processes(first: int) -> list[int]:
    namespace, found = os.readlink(f"/proc/{first}/ns/mnt"), [first]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [int(process.name)] * (os.readlink(process / "ns/mnt") == namespace and process.name != str(first))
    return found


def kill_after_mount(first: int, nth: int, armed: Callable[[], object]) -> bool:
    """True once it has killed; False if the container ended by itself."""
    traced: set[int] = set()
    while (
        fresh := {int(task.name) for pid in processes(first) for task in Path(f"/proc/{pid}/task").glob("*")} - traced
    ):
        for thread in fresh:
            if _libc.ptrace(_SEIZE, thread, None, _OPTIONS) and thread == first:
                raise OSError("ptrace is refused")
            _libc.ptrace(_INTERRUPT, thread, None, None)
        traced |= fresh
    armed()
    info, mounting = ctypes.create_string_buffer(88), set()
    while True:
        try:
            thread, status = os.waitpid(-1, _ALL_CHILDREN)
        except ChildProcessError:
            return False
        if not os.WIFSTOPPED(status):
            continue
        stop = os.WSTOPSIG(status)
        if stop == signal.SIGTRAP | 0x80 and _libc.ptrace(_SYSCALL_INFO, thread, len(info), info) > 0:
            stage, number_or_result, flags = struct.unpack_from("B23xq24xQ", info)
            if stage == _ENTRY and (
                number_or_result == _MOVE_MOUNT or (number_or_result == _MOUNT and not flags & _NO_NEW_MOUNT)
            ):
                mounting.add(thread)
            elif stage == _EXIT and thread in mounting:
                mounting.remove(thread)
                nth -= number_or_result == 0
                if not nth:
                    for pid in processes(first):
                        with suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)
                    return True
        # A real signal is passed on; the stops that tracing itself causes are not.
        _libc.ptrace(_SYSCALL, thread, None, 0 if status >> 16 or stop & 0x80 else stop)
