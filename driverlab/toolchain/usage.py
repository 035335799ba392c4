"""Who uses which cache entries, so that `prune` leaves those alone. Several homes may share one cache."""

import atexit
import fcntl
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from driverlab import locations


def note(entry: Path) -> None:
    """This process needs the entry for as long as it runs. The entry's time is when it was last needed."""
    # A cache that cannot be written cannot be pruned either.
    with suppress(OSError):
        _note_once(entry)


def held() -> set[str]:
    """Return the names of the entries that running commands have used."""
    names: set[str] = set()
    for path in _folder().glob(f"{'[0-9a-f]' * 16}.command"):
        with suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                names.update(file.read().splitlines())
            else:
                # Its command was killed. An empty one may be just about to be locked.
                if file.read():
                    path.unlink()
    return names


def note_environment(folder: Path, identifier: str) -> None:
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        (_folder() / f"{identifier}.environment").symlink_to(folder)


def forget_environment(identifier: str) -> None:
    with suppress(OSError):
        if (link := _folder() / f"{identifier}.environment").is_symlink():
            link.unlink()


def environments() -> set[Path]:
    return {link.resolve() for link in _folder().glob("*.environment") if link.exists()}


def _folder() -> Path:
    return locations.cache() / "users"


@cache
def _note_once(entry: Path) -> None:
    print(entry.name, file=_own_list(_folder()), flush=True)
    if entry.exists():
        os.utime(entry)


@cache
def _own_list(folder: Path) -> TextIO:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{secrets.token_hex(8)}.command"
    file = path.open("x")
    fcntl.flock(file, fcntl.LOCK_EX)
    atexit.register(file.close)
    atexit.register(path.unlink, missing_ok=True)
    return file
