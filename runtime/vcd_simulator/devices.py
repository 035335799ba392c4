"""Making a disk appear on one node, as a real loop device with the links that udev would give it."""

import errno
import fcntl
import os
import random
import stat
import struct
from contextlib import suppress
from pathlib import Path

from runtime.common.vcloud import device_link

_ADD, _REMOVE, _CONFIGURE, _AUTOCLEAR = 0x4C80, 0x4C81, 0x4C0A, 4
# The provider removes the devices of these numbers that are noted in the shared directory.
NUMBERS = range(100_000, 1_000_000)


class Devices:
    """The kernel detaches a device once our descriptor and every mount are gone, however they went."""

    def __init__(self, node: str, dev: Path, disks: Path, notes: Path) -> None:
        self.node, self.dev, self.disks, self.notes = node, dev, disks, notes
        self.held: dict[str, tuple[int, int]] = {}
        notes.mkdir(parents=True, exist_ok=True)
        for number, disk in self._noted().items():
            # After our own restart a mounted device is still there. Any other is plugged in anew.
            if Path(f"/sys/block/loop{number}/loop").exists() and (dev / device_link(disk)).resolve() == self._path(
                number
            ):
                self.held[disk] = (number, os.open(self._path(number), os.O_RDONLY))

    def plug(self, disk: str) -> None:
        number = next(n for n in iter(lambda: random.choice(NUMBERS), None) if not Path(f"/sys/block/loop{n}").exists())
        # Noted before it is made, so that a sweep finds it whenever we are killed.
        (self.notes / str(number)).write_text(f"{self.node} {disk}")
        self._control(_ADD, number)
        major, minor = map(int, Path(f"/sys/block/loop{number}/dev").read_text().split(":"))
        # A node with its own kernel has made the file already.
        with suppress(FileExistsError):
            os.mknod(self._path(number), stat.S_IFBLK | 0o660, os.makedev(major, minor))
        with self._path(number).open("r+b") as device, (self.disks / disk).open("r+b") as image:
            fcntl.ioctl(device, _CONFIGURE, struct.pack("II52xI240x", image.fileno(), 0, _AUTOCLEAR))
            self.held[disk] = (number, os.open(self._path(number), os.O_RDONLY))
        for link in self._links(disk):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(f"../../loop{number}")

    def unplug(self, disk: str) -> None:
        os.close(self.held.pop(disk)[1])

    def tidy(self) -> None:
        for number, disk in self._noted().items():
            if number in [held for held, _ in self.held.values()]:
                continue
            for link in self._links(disk) if disk not in self.held else []:
                link.unlink(missing_ok=True)
            self._path(number).unlink(missing_ok=True)
            try:
                self._control(_REMOVE, number)
            except OSError as error:
                if error.errno == errno.EBUSY:
                    continue
            (self.notes / str(number)).unlink()

    def _noted(self) -> dict[int, str]:
        found: dict[int, str] = {}
        for note in self.notes.iterdir():
            with suppress(FileNotFoundError):
                node, _, disk = note.read_text().partition(" ")
                found |= {int(note.name): disk} if node == self.node else {}
        return found

    def _links(self, disk: str) -> list[Path]:
        """By its id, and by its place on the bus. That is made from the id, since no two disks may share one."""
        return [
            self.dev / device_link(disk),
            self.dev / f"disk/by-path/pci-0000:03:00.0-scsi-0:0:{int(disk[:8], 16)}:0",
        ]

    def _path(self, number: int) -> Path:
        return self.dev / f"loop{number}"

    def _control(self, request: int, number: int) -> None:
        with (self.dev / "loop-control").open("rb") as control:
            fcntl.ioctl(control, request, number)
