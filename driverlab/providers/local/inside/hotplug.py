"""What udev does for a node's loop devices: it gives them files in /dev. It also notes which are the node's."""

import errno
import itertools
import os
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from driverlab.providers import loopdevices
from driverlab.providers.local.inside import mounted
from driverlab.providers.local.inside.disks import Disks
from driverlab.providers.local.inside.hostdisks import HostDisks
from driverlab.providers.loopdevices import FIRST_PRIVATE, Attachment

LOOP_MAJOR, KERNEL_EVENTS, KERNEL_GROUP = 7, 15, 1
# With no shared device free, the kernel hands `losetup` a private one that another environment is adding or removing,
# or else a new one. Neither has a file here by the time that `losetup` opens it.
READY_DEVICES = 4


class Hotplug:
    def __init__(self, disks: Disks, shared: Path, foreign: set[int], host_disks: HostDisks) -> None:
        """`foreign` has the device numbers of the filesystems that the node got from its host."""
        self.disks, self.claims, self.shared, self.foreign = disks, disks.claims, shared, foreign
        self._host_disks = host_disks
        self._at_boot = set(loopdevices.numbers())
        self._own: dict[int, Attachment] = {}
        self._noting = threading.Lock()

    def start(self) -> None:
        events = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, KERNEL_EVENTS)
        events.bind((0, KERNEL_GROUP))
        self._host_disks.release_unused()
        self._provide_devices()
        threading.Thread(target=self._follow, args=[events], daemon=True).start()

    def catch_up(self) -> None:
        """Look at every device, whether or not its event has come."""
        self._note_changes(loopdevices.numbers())

    def _follow(self, events: socket.socket) -> None:
        while True:
            try:
                event = events.recv(8192)
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                self.catch_up()
                continue
            if named := re.match(rb"\w+@/devices/virtual/block/loop(\d+)", event):
                self._note_changes([int(named[1])])
            elif b"/block/" in event:
                self._note_changes([])

    def _note_changes(self, numbers: list[int]) -> None:
        with _logging_errors("allow the devices that the host has given up"):
            self._host_disks.release_unused()
        with self._noting:
            if any(number < FIRST_PRIVATE or number in self.disks.numbers for number in numbers):
                with _logging_errors("provide devices"):
                    self._provide_devices()
            for number in numbers:
                # A private device that has no file here was not made by one of this node's pods.
                if number not in self.disks.numbers and os.path.exists(f"/dev/loop{number}"):
                    with _logging_errors(f"follow loop{number}"):
                        self._examine(number)

    def _provide_devices(self) -> None:
        """Keep some shared devices free, and give files to those and to the node's own."""
        shared = [number for number in loopdevices.numbers() if number < FIRST_PRIVATE]
        free = sum(not loopdevices.is_attached(number) for number in shared)
        coming = list(itertools.islice((n for n in itertools.count() if n not in shared), max(READY_DEVICES - free, 0)))
        minors = 1 << _most_partitions().bit_length()
        for number in (*shared, *coming):
            loopdevices.make_file(f"loop{number}", os.makedev(LOOP_MAJOR, number * minors))
        for number in coming:
            self.claims.note_added(number)
            with suppress(FileExistsError):
                loopdevices.add(number)
        for number in (*self.disks.numbers, *self._own):
            self._make_own_files(number)

    def _make_own_files(self, number: int) -> None:
        devices = loopdevices.block_devices(number)
        for path in Path("/dev").glob(f"loop{number}p*"):
            # A partition's number may go to another disk next.
            with suppress(FileNotFoundError):
                if path.stat().st_rdev != devices.get(path.name):
                    path.unlink()
        for name, device in devices.items():
            loopdevices.make_file(name, device)

    def _examine(self, number: int) -> None:
        attachment = loopdevices.attachment(number)
        if attachment and attachment.is_same(self._own.get(number)):
            return
        ours = bool(attachment and self._is_ours(attachment))
        is_new = number not in self._at_boot and number < FIRST_PRIVATE
        if attachment and is_new and (ours or attachment.file in loopdevices.files_in(self.shared)):
            self.claims.note_added(number)
        if attachment and ours:
            self._own[number] = attachment
            self.claims.claim(attachment)
            self._make_own_files(number)
        elif self._own.pop(number, None):
            self.claims.withdraw(number)
            for path in Path("/dev").glob(f"loop{number}p*"):
                path.unlink(missing_ok=True)

    def _is_ours(self, attachment: Attachment) -> bool:
        """Say whether its file lies on one of the node's devices, or on a tmpfs or an overlay that the node has
        mounted.
        """
        filesystem = attachment.filesystem
        if os.major(filesystem):
            return any(filesystem in loopdevices.block_devices(n).values() for n in (*self.disks.numbers, *self._own))
        if filesystem in self.foreign:
            return False
        return any(device == filesystem for device, _ in mounted.mounts()) or _is_reachable(attachment)


@contextmanager
def _logging_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        print(f"cannot {action}: {error}", flush=True)


def _is_reachable(attachment: Attachment) -> bool:
    """A file on btrfs has another device number than its mount, so it is looked for by its name."""
    for process in mounted.roots():
        with suppress(OSError):
            name = Path(f"/sys/block/loop{attachment.number}/loop/backing_file").read_bytes().removesuffix(b"\n")
            status = os.stat(os.fsencode(process / "root") + name)
            if (status.st_dev, status.st_ino) == attachment.file:
                return True
    return False


def _most_partitions() -> int:
    setting = Path("/sys/module/loop/parameters/max_part")
    return int(setting.read_text()) if setting.exists() else 0
