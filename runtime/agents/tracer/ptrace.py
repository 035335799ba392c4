"""The ptrace requests that the tracer makes."""

import ctypes
import platform
import struct
from typing import Any

_POKE_USER, _CONTINUE, _DETACH, _SYSCALL = 6, 7, 17, 24
_SET_REGISTERS, _SEIZE, _INTERRUPT, _SET_SIGNAL_MASK, _SYSCALL_INFO = 0x4205, 0x4206, 0x4207, 0x420B, 0x420E
ENTRY, EXIT = 1, 2
# Mark system-call stops, and follow every new thread and child: many drivers run the mount program.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10
# Where a call's number and its result are: on x86-64 an offset among the registers, on arm64 a set of them.
_NUMBER, _RESULT = (120, 80) if platform.machine() == "x86_64" else (0x404, 1)
_EXIT_GROUP, _EXECUTE = (231, 59) if platform.machine() == "x86_64" else (94, 221)
_X86_ARGUMENTS, _ARM_ARGUMENTS = (112, 104, 96), 1
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
_info = ctypes.create_string_buffer(88)


def seize(thread: int) -> bool:
    return not _libc.ptrace(_SEIZE, thread, None, _OPTIONS)


def interrupt(thread: int) -> None:
    _libc.ptrace(_INTERRUPT, thread, None, None)


def detach(thread: int) -> None:
    _libc.ptrace(_DETACH, thread, None, None)


def resume(thread: int, signal: int, *, to_next_call: bool) -> None:
    _libc.ptrace(_SYSCALL if to_next_call else _CONTINUE, thread, None, signal)


def call_of(thread: int) -> tuple[int, ...] | None:
    """Return ENTRY, the call's number and its arguments; or EXIT and its result."""
    if _libc.ptrace(_SYSCALL_INFO, thread, len(_info), _info) <= 0:
        return None
    return struct.unpack_from("B23xq6Q", _info)


def skip_call(thread: int) -> bool:
    return _set_register(thread, _NUMBER, -1)


def give_error(thread: int, number: int) -> bool:
    return _set_register(thread, _RESULT, -number)


def exit_instead(thread: int) -> bool:
    """Turn the call that it is entering into an exit with status 1."""
    return _replace_call(thread, _EXIT_GROUP, 1)


def execute_instead(thread: int, program: int, argv: int, variables: int) -> None:
    """Turn the call that it is entering into an execve, whose program begins with no signal blocked."""
    _libc.ptrace(_SET_SIGNAL_MASK, thread, 8, ctypes.create_string_buffer(8))
    if not _replace_call(thread, _EXECUTE, program, argv, variables):
        raise OSError("its registers cannot be set")


def _replace_call(thread: int, number: int, *arguments: int) -> bool:
    if platform.machine() == "x86_64":
        is_set = all(_set_register(thread, *pair) for pair in zip(_X86_ARGUMENTS, arguments, strict=False))
    else:
        is_set = _set_registers(thread, _ARM_ARGUMENTS, (ctypes.c_long * len(arguments))(*arguments))
    return is_set and _set_register(thread, _NUMBER, number)


def _set_register(thread: int, which: int, value: int) -> bool:
    if platform.machine() == "x86_64":
        return not _libc.ptrace(_POKE_USER, thread, which, ctypes.c_void_p(value))
    return _set_registers(thread, which, ctypes.c_int(value) if which == _NUMBER else ctypes.c_long(value))


def _set_registers(thread: int, which: int, values: Any) -> bool:
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(values), ctypes.sizeof(values))
    return not _libc.ptrace(_SET_REGISTERS, thread, which, vector)
