"""Which of the node's paths a container's system call changes."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from runtime.agents.tracer.syscalls import BY_NUMBER, PAGE, change_made_by

WRITING = ("open", "write", "resize", "mkdir", "mknod", "rename", "link", "remove", "chmod", "chown")
# From this number on, each call that takes a path takes a folder's descriptor before it.
FIRST_RELATIVE, WORKING_FOLDER = 257, 0xFFFFFF9C


class Change(NamedTuple):
    verb: str
    path: str
    source: str | None
    """What a rename takes away."""


def change_on_node(thread: int, number: int, arguments: Sequence[int], roots: Sequence[str]) -> Change | None:
    made = change_made_by(thread, number, arguments)
    if not made or made[0] not in WRITING:
        return None
    syscall = BY_NUMBER[number]
    relative = syscall.x86_64 >= FIRST_RELATIVE and syscall.subject == "path"

    def located(path: str, argument: int) -> str | None:
        return on_node(thread, _absolute(thread, path, arguments[argument - 1] if relative else WORKING_FOLDER), roots)

    with suppress(OSError):
        path, source = located(made[1], syscall.argument), None
        if syscall.verb == "rename":
            source = located(_text_at(thread, arguments[int(relative)]), int(relative))
        return Change(syscall.verb, path, source) if path else None
    return None


def on_node(thread: int, path: str, roots: Sequence[str]) -> str | None:
    """A folder is known by its inode, however the container has come by it."""
    known = {_identity(root): root for root in roots}
    folder = path
    while folder != "/":
        if (identity := _identity(f"/proc/{thread}/root{folder}")) and identity in known:
            return known[identity] + path.removeprefix(folder)
        folder = posixpath.dirname(folder)
    return None


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return None


def _absolute(thread: int, path: str, descriptor: int) -> str:
    if not path.startswith("/"):
        descriptor &= 0xFFFFFFFF
        start = os.readlink(f"/proc/{thread}/" + ("cwd" if descriptor == WORKING_FOLDER else f"fd/{descriptor}"))
        path = f"{start}/{path}"
    return posixpath.normpath("/" + path.lstrip("/"))


def _text_at(thread: int, address: int) -> str:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), PAGE, address).partition(b"\0")[0].decode(errors="replace")
