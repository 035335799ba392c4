"""Layers: reproducible tar files, cached by what goes into them."""

import hashlib
import io
import os
import posixpath
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from driverlab.toolchain import store

UNCOMPRESSED = "application/vnd.oci.image.layer.v1.tar"
OFTEN_LINKS = ("bin/", "sbin/", "lib/", "lib64/", "usr/sbin/", "usr/lib64/", "var/run/", "var/lock/")


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    mode: int = 0o755


Entry = Path | bytes | Link | Folder
Entries = Mapping[str, Entry]


@dataclass(frozen=True)
class Layer:
    path: Path
    digest: str
    media_type: str = UNCOMPRESSED


def digest_of(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return f"sha256:{hashlib.sha256(content).hexdigest()}"
    with content.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def tree(source: Path, destination: str, keep: Callable[[Path], bool] = lambda _: True) -> dict[str, Entry]:
    """Return a file, or a directory's files and links, as entries under destination."""
    if not source.is_dir():
        return {destination.strip("/"): source}
    entries: dict[str, Entry] = {}
    for path in source.rglob("*"):
        relative = path.relative_to(source)
        if keep(relative) and (path.is_symlink() or path.is_file()):
            name = f"{destination}/{relative.as_posix()}".strip("/")
            entries[name] = Link(os.readlink(path)) if path.is_symlink() else path
    return entries


def through_links(beneath: Sequence[Layer], entries: Entries) -> Entries:
    """Move entries to where the lower layers' links lead. A directory /bin would hide the link, and all behind it."""
    if not any(name.startswith(OFTEN_LINKS) for name in entries):
        return entries
    links: dict[str, str] = {}
    for each in beneath:
        with tarfile.open(each.path) as tar:
            links |= {posixpath.normpath(f"/{member.name}"): member.linkname for member in tar if member.issym()}

    def followed(name: str) -> str:
        *directories, last = name.split("/")
        path = "/"
        for part in directories:
            path = posixpath.join(path, part)
            for _ in links:
                if path not in links:
                    break
                path = posixpath.normpath(posixpath.join(posixpath.dirname(path), links[path]))
        return posixpath.join(path, last).lstrip("/")

    return {followed(name): entry for name, entry in entries.items()}


def layer(name: str, recipe: object, entries: Callable[[Path], Entries]) -> Layer:
    """Return the layer for a recipe.

    On a cache miss `entries` is asked for its files, and given a scratch directory.
    """

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            write_tar(folder / "layer.tar", entries(Path(scratch)))
        (folder / "digest").write_text(digest_of(folder / "layer.tar"))

    folder = store.entry(f"layer-{name}", recipe, build)
    return Layer(folder / "layer.tar", (folder / "digest").read_text())


def layer_by_content(name: str, entries: Entries) -> Layer:
    recipe = {
        path: [digest_of(entry), _mode(entry)] if isinstance(entry, Path | bytes) else repr(entry)
        for path, entry in entries.items()
    }
    return layer(name, recipe, lambda _: entries)


def _mode(entry: Path | bytes) -> int:
    executable = entry.startswith((b"#!", b"\x7fELF")) if isinstance(entry, bytes) else entry.stat().st_mode & 0o100
    return 0o755 if executable else 0o644


def write_tar(path: Path, entries: Entries) -> None:
    parents = {str(parent): Folder() for name in entries for parent in PurePosixPath(name).parents[:-1]}
    with tarfile.open(path, "w") as tar:
        for name, entry in sorted({**parents, **entries}.items()):
            info = tarfile.TarInfo(name)
            if isinstance(entry, Folder):
                info.type, info.mode = tarfile.DIRTYPE, entry.mode
                tar.addfile(info)
            elif isinstance(entry, Link):
                info.type, info.linkname = tarfile.SYMTYPE, entry.target
                tar.addfile(info)
            else:
                info.mode, info.size = _mode(entry), len(entry) if isinstance(entry, bytes) else entry.stat().st_size
                with io.BytesIO(entry) if isinstance(entry, bytes) else entry.open("rb") as content:
                    tar.addfile(info, content)
