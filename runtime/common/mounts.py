"""Mounting and unmounting, each safe to repeat."""

import ctypes
import errno
import os
from contextlib import suppress
from pathlib import Path

READ_ONLY, NOSUID, NODEV, NOEXEC, NOATIME = 1, 2, 4, 8, 1024
BIND = 4096
_REMOUNT, _NOFOLLOW = 32, 8
_libc = ctypes.CDLL(None, use_errno=True)


def is_read_only(path: Path) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def is_mounted(path: Path) -> bool:
    # Right for every mount of ours: each shows a file system other than its parent's.
    return os.path.ismount(path)


def mount(source: str | Path, target: Path, kind: str, flags: int = 0, options: str = "") -> None:
    if _libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()):
        raise OSError(ctypes.get_errno(), f"mount on {target}: {os.strerror(ctypes.get_errno())}")


def bind(source: Path, target: Path, *, read_only: bool) -> None:
    target.mkdir(mode=0o750, parents=True, exist_ok=True)
    if is_mounted(target):
        return
    if not read_only:
        mount(source, target, "", BIND)
        return
    # A remount does not propagate out of this container, but a bind of a read-only mount is born read-only.
    view = Path("/tmp/read-only", str(abs(hash(target))))
    view.mkdir(parents=True, exist_ok=True)
    try:
        mount(source, view, "", BIND)
        mount("", view, "", BIND | _REMOUNT | READ_ONLY | os.statvfs(view).f_flag & (NOSUID | NODEV | NOEXEC))
        mount(view, target, "", BIND)
    finally:
        remove(view)


def unmount(path: Path) -> None:
    """Unmount everything that is stacked at path."""
    while not _libc.umount2(os.fsencode(path), _NOFOLLOW):
        pass
    if ctypes.get_errno() not in (errno.EINVAL, errno.ENOENT):
        raise OSError(ctypes.get_errno(), f"unmount {path}: {os.strerror(ctypes.get_errno())}")


def remove(path: Path) -> None:
    unmount(path)
    if path.is_file():
        path.unlink()
    with suppress(FileNotFoundError):
        path.rmdir()
