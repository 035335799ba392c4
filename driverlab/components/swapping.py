"""What `--image OLD=NEW` means for each image of some workloads."""

import functools
import mmap
import os
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.model import ImageSource
from driverlab.errors import UsageError
from driverlab.images.references import Reference
from driverlab.kube import Object, containers, pod_spec


@dataclass(frozen=True)
class Use:
    """How the containers that run one image start it."""

    commands: frozenset[str] = frozenset()
    needs_user: bool = False
    """One of them must not be root, and leaves the user to the image."""


@dataclass(frozen=True)
class Swap:
    old: str
    """The flag's left side."""
    new: str | ImageSource


def images_of(objects: Iterable[Object]) -> list[str]:
    found = (each.get("image") for spec in filter(None, map(pod_spec, objects)) for each in containers(spec))
    return [image for image in found if isinstance(image, str)]


def uses(objects: Iterable[Object]) -> dict[str, Use]:
    found: dict[str, Use] = {}
    for spec in filter(None, map(pod_spec, objects)):
        for container in containers(spec):
            if isinstance(image := container.get("image"), str) and image != AGENT_IMAGE:
                security = (spec.get("securityContext") or {}) | (container.get("securityContext") or {})
                before = found.get(image, Use())
                found[image] = Use(
                    before.commands | set(map(str, (container.get("command") or [])[:1])),
                    before.needs_user or bool(security.get("runAsNonRoot") and not security.get("runAsUser")),
                )
    return found


def swaps(renames: Mapping[str, str], objects: Iterable[Object]) -> dict[str, Swap]:
    """By image. A name wins over a pattern, and else the last flag."""
    found = {}
    ordered = sorted(renames.items(), key=lambda pair: "*" not in pair[0])
    for image, use in uses(objects).items():
        for old, new in ordered:
            if names(old, image) and (replacement := source_at(Path(new), image, use) if is_path(new) else new):
                found[image] = Swap(old, replacement)
    return found


def names(old: str, image: str) -> bool:
    """OLD may leave out the tag, or all but the name's last part, or be a pattern."""
    reference = Reference.parse(image)
    if "*" in old:
        return fnmatchcase(image, old)
    wanted = Reference.parse(old)
    untagged = not {":", "@"} & set(old.rpartition("/")[2])
    same = (wanted.host, wanted.repository) == (reference.host, reference.repository)
    return wanted == reference or (untagged and (same or old == posixpath.basename(reference.repository)))


def is_path(new: str) -> bool:
    return new.startswith((".", "/", "~")) or ("/" in new and os.path.exists(new))


def source_at(path: Path, image: str, use: Use) -> ImageSource | None:
    """Make an image from a program, an archive, or a directory with a program named as the image or its command."""
    path = path.expanduser().resolve()
    if not path.exists():
        raise UsageError(f"--image names {path}, which does not exist.", "Build it first, or fix the path.")
    if path.is_dir():
        wanted = map(posixpath.basename, [Reference.parse(image).repository, *sorted(use.commands)])
        program = next(filter(is_program, (path / name for name in wanted)), None)
        return from_program(program, use) if program else None
    return ImageSource(archive=path) if path.name.endswith((".tar", ".tgz", ".tar.gz")) else from_program(path, use)


def is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def from_program(program: Path, use: Use) -> ImageSource:
    facts: dict[str, object] = {"binary": program}
    if places := [c for c in sorted(use.commands) if c.startswith("/") and posixpath.basename(c) == program.name]:
        facts["files"] = dict.fromkeys(places, program)
    if _runs_mkfs(program, program.stat().st_mtime_ns):
        facts["programs"] = ["e2fsprogs"]
    if use.needs_user:
        facts["user"] = "65534"
    return ImageSource.model_validate(facts)


@functools.cache
def _runs_mkfs(program: Path, _version: int) -> bool:
    if not program.stat().st_size:
        return False
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"mkfs.") >= 0
