"""Kubernetes' own programs: a packaged version, any official release, or a directory of somebody's own build."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.progress import say
from driverlab.toolchain import conda, releases
from driverlab.toolchain.downloading import Unavailable

PACKAGED = next(iter(conda.KUBERNETES))
# The newest against whose source our flags, gates and configuration have been checked.
NEWEST = "1.37"
SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")


@dataclass(frozen=True)
class Kubernetes:
    minor: str
    release: str | None = None
    """An exact version, or a directory's absolute path. With none it is the packaged one, or the minor's latest."""

    def __str__(self) -> str:
        return f"{self.minor} from {self.release}" if self.folder else self.release or self.minor

    @property
    def folder(self) -> Path | None:
        return Path(self.release) if self.release and os.path.isabs(self.release) else None

    @property
    def is_packaged(self) -> bool:
        return not self.release and conda.packages_kubernetes(self.minor, "linux")

    def server(self, name: str) -> Path:
        if self.folder:
            if not os.access(self.folder / name, os.X_OK):
                raise UsageError(f"{self.folder} has no program {name}.", f"It needs {', '.join(SERVERS)}.")
            return self.folder / name
        if not self.release:
            return conda.bundle(f"kubernetes-{self.minor}") / "bin" / name
        return releases.kubernetes_program(name, self.release, "linux", conda.host_architecture())

    def kubectl(self) -> Path:
        if self.folder and (self.folder / "kubectl").exists():
            return self.folder / "kubectl"
        if self.release and not self.folder:
            return releases.kubernetes_program("kubectl", self.release, sys.platform, conda.host_architecture())
        return conda.kubectl(self.minor)

    def fetched(self, names: Iterable[str] = SERVERS) -> "Kubernetes":
        """With its version settled, and these programs in the cache."""
        settled = self
        if self.folder:
            settled = Kubernetes(_minor_of_program(self.server("kubelet")), self.release)
        elif not self.release and (releases.kubernetes_mirror() or not self.is_packaged):
            settled = Kubernetes(self.minor, releases.latest_kubernetes(self.minor))
        for name in names:
            settled.server(name)
        return settled


def default() -> Kubernetes:
    """Return the newest release that we support, where it can be fetched; else the packaged one."""
    packaged, url = Kubernetes(PACKAGED), releases.kubernetes_address("stable.txt")
    if not (packaged.is_packaged and releases.failed_lately(url)):
        try:
            latest = releases.latest_kubernetes()
            supported = number(latest) <= number(NEWEST)
            return (Kubernetes(minor_of(latest), latest) if supported else Kubernetes(NEWEST)).fetched()
        except Unavailable:
            if not packaged.is_packaged:
                raise
            releases.note_failure(url)
    say(f"Using the packaged Kubernetes {PACKAGED}, since no release can be fetched from {url.rpartition('/')[0]}.")
    return packaged


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def number(version: str) -> int:
    """34, for 1.34 or 1.34.3."""
    return int(version.split(".")[1])


def _minor_of_program(program: Path) -> str:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
    except OSError as error:
        raise UsageError(f"Cannot run {program}: {error.strerror}.", "Build it for this machine.") from None
    if not (found := re.search(r"\bv(1\.\d+)\.", said)):
        raise UsageError(f"{program} gives no version of Kubernetes: {said!r}.", "Build it with Kubernetes' `make`.")
    return found[1]
