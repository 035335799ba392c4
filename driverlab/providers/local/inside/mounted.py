"""What is mounted on a node, in any of its mount namespaces."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from driverlab.providers.loopdevices import parse_device


def processes() -> list[int]:
    return sorted(int(name) for name in os.listdir("/proc") if name.isdecimal())


def roots() -> list[Path]:
    """Return the /proc directory of one process in each mount namespace."""
    found: dict[str, Path] = {}
    for pid in processes():
        with suppress(OSError):
            found.setdefault(os.readlink(f"/proc/{pid}/ns/mnt"), Path(f"/proc/{pid}"))
    return list(found.values())


def mounts_of(process: Path) -> Iterator[tuple[int, bytes]]:
    """Return each mount's device number, and a path by which we can reach it."""
    with suppress(OSError):
        for line in (process / "mountinfo").read_bytes().splitlines():
            _, _, device, _, path = line.split(b" ")[:5]
            path = re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), path)
            yield parse_device(device.decode()), os.fsencode(process / "root") + path


def mounts() -> list[tuple[int, bytes]]:
    return [mount for process in roots() for mount in mounts_of(process)]
