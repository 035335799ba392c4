"""Which system calls change something, and what each one changes."""

import os
import platform
import socket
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
    Syscall("open", "path", 0, 2, flags=1),
    Syscall("open", "path", 1, 257, 56, flags=2),
    Syscall("write", "descriptor", 0, 1, 64),
    Syscall("write", "descriptor", 0, 18, 68),
    Syscall("write", "descriptor", 0, 20, 66),
    Syscall("resize", "descriptor", 0, 77, 46),
    Syscall("resize", "descriptor", 0, 285, 47),
    Syscall("sync", "descriptor", 0, 74, 82),
    Syscall("sync", "descriptor", 0, 75, 83),
    Syscall("chmod", "path", 0, 90),
    Syscall("chmod", "path", 1, 268, 53),
    Syscall("chown", "path", 0, 92),
    Syscall("chown", "path", 1, 260, 54),
    Syscall("ioctl", "descriptor", 0, 16, 29, flags=1),
    Syscall("run", "path", 0, 59, 221),
    Syscall("connect", "address", 1, 42, 203),
)
BY_NUMBER = {getattr(each, platform.machine()): each for each in SYSCALLS}
# A remount or a change of propagation makes no new mount.
NO_NEW_MOUNT = 32 | 0x1E0000
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Of a loop device: set its file, clear it, set its status, set its size, configure it.
CHANGING_IOCTLS = (0x4C00, 0x4C01, 0x4C04, 0x4C07, 0x4C0A)
NOT_STORAGE = ("/dev/null", "/dev/tty", "/dev/pts/", "/dev/std", "/proc/", "/sys/", "/run/mount/", "/memfd:")
PAGE = 4096


def change_made_by(thread: int, number: int, arguments: Sequence[int]) -> tuple[str, str] | None:
    """A verb and its subject, such as a path; None for a call that changes nothing."""
    if not (syscall := BY_NUMBER.get(number)):
        return None
    verb, flags = syscall.verb, None if syscall.flags is None else arguments[syscall.flags]
    if flags is not None:
        if (verb == "open" and not flags & WRITING) or (verb == "ioctl" and flags not in CHANGING_IOCTLS):
            return None
        verb = "remount" if verb == "mount" and flags & NO_NEW_MOUNT else verb
    try:
        subject = _subject(thread, syscall, arguments)
    except (OSError, OverflowError):
        return None
    is_file = syscall.subject != "descriptor" or subject.startswith("/")
    return (verb, subject) if is_file and not subject.startswith(NOT_STORAGE) else None


def _subject(thread: int, syscall: Syscall, arguments: Sequence[int]) -> str:
    value = arguments[syscall.argument]
    if syscall.subject == "descriptor":
        return os.readlink(f"/proc/{thread}/fd/{value & 0xFFFFFFFF}")
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        data = os.pread(memory.fileno(), PAGE, value)
    if syscall.subject == "path":
        return data.partition(b"\0")[0].decode(errors="replace")
    if int.from_bytes(data[:2], "little") == socket.AF_UNIX:
        return data[2 : arguments[2]].partition(b"\0")[0].decode(errors="replace")
    return f"port {int.from_bytes(data[2:4], 'big')}"
