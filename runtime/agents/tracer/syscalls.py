"""Which system calls change something, and what each one changes."""

import os
import platform
import posixpath
import socket
import stat
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Syscall(NamedTuple):
    verb: str
    subject: Literal["path", "descriptor", "address"]
    argument: int
    """Which argument gives the subject."""
    x86_64: int
    aarch64: int | None = None
    flags: int | None = None
    """Which argument holds the flags that say whether it changes anything."""


SYSCALLS = (
    Syscall("mount", "path", 1, 165, 40, flags=3),
    Syscall("mount", "path", 3, 429, 429),
    Syscall("unmount", "path", 0, 166, 39),
    Syscall("mkdir", "path", 0, 83),
    Syscall("mkdir", "path", 1, 258, 34),
    Syscall("mknod", "path", 1, 259, 33),
    Syscall("remove", "path", 0, 84),
    Syscall("remove", "path", 0, 87),
    Syscall("remove", "path", 1, 263, 35),
    Syscall("rename", "path", 1, 82),
    Syscall("rename", "path", 3, 264, 38),
    Syscall("rename", "path", 3, 316, 276),
    Syscall("link", "path", 1, 88),
    Syscall("link", "path", 2, 266, 36),
    Syscall("link", "path", 1, 86),
    Syscall("link", "path", 3, 265, 37),
    Syscall("open", "path", 0, 2, flags=1),
    Syscall("open", "path", 1, 437, 437, flags=2),
    Syscall("open", "path", 1, 257, 56, flags=2),
    Syscall("write", "descriptor", 0, 1, 64),
    Syscall("write", "descriptor", 0, 18, 68),
    Syscall("write", "descriptor", 0, 20, 66),
    Syscall("write", "descriptor", 0, 40, 71),
    Syscall("write", "descriptor", 2, 326, 285),
    Syscall("resize", "path", 0, 76, 45),
    Syscall("resize", "descriptor", 0, 77, 46),
    Syscall("resize", "descriptor", 0, 285, 47),
    Syscall("sync", "descriptor", 0, 74, 82),
    Syscall("sync", "descriptor", 0, 75, 83),
    Syscall("chmod", "path", 0, 90),
    Syscall("chmod", "path", 1, 268, 53),
    Syscall("chmod", "path", 1, 452, 452),
    Syscall("chmod", "descriptor", 0, 91, 52),
    Syscall("chown", "descriptor", 0, 93, 55),
    Syscall("chown", "path", 0, 92),
    Syscall("chown", "path", 1, 260, 54),
    Syscall("ioctl", "descriptor", 0, 16, 29, flags=1),
    # These change nothing, and are followed only for a trap of their own.
    Syscall("stat", "path", 0, 137, 43),
    Syscall("stat", "descriptor", 0, 138, 44),
    Syscall("run", "path", 0, 59, 221),
    Syscall("connect", "address", 1, 42, 203),
)
BY_NUMBER = {getattr(each, platform.machine()): each for each in SYSCALLS}
REMOUNT, BIND, PROPAGATION = 0x20, 0x1000, 0x1E0000
OPENAT2 = 437
# From this number on, each call that takes a path takes a directory's descriptor before it.
FIRST_RELATIVE, WORKING_DIRECTORY = 257, 0xFFFFFF9C
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Of a loop device: set its file, clear it, set its status, set its size, configure it.
CHANGING_IOCTLS = (0x4C00, 0x4C01, 0x4C04, 0x4C07, 0x4C0A)
NOT_STORAGE = ("/dev/null", "/dev/tty", "/dev/pts/", "/dev/std", "/proc/", "/sys/", "/run/mount/", "/memfd:")
PAGE = 4096


class Attempt(NamedTuple):
    """A system call that a thread has begun, and that changes something if it succeeds."""

    thread: int
    syscall: Syscall
    arguments: Sequence[int]
    verb: str
    subject: str
    flags: int

    def path(self) -> str:
        """Return the subject as an absolute path in the thread's own root."""
        return self._absolute(self.subject, self.syscall.argument)

    def source(self) -> str:
        """Return the absolute path that a rename takes away."""
        argument = 1 if self._is_relative() else 0
        return self._absolute(_text(memory(self.thread, self.arguments[argument])), argument)

    def _is_relative(self) -> bool:
        return self.syscall.subject == "path" and self.syscall.x86_64 >= FIRST_RELATIVE

    def _absolute(self, path: str, argument: int) -> str:
        if path.startswith("/"):
            return path
        descriptor = self.arguments[argument - 1] & 0xFFFFFFFF if self._is_relative() else WORKING_DIRECTORY
        link = "cwd" if descriptor == WORKING_DIRECTORY else f"fd/{descriptor}"
        return posixpath.join(os.readlink(f"/proc/{self.thread}/{link}"), path)


def attempt_of(thread: int, number: int, arguments: Sequence[int]) -> Attempt | None:
    """Return None for a call that changes nothing."""
    if not (syscall := BY_NUMBER.get(number)):
        return None
    try:
        flags = _flags(thread, syscall, arguments)
        if not (verb := verb_of(syscall, flags)):
            return None
        subject = _subject(thread, syscall, arguments)
        if verb == "write" and _is_character_device(thread, arguments[syscall.argument], subject):
            return None
    except (OSError, OverflowError):
        return None
    is_file = syscall.subject != "descriptor" or subject.startswith("/")
    if not is_file or subject.startswith(NOT_STORAGE):
        return None
    return Attempt(thread, syscall, arguments, verb, subject, flags)


def verb_of(syscall: Syscall, flags: int) -> str | None:
    if syscall.verb == "open" and not flags & WRITING:
        return None
    if syscall.verb == "ioctl" and flags not in CHANGING_IOCTLS:
        return None
    # The kernel looks for a remount first, then for a bind, and only then for a change of propagation.
    if syscall.verb == "mount" and (flags & REMOUNT or (flags & PROPAGATION and not flags & BIND)):
        return "remount"
    return syscall.verb


def _flags(thread: int, syscall: Syscall, arguments: Sequence[int]) -> int:
    if syscall.flags is None:
        return 0
    if syscall.x86_64 == OPENAT2:
        # Its flags are the first field of a structure.
        return int.from_bytes(memory(thread, arguments[syscall.flags])[:8], "little")
    return arguments[syscall.flags]


def _subject(thread: int, syscall: Syscall, arguments: Sequence[int]) -> str:
    value = arguments[syscall.argument]
    if syscall.subject == "descriptor":
        return os.readlink(f"/proc/{thread}/fd/{value & 0xFFFFFFFF}")
    data = memory(thread, value)
    if syscall.subject == "path":
        return _text(data)
    if int.from_bytes(data[:2], "little") == socket.AF_UNIX:
        return _text(data[2 : arguments[2]])
    return f"port {int.from_bytes(data[2:4], 'big')}"


def _is_character_device(thread: int, descriptor: int, path: str) -> bool:
    # No other file is asked, since its file system may be served by a thread that waits for the tracer.
    return "/dev/" in path and stat.S_ISCHR(os.stat(f"/proc/{thread}/fd/{descriptor & 0xFFFFFFFF}").st_mode)


def memory(thread: int, address: int) -> bytes:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), PAGE, address)


def _text(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")
