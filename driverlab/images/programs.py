"""Programs from conda-forge that an image can ask for: any package by its version, and a few by name alone."""

import json
import re
from pathlib import Path
from typing import Annotated

import pydantic

from driverlab.errors import UsageError
from driverlab.images.layers import Entries, Entry, Layer, Link, layer, tree
from driverlab.toolchain import conda, releases, services

# Packages whose checksums are in the lock file: the bundle, and each command's file in it.
SOURCES: dict[str, tuple[str, dict[str, str]]] = {
    "e2fsprogs": (
        "e2fsprogs",
        {
            "blkid": "sbin/blkid",
            "e2fsck": "bin/e2fsck",
            "resize2fs": "bin/resize2fs",
            **{f"mkfs.ext{n}": "bin/mke2fs" for n in (2, 3, 4)},
        },
    ),
    "coredns": ("cluster-services", {"coredns": "bin/coredns"}),
    "traefik": ("traefik", {"traefik": "bin/traefik"}),
}


def _checked(text: str) -> str:
    if text not in SOURCES and not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]*=[0-9][\w.]*", text):
        raise ValueError(f"give a conda-forge package as NAME=VERSION, or one of {', '.join(SOURCES)}")
    return text


Program = Annotated[str, pydantic.AfterValidator(_checked)]


def program_layer(name: Program, architecture: str) -> Layer:
    target = conda.platform_of("linux", architecture)
    if name not in SOURCES:
        return _package_layer(name.partition("=")[0], conda.package(name, target))
    if name == "coredns":
        program = services.program(name, architecture)
        return layer(name, releases.identity(program), lambda _: {f"usr/local/bin/{name}": program})
    bundle, commands = SOURCES[name]
    prefix = conda.bundle(bundle, target)

    def entries(_: object) -> Entries:
        found: dict[str, Entry] = {f"opt/{name}/{path}": prefix / path for path in commands.values()}
        # Of these bundles only e2fsprogs' libraries are its commands' own.
        return found | _links(name, commands) | (_libraries(name, prefix) if name == "e2fsprogs" else {})

    return layer(name, [prefix.name, commands], entries)


def _package_layer(name: str, prefix: Path) -> Layer:
    def entries(_: object) -> Entries:
        records = [json.loads(path.read_bytes()) for path in prefix.glob(f"conda-meta/{name}-*.json")]
        files = [file for record in records if record["name"] == name for file in record["files"]]
        commands = {Path(file).name: file for file in files if file.startswith(("bin/", "sbin/"))}
        if not commands:
            raise UsageError(f"conda-forge's {name} has no program.", "Name the package that holds the commands.")
        own = tree(prefix, f"opt/{name}", lambda path: path.as_posix() in commands.values())
        return own | _links(name, commands) | _libraries(name, prefix)

    return layer(name, prefix.name, entries)


def _links(name: str, commands: dict[str, str]) -> dict[str, Entry]:
    """A package lies under a prefix of its own, where it finds its libraries and no other program does."""
    return {f"usr/local/bin/{command}": Link(f"/opt/{name}/{path}") for command, path in commands.items()}


def _libraries(name: str, prefix: Path) -> dict[str, Entry]:
    folder = prefix / "lib"
    return tree(folder, f"opt/{name}/lib", lambda path: ".so" in path.name) if folder.exists() else {}
