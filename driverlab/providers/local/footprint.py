"""What a local environment owns outside its directory. It is noted before it is made, so that a sweep can find it."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pydantic

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail, write_atomically
from driverlab.providers import loop_cleanup
from driverlab.providers.local import cgroups, host, processes, storage
from driverlab.providers.local.inside import erasing, halting
from driverlab.waiting import poll


class Footprint(pydantic.BaseModel):
    format: Literal[1] = 1
    cgroups: list[str] = []
    limits: bool = False
    own_kernels: bool = False
    """The loop devices that pods note are then not the host's."""

    def save(self, folder: Path) -> None:
        write_atomically(folder / "local.json", self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> "Footprint":
        try:
            return cls.model_validate_json((folder / "local.json").read_bytes())
        except (OSError, ValueError):
            return cls()


def supervisors(folder: Path) -> list[int]:
    """Return the environment's first processes, known by their command line: a stored id could have been reused."""
    ending = b"\0driverlab.providers.local.inside.supervisor\0" + os.fsencode(folder) + b"\0"
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes().endswith(ending):
                found.append(int(process.name))
    return found


def erase(folder: Path) -> None:
    footprint = Footprint.load(folder)
    owned = [Path(path) for path in footprint.cgroups]

    def ended() -> bool:
        running = supervisors(folder)
        for pid in running:
            # The outer process passes this on as SIGKILL, and exits once its whole namespace has.
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        return not running

    for cgroup in owned:
        cgroups.thaw(cgroup)
    halting.halt_all(folder)
    poll(ended, 60, lambda: EnvironmentFailure(f"The processes of {folder.name} do not end."), every=0.05)
    for cgroup in owned:
        cgroups.remove(cgroup)
    storage.release(folder.glob(f"clusters/*/nodes/*/{storage.FOLDER}"), folder / "shared")
    if not footprint.own_kernels:
        loop_cleanup.remove_noted(folder)
    if host.rootless() and any(folder.glob(f"clusters/*/nodes/*/{erasing.IMAGES}")):
        done = subprocess.run(processes.first_process("erasing", folder), capture_output=True, text=True)
        if done.returncode:
            raise EnvironmentFailure(f"Cannot remove the images of {folder.name}: {tail(done.stderr, 2)}")
