"""A node's disks while it runs: each is a loop device that the kernel detaches when the node has gone."""

import errno
import os
import random
from pathlib import Path

from driverlab.providers import loopdevices
from driverlab.providers.local.inside import kernel
from driverlab.providers.local.inside.claims import Claims

FOLDER, SYSTEM, IMAGES = "disks", "system.img", "images.img"
# Without barriers, since what a disk has been given outlasts the node in the host's memory. Without the early
# write of a renamed file, by which ext4 alone covers for a missing fsync.
OPTIONS = "nobarrier,noauto_da_alloc,noinit_itable"
BLOCK = 4096
# Low enough for a kernel that sets aside minor numbers for partitions.
NUMBERS = range(loopdevices.FIRST_PRIVATE, 130_000)


def spare_image(position: int) -> str:
    return f"spare-{position}.img"


def fill(ballast: str) -> None:
    """Take all the room that is left, with a file whose blocks take none on the host."""
    with open(ballast, "ab") as file:
        free = os.fstatvfs(file.fileno())
        step = max(free.f_bfree * free.f_frsize, BLOCK)
        while step >= BLOCK:
            try:
                os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, step)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                step = step // 2 // BLOCK * BLOCK


class Disks:
    def __init__(self, folder: Path, claims: Claims) -> None:
        self.folder, self.claims = folder, claims
        self.numbers: list[int] = []
        """All the devices."""
        self.spares: list[int] = []
        self.cut: dict[int, int] = {}
        """The devices whose filesystems a power cut stops, each with a descriptor of its top directory."""

    def mount_system(self, target: Path) -> None:
        self._mount_for_cutting(SYSTEM, target)

    def mount_images(self, target: Path) -> None:
        """Apart from the system disk, since each container's end syncs the whole filesystem that holds its root."""
        self._mount(IMAGES, target)

    def plug_spare(self, position: int, size: int, scratch: Path) -> None:
        """A spare disk is the one file of a hidden filesystem. Stopping that cuts its power, whatever is on it."""
        self._mount_for_cutting(spare_image(position), scratch)
        with (scratch / "disk").open("ab") as file:
            file.truncate(size)
        # The descriptor is never closed.
        self.spares.append(self._attach(scratch / "disk", loopdevices.SCAN_PARTITIONS)[0])
        kernel.unmount(scratch)

    def _mount_for_cutting(self, image: str, target: Path) -> None:
        number = self._mount(image, target)
        self.cut[number] = os.open(target, os.O_RDONLY)

    def _mount(self, image: str, target: Path) -> int:
        number, descriptor = self._attach(self.folder / image)
        target.mkdir(parents=True, exist_ok=True)
        kernel.mount(f"/dev/loop{number}", target, "ext4", options=OPTIONS)
        os.close(descriptor)
        return number

    def _attach(self, file: Path, flags: int = 0) -> tuple[int, int]:
        while True:
            number = random.choice(NUMBERS)
            if number in loopdevices.numbers():
                continue
            # Noted before it is made, so that it is found whenever we are killed.
            self.claims.note_added(number)
            try:
                loopdevices.add(number)
                descriptor = loopdevices.attach(number, file, loopdevices.AUTOCLEAR | flags)
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.EBUSY):
                    raise
                # Somebody else was quicker.
                continue
            self.numbers.append(number)
            if attached := loopdevices.attachment(number):
                self.claims.claim(attached)
            return number, descriptor
