"""Cache entries: directories that are built once, appear whole, and are rebuilt when damaged."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from driverlab import locations
from driverlab.errors import EnvironmentFailure
from driverlab.progress import say
from driverlab.toolchain import usage

INVENTORY = ".driverlab-inventory"
_verified: set[Path] = set()


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def location(name: str, recipe: object) -> Path:
    return locations.cache() / "store" / f"{name}-{fingerprint(recipe)}"


def is_entry(path: Path) -> bool:
    """Return whether `entry` made the directory, or began to. The cache may be a directory that the user works in."""
    name = path.name.removesuffix(".partial")
    if path.is_symlink() or not re.fullmatch(r".+-[0-9a-f]{16}", name):
        return False
    return os.path.isfile(path / INVENTORY) or os.path.isfile(path.with_name(f"{name}.lock"))


def entry(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """Return the directory for this recipe, which `build` fills if the cache has no sound one."""
    folder = location(name, recipe)
    usage.note(folder)
    if (folder in _verified and folder.exists()) or _sound(folder):
        return folder
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if _sound(folder):
                return folder
            if folder.exists():
                say(f"The cache entry {folder.name} is damaged, and is made again.")
                shutil.rmtree(folder)
            shutil.rmtree(partial, ignore_errors=True)
            try:
                partial.mkdir()
                build(partial)
                (partial / INVENTORY).write_text(json.dumps(_inventory(partial)))
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise EnvironmentFailure(
            f"Cannot put {name} into the cache at {folder.parent}: {error.strerror or error}.",
            "Free some space, or set DRIVERLAB_CACHE to a writable directory.",
        ) from error
    return folder


def _inventory(folder: Path) -> dict[str, list[int]]:
    """Return each file's size and whole-second time: enough to notice a change without hashing a gigabyte at each
    start.
    """
    found = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            path = os.path.join(parent, name)
            if name != INVENTORY and not os.path.islink(path):
                status = os.stat(path)
                found[os.path.relpath(path, folder)] = [status.st_size, int(status.st_mtime)]
    return found


def _sound(folder: Path) -> bool:
    try:
        for name, expected in json.loads((folder / INVENTORY).read_text()).items():
            status = os.stat(f"{folder}/{name}")
            if [status.st_size, int(status.st_mtime)] != expected:
                return False
    except (OSError, ValueError, AttributeError):
        return False
    _verified.add(folder)
    return True
