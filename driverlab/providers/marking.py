"""Recognising an environment's directory in the home, which may be a directory that the user works in."""

import json
import os
from contextlib import suppress
from pathlib import Path

MARK = ".driverlab-environment"
OWNER_LOCK = "owner.lock"
RECORD_KEYS = {"format", "name", "id", "throwaway", "spec"}
PROVIDERS_FILES = ("supervisor.json", "clusters/*/kind.kubeconfig", "clusters/*/made.jsonl")


def mark(directory: Path) -> None:
    (directory / MARK).write_text(directory.name)


def is_environment(directory: Path) -> bool:
    """Return whether driverlab made the directory. A link to an environment, or a copy of one, is the user's."""
    with suppress(OSError, ValueError):
        if directory.is_symlink():
            return False
        if (directory / MARK).exists():
            return (directory / MARK).read_text() == directory.name
        return _is_from_before_marks(directory)
    return False


def _is_from_before_marks(directory: Path) -> bool:
    with suppress(OSError, ValueError):
        record = json.loads((directory / "environment.json").read_bytes())
        if isinstance(record, dict) and record.keys() >= RECORD_KEYS:
            return bool(record["name"] == directory.name)
    # Its record is damaged, or its command was killed before it had written one.
    names = {name for name in os.listdir(directory) if not name.startswith(".writing-")}
    if OWNER_LOCK not in names or (directory / OWNER_LOCK).stat().st_size:
        return False
    return names == {OWNER_LOCK} or any(any(directory.glob(pattern)) for pattern in PROVIDERS_FILES)
