"""What a project's Dockerfile puts into an image beside the program."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from driverlab.components.inference import sources
from driverlab.images.references import Reference
from driverlab.yamlfiles import read_text

_INSTALL = re.compile(r"(?:\b(apt-get|apt|apk|t?dnf|microdnf|yum|zypper)\b.*?\s(?:install|add)|clean-install)\s(.*)")
_NAME = re.compile(r"[a-z0-9][a-z0-9+._-]+")
# Other distributions' names, and Debian's earlier ones. An empty one has no counterpart, and needs none.
_IN_DEBIAN = {
    **dict.fromkeys(["nfs-utils", "nfs-client"], "nfs-common"),
    "iscsi-initiator-utils": "open-iscsi",
    "lvm2-extra": "lvm2",
    "device-mapper": "dmsetup",
    "device-mapper-multipath": "multipath-tools",
    "device-mapper-persistent-data": "thin-provisioning-tools",
    "e2fsprogs-extra": "e2fsprogs",
    "xfsprogs-extra": "xfsprogs",
    "btrfs-tools": "btrfs-progs",
    "fuse": "fuse3",
    **dict.fromkeys(["eudev", "systemd-udev"], "udev"),
    **dict.fromkeys(["blkid", "findmnt", "lsblk", "wipefs", "util-linux-misc"], "util-linux"),
    **dict.fromkeys(["libc6-compat", "gcompat", "dnf"], ""),
}
_SAME_EVERYWHERE = {
    *_IN_DEBIAN.values(),
    *["bash", "ca-certificates", "ceph-common", "cifs-utils", "coreutils", "cryptsetup", "curl", "findutils", "kmod"],
    *["mount", "nvme-cli", "parted", "rclone", "rsync", "sshfs", "tar", "tzdata"],
}


@dataclass
class Contents:
    packages: list[str] = field(default_factory=list)
    """By Debian's names."""
    foreign: list[str] = field(default_factory=list)
    """Packages whose names in Debian are not known."""
    env: dict[str, str] = field(default_factory=dict)
    workdir: str | None = None


def find(project: Path, image: str) -> Path | None:
    """Return the Dockerfile that names the image's program, or else the project's top one."""
    name = posixpath.basename(Reference.parse(image).repository)
    files = sorted(_beneath(project, sources.DEEPEST), key=lambda path: (len(path.parts), len(path.name)))
    named = (path for path in files if re.search(rf"\b{re.escape(name)}\b".encode(), path.read_bytes()))
    return next(named, None) or next((path for path in files if path.parent == project), None)


def read(path: Path) -> Contents:
    """Only the last stage counts, with those that it is made from."""
    stages: dict[str, list[tuple[str, str]]] = {}
    last: list[tuple[str, str]] = []
    text = re.sub(r"(?m)^\s*#.*\n", "", read_text(path))
    for verb, rest in re.findall(r"(?m)^\s*(\w+)[ \t]+(.*)", re.sub(r"\\\s*\n", " ", text)):
        if verb.upper() == "FROM":
            words = [word for word in rest.lower().split() if not word.startswith("--")] or [""]
            last = list(stages.get(words[0], []))
            stages[words[-1]] = last
        else:
            last.append((verb.upper(), rest.strip()))
    contents = Contents()
    for verb, rest in last:
        if verb == "RUN":
            _add_packages(contents, rest)
        elif verb == "ENV":
            contents.env |= _variables(rest)
        elif verb == "WORKDIR" and "$" not in rest:
            contents.workdir = posixpath.join(contents.workdir or "/", rest.strip("\"'"))
    return contents


def _beneath(folder: Path, depth: int) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_file() and re.fullmatch(r"(?i)(?!.*windows).*(docker|container)file.*", path.name):
            yield path
    for inner in sources.entered(folder) if depth else []:
        if not sources.ASIDE.fullmatch(inner.name):
            yield from _beneath(inner, depth - 1)


def _add_packages(contents: Contents, script: str) -> None:
    for install in filter(None, map(_INSTALL.search, re.split(r"&&|\|\|?|;", script))):
        names = [word.strip("\"'").partition("=")[0] for word in install[2].split()]
        for name in filter(_NAME.fullmatch, names):
            is_known = install[1] in (None, "apt", "apt-get") or name in _SAME_EVERYWHERE or name in _IN_DEBIAN
            listed, name = (contents.packages, _IN_DEBIAN.get(name, name)) if is_known else (contents.foreign, name)
            if name and name not in listed:
                listed.append(name)


def _variables(text: str) -> dict[str, str]:
    """Return those whose values need nothing filled in."""
    with suppress(ValueError):
        first, *more = shlex.split(text)
        pairs = [word.partition("=")[::2] for word in (first, *more)] if "=" in first else [(first, " ".join(more))]
        return {key: value for key, value in pairs if key and "$" not in value}
    return {}
