"""Freeing what the cache no longer needs."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from driverlab import locations
from driverlab.errors import EnvironmentFailure
from driverlab.providers import environments
from driverlab.providers.record import Record, folder_of
from driverlab.toolchain import store, usage

DAYS = 30
# Made from the user's own files, anew at each change, and with no network.
BUILDS = ("layer-files-", "archive-", "defect-")


def prune(days: int) -> tuple[int, int]:
    """Return how many entries went, and their bytes."""
    environments.sweep()
    sizes = []
    for entry in unneeded(days):
        name = entry.name.removesuffix(".partial")
        with suppress(Timeout), FileLock(entry.with_name(f"{name}.lock"), timeout=0):
            if entry.exists() and name not in usage.held():
                sizes.append(room_taken(entry))
                # Renamed first: half an entry must not look like one.
                shutil.rmtree(entry.with_name(f"{name}.partial") if entry.name != name else _set_aside(entry))
    return len(sizes), sum(sizes)


def unneeded(days: int) -> list[Path]:
    """Return the entries that no environment or command uses, and that are builds or have gone unused for so long."""
    entries, oldest = locations.cache() / "store", time.time() - days * 86400
    needed = usage.held() | _needed_by_environments(entries)
    return [
        entry
        for entry in sorted(entries.glob("*/"))
        if store.is_entry(entry)
        and entry.name.removesuffix(".partial") not in needed
        and (entry.name.startswith(BUILDS) or entry.suffix == ".partial" or entry.stat().st_mtime < oldest)
    ]


def room_taken(folder: Path) -> int:
    """On the disk: a sparse file counts only with what has been written."""
    blocks = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                blocks[status.st_ino] = status.st_blocks
    return 512 * sum(blocks.values())


def in_words(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def _set_aside(entry: Path) -> Path:
    aside = entry.with_name(f"{entry.name}.partial")
    shutil.rmtree(aside, ignore_errors=True)
    return entry.rename(aside)


def _needed_by_environments(entries: Path) -> set[str]:
    files = []
    for folder in usage.environments() | set(map(folder_of, environments.names())):
        # One whose record is damaged, or that has just gone, runs nothing any more.
        with suppress(OSError, ValueError, EnvironmentFailure):
            for cluster in environments.Environment(Record.read(folder)).clusters.values():
                files += cluster.cached_files()
    return {path.relative_to(entries).parts[0] for path in files if path.is_relative_to(entries)}
