"""Removing the loop devices that pods made. The kernel has one set for all namespaces, so they would outlive a node."""

import errno
import fcntl
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.waiting import poll

REMOVE = 0x4C81
# Any pod that adds a device of its own notes its number here first. Lower numbers are the host's.
NOTES, FIRST_NUMBER = "shared/loop-devices", 100_000


def remove_noted(environment: Path) -> None:
    numbers = [int(note.name) for note in environment.glob(f"{NOTES}/*") if note.name.isdecimal()]
    for number in numbers:
        if number >= FIRST_NUMBER and Path(f"/sys/block/loop{number}").exists():
            _remove(number)


def _remove(number: int) -> None:
    def removed() -> bool:
        try:
            with open("/dev/loop-control", "rb") as control:
                fcntl.ioctl(control, REMOVE, number)
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.ENODEV):
                raise
            return error.errno == errno.ENODEV
        return True

    poll(removed, 30, lambda: EnvironmentFailure(f"/dev/loop{number} is still in use.", "Run `down` again."))
