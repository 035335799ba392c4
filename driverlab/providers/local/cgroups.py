"""Cgroups for nodes, always beneath the caller's own."""

import errno
import os
from dataclasses import dataclass
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.waiting import poll

ROOT = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Layout:
    hierarchies: list[str]
    """The controllers of each v1 hierarchy; none under cgroup v2."""
    own: list[Path]
    """The caller's cgroup in each hierarchy, if it may make others beneath."""
    limits: bool
    """Whether pods' resource limits can be enforced there."""


def layout() -> Layout:
    memberships = [line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines()]
    if (ROOT / "cgroup.controllers").exists():
        own = ROOT / next(path for controllers, path in memberships if not controllers).lstrip("/")
        # A cgroup with processes, such as ours, passes no controller down. Nor could containers have cgroups of their
        # own: under v2 those take eBPF, which conda-forge's crun lacks.
        return Layout([], [own] if os.access(own / "cgroup.procs", os.W_OK) else [], False)
    mounted = {}
    for controllers, path in memberships:
        top = ROOT / controllers.removeprefix("name=")
        if controllers and top.is_dir():
            # In a container with no cgroup namespace, the caller's cgroup is itself what is mounted.
            mounted[controllers] = top / path.lstrip("/") if (top / path.lstrip("/")).is_dir() else top
    writable = bool(mounted) and all(os.access(path, os.W_OK) for path in mounted.values())
    return Layout(list(mounted), list(mounted.values()) if writable else [], writable)


def make(cgroup: Path) -> Path:
    if not cgroup.exists():
        cgroup.mkdir()
        for name in ("cpuset.cpus", "cpuset.mems") if (cgroup / "tasks").exists() else ():
            if (cgroup / name).exists():
                (cgroup / name).write_text((cgroup.parent / name).read_text())
    return cgroup


def thaw(cgroup: Path) -> None:
    """Under cgroup v1 a frozen process survives SIGKILL."""
    for parent, _, names in os.walk(cgroup):
        if "freezer.state" in names:
            try:
                Path(parent, "freezer.state").write_text("THAWED")
            except FileNotFoundError:
                continue


def remove(cgroup: Path) -> None:
    def emptied() -> bool:
        try:
            for parent, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(parent)
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.ENOENT):
                raise
        return not cgroup.exists()

    poll(emptied, 30, lambda: EnvironmentFailure(f"Processes remain in {cgroup}.", "Run `down` again."), every=0.02)
