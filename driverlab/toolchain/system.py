"""Linux programs that conda-forge lacks: the user's own, the maker's release, the distribution's package, or PATH's."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.toolchain import debian, releases, store
from driverlab.toolchain.conda import host_architecture
from driverlab.toolchain.downloading import Unavailable, download, unpack_programs
from driverlab.toolchain.linking import copy_with_libraries

SYSTEM_FOLDERS = ("usr/bin", "bin", "usr/sbin", "sbin")


@dataclass(frozen=True)
class Tool:
    package: str
    programs: tuple[str, ...]
    release: str = ""
    sha256: dict[str, str] = field(default_factory=dict)
    checksums: str = ""
    """In place of `sha256`: the release's own checksum file."""
    oldest: tuple[int, int] | None = None
    """If its version matters: the oldest that will do."""


_CONTAINERD = f"{releases.GITHUB}/containerd/containerd/releases/download/v2.3.4/containerd-static-2.3.4-linux-{{}}"
CONTAINERD = Tool(
    "containerd",
    ("containerd", "containerd-shim-runc-v2", "ctr"),
    f"{_CONTAINERD}.tar.gz",
    checksums=f"{_CONTAINERD}.tar.gz.sha256sum",
    oldest=(1, 6),
)
BUSYBOX = Tool("busybox", ("busybox",))
MOUNT = Tool("mount", ("mount", "umount", "losetup"))
IP = Tool("iproute2", ("ip",))
NFT = Tool("nftables", ("nft",))
TOOLS = (CONTAINERD, BUSYBOX, MOUNT, IP, NFT)


def provide(tool: Tool) -> Path:
    """Return a directory with the tool's programs in bin/ and all their libraries in lib/."""
    if own := _own(tool):
        return _entry(tool, _recipe(tool, list(map(releases.identity, own))), [_from_folder])
    url = tool.release.format(host_architecture())
    # A fallback is an entry of its own, so that the release replaces it once that can be had.
    if url and (store.location(tool.package, _release_recipe(tool)).exists() or not releases.failed_lately(url)):
        try:
            return _entry(tool, _release_recipe(tool), [_from_release])
        except Unavailable:
            releases.note_failure(url)
    try:
        return _entry(tool, _recipe(tool), [_from_package, _from_path])
    except Unavailable as error:
        raise EnvironmentFailure(
            f"Cannot get {tool.package}. {f'{releases.mirrored(url)} cannot be fetched. ' if url else ''}{error.cause}",
            f"Check the network, or install your distribution's {tool.package} package.",
        ) from None


def origin(tool: Tool) -> str | None:
    """Return where the copy that is used came from, if it is cached."""
    if own := _own(tool):
        return f"DRIVERLAB_BINARIES, {own[0].parent}"
    paths = [store.location(tool.package, recipe) / "origin" for recipe in (_release_recipe(tool), _recipe(tool))]
    return next((path.read_text() for path in paths if path.exists()), None)


def version(tool: Tool) -> tuple[int, int]:
    """Of a tool that has an `oldest`."""
    major, minor = (provide(tool) / "version").read_text().split(".")
    return int(major), int(minor)


def can_be_had(tool: Tool) -> bool:
    """As far as can be told without the network."""
    return bool(tool.release or shutil.which("apt-get") or origin(tool) or on_path(tool))


def on_path(tool: Tool) -> bool:
    try:
        return bool(_from_path(tool, Path()))
    except Unavailable:
        return False


def _recipe(tool: Tool, *source: object) -> object:
    # The tools share one root, so they must all carry the same C library.
    checked = [tool.oldest] if tool.oldest else []
    return [tool.programs, tool.sha256, host_architecture(), os.confstr("CS_GNU_LIBC_VERSION"), *checked, *source]


def _release_recipe(tool: Tool) -> object:
    return _recipe(tool, releases.mirrored(tool.release))


def _entry(tool: Tool, recipe: object, sources: Sequence[Callable[[Tool, Path], tuple[str, list[Path]]]]) -> Path:
    def build(folder: Path) -> None:
        scratch = folder / "scratch"
        obstacles = []
        for source in sources:
            scratch.mkdir()
            try:
                used, programs = source(tool, scratch)
                search = sorted({library.parent for library in scratch.rglob("lib*.so*")})
                if tool.oldest:
                    (folder / "version").write_text(_checked_version(programs[0], search, tool.oldest, used))
                copy_with_libraries(programs, folder, search)
                (folder / "origin").write_text(used)
                return
            except Unavailable as error:
                obstacles.append(error.cause)
            finally:
                shutil.rmtree(scratch)
        raise Unavailable(" ".join(filter(None, obstacles)))

    return store.entry(tool.package, recipe, build)


def _checked_version(program: Path, search: list[Path], oldest: tuple[int, int], source: str) -> str:
    variables = {"LD_LIBRARY_PATH": ":".join(map(str, search))}
    said = subprocess.run([program, "--version"], capture_output=True, text=True, env=variables).stdout.strip()
    found = re.search(r" v?(\d+)\.(\d+)\.\d", said)
    if not found or (int(found[1]), int(found[2])) < oldest:
        raise Unavailable(f"{program.name} from {source} is not {oldest[0]}.{oldest[1]} or newer: it says {said!r}.")
    return f"{found[1]}.{found[2]}"


def _own(tool: Tool) -> list[Path]:
    found = {name: releases.own_program(name) for name in tool.programs}
    if any(found.values()) and (missing := [name for name, path in found.items() if not path]):
        raise UsageError(f"DRIVERLAB_BINARIES has only a part of {tool.package}.", f"Add {', '.join(missing)}.")
    return [path for path in found.values() if path]


def _from_folder(tool: Tool, _: Path) -> tuple[str, list[Path]]:
    return "DRIVERLAB_BINARIES", _own(tool)


def _from_release(tool: Tool, scratch: Path) -> tuple[str, list[Path]]:
    architecture = host_architecture()
    url = tool.release.format(architecture)
    if tool.checksums:
        releases.unpack(url, tool.checksums.format(architecture), tool.programs, scratch)
    elif architecture in tool.sha256:
        archive = download(releases.mirrored(url), scratch / "release.tar.gz", sha256=tool.sha256[architecture])
        unpack_programs(archive, tool.programs, scratch)
    else:
        raise Unavailable("")
    return f"the maker's {url.rpartition('/')[2]}", [scratch / name for name in tool.programs]


def _from_package(tool: Tool, scratch: Path) -> tuple[str, list[Path]]:
    version = debian.unpack(tool.package, scratch)
    return f"the distribution's package, {version}", _find(tool, [str(scratch / name) for name in SYSTEM_FOLDERS])


def _from_path(tool: Tool, _: Path) -> tuple[str, list[Path]]:
    programs = _find(tool, [*os.get_exec_path(), *(f"/{name}" for name in SYSTEM_FOLDERS)])
    return f"PATH, {programs[0]}", programs


def _find(tool: Tool, folders: list[str]) -> list[Path]:
    found = []
    for name in tool.programs:
        candidates = (Path(folder, name) for folder in folders)
        # A package's absolute link would lead to the host's copy.
        if not (path := next((p for p in candidates if p.is_file() and not _links_away(p)), None)):
            raise Unavailable(f"{name} is not on PATH.")
        found.append(path)
    return found


def _links_away(path: Path) -> bool:
    return "scratch" in path.parts and "scratch" not in path.resolve().parts
