"""The kernel's loop devices. It has one set for all namespaces, so whose a device is must be told by its file.

Nodes' first processes import this, so it uses only the standard library.
"""

import errno
import fcntl
import os
import stat
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

# Devices from this number on are added by name for one use, and removed after it. The lower ones are everybody's.
FIRST_PRIVATE = 100_000
AUTOCLEAR, SCAN_PARTITIONS = 4, 8
_CLEAR, _STATUS, _CONFIGURE, _ADD, _REMOVE = 0x4C01, 0x4C05, 0x4C0A, 0x4C80, 0x4C81
_STATUS_BYTES = 232


class Attachment(NamedTuple):
    """One device, for as long as it stays attached to one file."""

    number: int
    sequence: int
    """The kernel's count of all attachments, which tells this one from a later one; 0 before Linux 5.15."""
    filesystem: int
    inode: int
    beneath: int
    """The block device, if the file is one."""

    @property
    def file(self) -> tuple[int, int]:
        return self.filesystem, self.inode

    def is_same(self, other: "Attachment | None") -> bool:
        if other and self.sequence:
            return (self.number, self.sequence) == (other.number, other.sequence)
        return self == other


def numbers() -> list[int]:
    return sorted(int(name[4:]) for name in os.listdir("/sys/block") if name.startswith("loop"))


def is_attached(number: int) -> bool:
    return os.path.exists(f"/sys/block/loop{number}/loop")


def block_devices(number: int) -> dict[str, int]:
    """Return the device and its partitions: the device number of each name."""
    found = {}
    folder = Path(f"/sys/block/loop{number}")
    with suppress(OSError):
        for part in (folder, *folder.glob(f"{folder.name}p*")):
            found[part.name] = parse_device((part / "dev").read_text())
    return found


def parse_device(text: str) -> int:
    major, minor = text.split(":")
    return os.makedev(int(major), int(minor))


def make_file(name: str, device: int) -> str:
    """Return the device's file in /dev. Only the host's own /dev gets these from the kernel."""
    with suppress(FileExistsError):
        os.mknod(f"/dev/{name}", stat.S_IFBLK | 0o660, device)
    return f"/dev/{name}"


def attachment(number: int) -> Attachment | None:
    with _opened(number) as descriptor:
        return None if descriptor is None else _status(number, descriptor)


def attachments(among: Collection[int]) -> list[Attachment]:
    return [found for number in among if (found := attachment(number))]


def stacked(
    among: Collection[Attachment], base: Callable[[Attachment], bool], *, whole: bool = False
) -> list[Attachment]:
    """Return the devices that `base` accepts, then those that lie on them, layer by layer.

    A device file can stand for a disk that lies elsewhere. With `whole`, only where the data lies counts.
    """
    found = [each for each in among if base(each)]
    for lower in found:
        devices = block_devices(lower.number).values()
        for each in among:
            by_file = each.filesystem in devices and not (whole and each.beneath)
            if (by_file or each.beneath in devices) and each not in found:
                found.append(each)
    return found


def files_in(folder: Path) -> set[tuple[int, int]]:
    """As `Attachment.file` gives them."""
    found = set()
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(parent, name))
                found.add((status.st_dev, status.st_ino))
    return found


def add(number: int) -> None:
    _control(_ADD, number)


def attach(number: int, file: Path, flags: int) -> int:
    """Return an open descriptor of the device, which with AUTOCLEAR keeps it attached."""
    name = f"loop{number}"
    descriptor = os.open(make_file(name, block_devices(number)[name]), os.O_RDWR)
    try:
        with file.open("r+b") as backing:
            fcntl.ioctl(descriptor, _CONFIGURE, struct.pack("II52xI240x", backing.fileno(), 0, flags))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def detach(known: Attachment) -> None:
    """At once, or when its last user has gone. While we hold it open, it cannot become somebody else's."""
    with _opened(known.number) as descriptor:
        if descriptor is not None and known.is_same(_status(known.number, descriptor)):
            fcntl.ioctl(descriptor, _CLEAR)


def remove(number: int) -> bool:
    """Say whether it is gone. The kernel keeps one that is attached or open."""
    try:
        _control(_REMOVE, number)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.ENODEV):
            raise
        return error.errno == errno.ENODEV
    return True


def _control(request: int, number: int) -> None:
    with open("/dev/loop-control", "rb") as control:
        fcntl.ioctl(control, request, number)


@contextmanager
def _opened(number: int) -> Iterator[int | None]:
    """Only an attached one is opened: opening a device that has gone would make it anew."""
    name, descriptor = f"loop{number}", None
    if is_attached(number) and (device := block_devices(number).get(name)):
        try:
            descriptor = os.open(make_file(name, device), os.O_RDONLY)
        except OSError as error:
            # It is going; or a device cgroup keeps it from us, and then it is not ours.
            if error.errno not in (errno.ENXIO, errno.ENOENT, errno.ENODEV, errno.EPERM):
                raise
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _status(number: int, descriptor: int) -> Attachment | None:
    try:
        filesystem, inode, beneath = struct.unpack_from("3Q", fcntl.ioctl(descriptor, _STATUS, bytes(_STATUS_BYTES)))
    except OSError as error:
        if error.errno == errno.ENXIO:
            return None
        # Its file lies on a filesystem that no longer answers, so only the sequence tells whose it is.
        filesystem = inode = beneath = 0
    sequence = Path(f"/sys/block/loop{number}/diskseq")
    return Attachment(number, int(sequence.read_text()) if sequence.exists() else 0, filesystem, inode, beneath)
