"""Disks that a scenario plugs into nodes."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.providers.protocol import DISK_LINK, Capability
from driverlab.providers.spec import bytes_of
from driverlab.scenario.scope import Scope, require


@dataclass(frozen=True)
class Disk:
    """A SCSI disk that lasts until the scenario ends. `lab.new_disk()` gives one."""

    serial: str
    """Its serial number."""
    file: Path
    """Its content, on the host."""

    @property
    def path(self) -> str:
        """Its device on a node that has it."""
        return DISK_LINK + self.serial


def make(place: Scope, size: str) -> Disk:
    require(place, Capability.SCSI)
    try:
        count = bytes_of(size)
    except ValueError as error:
        raise UsageError(f"new_disk: {error}.") from None
    serial = secrets.token_hex(6)
    disk = Disk(serial, place.cluster.folder / f"disk-{serial}.img")
    place.context.undo.callback(disk.file.unlink, missing_ok=True)
    with disk.file.open("xb") as file:
        file.truncate(count)
    return disk
