"""Keeping installers and uninstallers on one host apart, whichever of them is late.

An installation is one `helm install` with its upgrades. Its id begins with the time at which it was made.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from runtime.common import durable


@contextmanager
def exclusively(state: Path) -> Iterator[None]:
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("waiting for another installer or uninstaller on this host", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def may_install(state: Path, installation: str) -> bool:
    if installation and _retired(state, installation).exists():
        return False
    durable.write(state / "owner", installation.encode())
    return True


def may_uninstall(state: Path, installation: str) -> bool:
    """Retire the installation, so that its installer does nothing if it runs after this."""
    owner = (state / "owner").read_text() if (state / "owner").exists() else ""
    if not installation:
        return True
    durable.write(_retired(state, installation), b"")
    if owner > installation and not _retired(state, owner).exists():
        return False
    if owner:
        durable.write(_retired(state, owner), b"")
    return True


def _retired(state: Path, installation: str) -> Path:
    return state / f"retired-{quote(installation, safe='')}"
