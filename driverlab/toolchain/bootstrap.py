"""Roots of Debian, assembled from its packages by mmdebstrap. Nothing is installed on the host."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import pydantic

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.progress import working
from driverlab.toolchain import debian, store

SUITE, RELEASE = "trixie", "Debian 13"
UNREAD = ("doc", "man", "info", "locale")
KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"


def _checked(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name):
        raise ValueError(f"{name!r} is not the name of a Debian package")
    return name


Package = Annotated[str, pydantic.AfterValidator(_checked)]


def obstacle() -> str | None:
    """Say why no root can be assembled here."""
    if sys.platform == "linux" and all(map(shutil.which, ("apt-get", "dpkg", "perl"))):
        return None
    return "Debian's packages are assembled with apt and perl, which this machine lacks"


def archive(name: str, packages: Iterable[str], options: Sequence[str] = ()) -> Path:
    """Return a tar file of a root with these packages installed, and all that they depend on."""
    wanted = sorted(set(packages))
    options = ["--variant=essential", *(f"--dpkgopt=path-exclude=/usr/share/{part}/*" for part in UNREAD), *options]
    # They would be the host's.
    options.append('--customize-hook=rm -f "$1/etc/resolv.conf" "$1/etc/hostname"')

    def build(folder: Path) -> None:
        _run(wanted, [*options, "--skip=output/dev", "--format=tar"], folder / "root.tar")

    return store.entry(name, [SUITE, wanted, options], build) / "root.tar"


def extracted(name: str, packages: Sequence[str]) -> Path:
    """Return a directory with the files of these packages and their libraries. None of their scripts has run."""
    options = ["--variant=extract", "--format=directory"]
    return store.entry(name, [SUITE, packages], lambda folder: _run(packages, options, folder / "root")) / "root"


def _run(packages: Sequence[str], options: Sequence[str], target: Path) -> None:
    if missing := obstacle():
        raise EnvironmentFailure(f"Cannot get {', '.join(packages)}: {missing}.")
    tool = _mmdebstrap()
    # It calls a program of its own package.
    path = os.pathsep.join([*os.get_exec_path(), f"{tool}/usr/bin"])
    argv = ["perl", f"{tool}/usr/bin/mmdebstrap", "--mode=unshare", f"--keyring={tool / KEYRING}", *options]
    mirror = filter(None, [os.environ.get("DRIVERLAB_DEBIAN_MIRROR")])
    with working(f"Assembling {RELEASE} with {', '.join(packages)}"):
        done = subprocess.run(
            [*argv, f"--include={','.join(packages)}", SUITE, target, *mirror],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # Whoever boots a kernel makes its initrd.
            env={**os.environ, "PATH": path, "INITRD": "No"},
            text=True,
            errors="replace",
        )
    if unknown := re.findall(r"Unable to locate package (\S+)|Package '(\S+)' has no installation", done.stderr):
        raise UsageError(f"{RELEASE} has no package {', '.join(dict.fromkeys(map(''.join, unknown)))}.")
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if not line.startswith(("I: ", "W: "))]
        raise EnvironmentFailure("\n".join([f"Cannot assemble {RELEASE}:", *errors[-8:]]), "Check the network.")


def _mmdebstrap() -> Path:
    packages = ("mmdebstrap", "debian-archive-keyring")

    def build(folder: Path) -> None:
        for package in packages:
            debian.unpack(package, folder)
        for download in folder.glob("*.deb"):
            download.unlink()

    return store.entry("mmdebstrap", packages, build)
