"""Keeping a node from the block devices that its host had when it started."""

import os
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from driverlab.providers import loopdevices
from driverlab.providers.local.inside.devicerules import Rules

BLOCK = Path("/sys/class/block")


class HostDisks:
    def __init__(self, rules: Rules, own: Collection[int]) -> None:
        """Deny every block device that is in use, but for the loop devices with the numbers in `own`."""
        spared = {name for number in own for name in loopdevices.block_devices(number)}
        found = {name: _device_in_use(name) for name in os.listdir(BLOCK) if name not in spared}
        self._denied = {name: device for name, device in found.items() if device is not None}
        self._rules, self._changing = rules, threading.Lock()
        rules.deny_only(set(self._denied.values()))

    def release_unused(self) -> None:
        """Allow those that the host has given up, since the kernel hands their numbers to whoever asks next."""
        with self._changing:
            still = {name: device for name, device in self._denied.items() if _device_in_use(name) == device}
            if still != self._denied:
                self._rules.deny_only(set(still.values()))
                self._denied = still


def _device_in_use(name: str) -> int | None:
    """Return the device's number, unless it has gone or is a loop or network device with nothing behind it."""
    directory = BLOCK / name
    for prefix, sign_of_use in (("loop", "loop"), ("nbd", "pid")):
        if name.removeprefix(prefix).isdecimal() and not (directory / sign_of_use).exists():
            return None
    with suppress(OSError):
        return loopdevices.parse_device((directory / "dev").read_text())
    return None
