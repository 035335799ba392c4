"""Halting nodes before they are killed, so that their notes of loop devices are complete.

A node hears of a device a moment after it is attached. Once the node has gone, nothing tells whose one on a tmpfs was.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from driverlab.providers.local.inside import control
from driverlab.providers.local.inside.disks import FOLDER


def halt(nodes: Iterable[Path]) -> None:
    """`nodes` are their directories."""
    for node in nodes:
        if (node / FOLDER).exists():
            # One that is off, or is ending, cannot be asked. It must be killed all the same.
            with suppress(OSError):
                control.call(node / "control.sock", "halt")


def halt_all(environment: Path) -> None:
    halt(environment.glob("clusters/*/nodes/*"))
