"""Cgroups for nodes, always beneath the caller's own."""

import errno
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.providers.local.inside import kernel
from driverlab.waiting import poll

ROOT = Path("/sys/fs/cgroup")
COMMANDS = "driverlab-commands"
FOR_LIMITS = {"cpu", "memory", "pids"}


@dataclass(frozen=True)
class Layout:
    hierarchies: list[str]
    """The controllers of each v1 hierarchy; none under cgroup v2."""
    own: list[Path]
    """The caller's cgroup in each hierarchy, if it may make others beneath."""
    limits: bool
    """Whether pods' resource limits can be enforced there."""

    @property
    def unified(self) -> bool:
        return not self.hierarchies


def layout() -> Layout:
    memberships = [line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines()]
    if (ROOT / "cgroup.controllers").exists():
        own = ROOT / next(path for controllers, path in memberships if not controllers).lstrip("/")
        own = own.parent if own.name == COMMANDS else own
        writable = os.access(own / "cgroup.procs", os.W_OK)
        return Layout([], [own] if writable else [], writable and _has_controllers_to_give(own))
    mounted = {}
    for controllers, path in memberships:
        top = ROOT / controllers.removeprefix("name=")
        if controllers and top.is_dir():
            # In a container with no cgroup namespace, the caller's cgroup is itself what is mounted.
            mounted[controllers] = top / path.lstrip("/") if (top / path.lstrip("/")).is_dir() else top
    writable = bool(mounted) and all(os.access(path, os.W_OK) for path in mounted.values())
    return Layout(list(mounted), list(mounted.values()) if writable else [], writable)


def take_delegation(found: Layout) -> None:
    """A cgroup v2 with processes passes no controller down. So those of a delegated one, ours too, go one deeper."""
    if not (found.unified and found.limits) or _listed(own := found.own[0], "subtree_control") >= FOR_LIMITS:
        return

    def vacated() -> bool:
        for pid in (own / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                (own / COMMANDS / "cgroup.procs").write_text(pid)
        try:
            kernel.pass_controllers_down(own)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return False
        return True

    (own / COMMANDS).mkdir(exist_ok=True)
    poll(vacated, 10, lambda: EnvironmentFailure(f"Processes keep coming into {own}."), every=0.02)


def _has_controllers_to_give(cgroup: Path) -> bool:
    if _listed(cgroup, "subtree_control") >= FOR_LIMITS:
        return True
    # By these systemd marks a cgroup that it leaves to its processes to arrange.
    delegated = {"user.delegate", "trusted.delegate"} & set(os.listxattr(cgroup))
    return bool(delegated) and _listed(cgroup, "controllers") >= FOR_LIMITS


def _listed(cgroup: Path, file: str) -> set[str]:
    return set((cgroup / f"cgroup.{file}").read_text().split())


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
