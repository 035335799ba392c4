"""Linux programs that conda-forge lacks: the maker's release, else the distribution's package, else PATH."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.toolchain import debian, store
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


CONTAINERD = Tool(
    "containerd",
    ("containerd", "containerd-shim-runc-v2", "ctr"),
    "https://github.com/containerd/containerd/releases/download/v1.7.34/containerd-static-1.7.34-linux-{}.tar.gz",
    {
        "amd64": "8e244782bbbbe39b2213b961f0939974e88b33f68bed13c6b51f8b4c4ab8ca47",
        "arm64": "4aa54ecace7a22bc9e5dccbf06de7a0d8ad79db02fb04b348191802c8880cbc7",
    },
)
BUSYBOX = Tool("busybox", ("busybox",))
MOUNT = Tool("mount", ("mount", "umount", "losetup"))
IP = Tool("iproute2", ("ip",))
NFT = Tool("nftables", ("nft",))
TOOLS = (CONTAINERD, BUSYBOX, MOUNT, IP, NFT)


def provide(tool: Tool) -> Path:
    """A folder with the tool's programs in bin/ and all their libraries in lib/."""

    def build(folder: Path) -> None:
        scratch = folder / "scratch"
        obstacles = []
        for source in (_from_release, _from_package, _from_path):
            scratch.mkdir()
            try:
                used, programs = source(tool, scratch)
                search = sorted({library.parent for library in scratch.rglob("lib*.so*")})
                copy_with_libraries(programs, folder, search)
                (folder / "origin").write_text(used)
                return
            except Unavailable as error:
                obstacles.append(error.cause)
            finally:
                shutil.rmtree(scratch)
        raise EnvironmentFailure(
            f"Cannot get {tool.package}. {' '.join(filter(None, obstacles))}",
            f"Check the network, or install your distribution's {tool.package} package.",
        )

    return store.entry(tool.package, _recipe(tool), build)


def origin(tool: Tool) -> str | None:
    """Where the cached copy came from, if there is one."""
    path = store.location(tool.package, _recipe(tool)) / "origin"
    return path.read_text() if path.exists() else None


def on_path(tool: Tool) -> bool:
    try:
        return bool(_from_path(tool, Path()))
    except Unavailable:
        return False


def _recipe(tool: Tool) -> object:
    # The tools share one root, so they must all carry the same C library.
    return [tool.programs, tool.sha256, host_architecture(), os.confstr("CS_GNU_LIBC_VERSION")]


def _from_release(tool: Tool, scratch: Path) -> tuple[str, list[Path]]:
    if host_architecture() not in tool.sha256:
        raise Unavailable("")
    url = tool.release.format(host_architecture())
    archive = download(url, scratch / "release.tar.gz", sha256=tool.sha256[host_architecture()])
    unpack_programs(archive, tool.programs, scratch)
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
