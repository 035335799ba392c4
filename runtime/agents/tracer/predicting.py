"""Telling whether a call will fail by itself, so that a fault is kept for the call that would have succeeded.

Go's os.Remove tries unlink and then rmdir, a program is sought along PATH, and `mkdir -p` makes what is there already.
"""

import ctypes
import errno
import os
import posixpath
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runtime.agents.tracer.syscalls import OPENAT2, Attempt

RMDIR, UNLINKAT, REMOVE_DIRECTORY, RESOLVE_IN_ROOT = 84, 263, 0x200, 0x10
LOOKUP_SECONDS = 1
_libc = ctypes.CDLL(None, use_errno=True)


def will_fail(attempt: Attempt) -> bool:
    """Return False also where that cannot be told."""
    answers: list[bool] = []

    def look() -> None:
        with suppress(OSError):
            answers.append(attempt.syscall.subject == "path" and _will_fail(attempt))

    # The path may lie in a FUSE file system whose server is waiting for the tracer.
    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    looking.join(LOOKUP_SECONDS)
    return any(answers)


def _will_fail(attempt: Attempt) -> bool:
    thread, path = attempt.thread, attempt.path().rstrip("/") or "/"
    parent = posixpath.dirname(path)
    if not _exists(thread, parent, os.O_DIRECTORY):
        return True
    match attempt.verb:
        case "mkdir" | "mknod" | "link":
            return _exists(thread, path, os.O_NOFOLLOW)
        case "open" if attempt.flags & os.O_CREAT:
            return bool(attempt.flags & os.O_EXCL) and _exists(thread, path, os.O_NOFOLLOW)
        case "rename":
            return not _exists(thread, attempt.source(), os.O_NOFOLLOW)
        case "remove":
            return not _is_removable(attempt, path)
        case "unmount":
            return not _exists(thread, path) or _mount_of(thread, path) == _mount_of(thread, parent)
        case "chown":
            return not _exists(thread, path, os.O_NOFOLLOW)
    return not _exists(thread, path)


def _is_removable(attempt: Attempt, path: str) -> bool:
    thread, number = attempt.thread, attempt.syscall.x86_64
    is_rmdir = number == RMDIR or (number == UNLINKAT and bool(attempt.arguments[2] & REMOVE_DIRECTORY))
    if not _exists(thread, path, os.O_NOFOLLOW | os.O_DIRECTORY):
        return not is_rmdir and _exists(thread, path, os.O_NOFOLLOW)
    if not is_rmdir or _mount_of(thread, path) != _mount_of(thread, posixpath.dirname(path)):
        return False
    with _opened(thread, path) as descriptor, os.scandir(f"/proc/self/fd/{descriptor}") as entries:
        return not any(entries)


def _exists(thread: int, path: str, flags: int = 0) -> bool:
    try:
        with _opened(thread, path, flags):
            return True
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            return False
        raise


def _mount_of(thread: int, path: str) -> list[str]:
    with _opened(thread, path) as descriptor:
        return re.findall(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_text())


@contextmanager
def _opened(thread: int, path: str, flags: int = 0) -> Iterator[int]:
    """Open a path as the thread would find it, with absolute links leading into its own root."""
    root = os.open(f"/proc/{thread}/root", os.O_PATH)
    how = struct.pack("3Q", os.O_PATH | flags, 0, RESOLVE_IN_ROOT)
    descriptor = _libc.syscall(OPENAT2, root, os.fsencode(path), how, ctypes.c_size_t(len(how)))
    os.close(root)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), path)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
