"""What a trace covers: one running container, or every container that starts on the node."""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from runtime.agents.tracer.syscalls import Attempt

RUNTIMES = ("containerd", "crio")
WRITING = ("open", "write", "resize", "mkdir", "mknod", "rename", "link", "remove", "chmod", "chown")
# The kubelet gives each container a file for its termination message, whose path names it.
CONTAINER = re.compile(r"/pods/([0-9a-f-]+)/containers/([^/ ]+)/")


class Owner(NamedTuple):
    """The container that a thread belongs to. Both names are empty in a trace of one container."""

    pod: str = ""
    container: str = ""


class Change(NamedTuple):
    verb: str
    subject: str
    source: str | None = None
    """What a rename takes away from the node."""
    size: int = 0
    """Of a request, in bytes."""


class Scope(Protocol):
    def processes(self) -> list[int]:
        """Return the processes to attach to. The first must be traceable."""

    def owner_of(self, thread: int) -> Owner | None:
        """Return None for a thread that is followed only through its forks."""

    def is_foreign(self, owner: Owner) -> bool:
        """Say whether a container is somebody else's, and must be let go."""

    def change_by(self, attempt: Attempt) -> Change | None:
        """Return None for a change that is of no interest."""


class OneContainer:
    def __init__(self, first: int) -> None:
        self.first = first

    def processes(self) -> list[int]:
        """Return those that share the first one's mount namespace."""
        namespace, found = os.readlink(f"/proc/{self.first}/ns/mnt"), [self.first]
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/mnt") == namespace and int(process.name) != self.first:
                    found.append(int(process.name))
        return found

    def owner_of(self, thread: int) -> Owner | None:
        return Owner()

    def is_foreign(self, owner: Owner) -> bool:
        return False

    def change_by(self, attempt: Attempt) -> Change | None:
        return Change(attempt.verb, attempt.subject)


class NewContainers:
    """Follows the runtime, to see from a container's first instruction what it writes in the node's `roots`."""

    def __init__(self, roots: Sequence[str], pods: Sequence[str] | None = None) -> None:
        """`pods` are globs of NAMESPACE_NAME, in a cluster that has other people's pods too."""
        self.roots, self.pods = roots, pods

    def processes(self) -> list[int]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "comm").read_text().startswith(RUNTIMES):
                    found.append(int(process.name))
        return found

    def owner_of(self, thread: int) -> Owner | None:
        with suppress(OSError):
            if found := CONTAINER.search(Path(f"/proc/{thread}/mountinfo").read_text()):
                return Owner(found[1], found[2])
        return None

    def is_foreign(self, owner: Owner) -> bool:
        logs = Path("/var/log/pods")
        return self.pods is not None and not any(any(logs.glob(f"{pods}_{owner.pod}")) for pods in self.pods)

    def change_by(self, attempt: Attempt) -> Change | None:
        with suppress(OSError):
            if attempt.verb in WRITING and (path := self._on_node(attempt.thread, attempt.path())):
                source = self._on_node(attempt.thread, attempt.source()) if attempt.verb == "rename" else None
                return Change(attempt.verb, path, source)
        return None

    def _on_node(self, thread: int, path: str) -> str | None:
        """A directory is known by its inode, however the container has come by it."""
        known = {_identity(root): root for root in self.roots}
        directory = path = posixpath.normpath("/" + path.lstrip("/"))
        while directory != "/":
            if (identity := _identity(f"/proc/{thread}/root{directory}")) and identity in known:
                return known[identity] + path.removeprefix(directory)
            directory = posixpath.dirname(directory)
        return None


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return None
