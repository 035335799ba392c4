"""Pinned programs from conda-forge that an image can ask for by name."""

from typing import Literal

from driverlab.images.layers import Entries, Entry, Layer, Link, layer, tree
from driverlab.toolchain import conda

Program = Literal["e2fsprogs", "coredns", "traefik"]
# The bundle, and each command's file in it.
SOURCES: dict[Program, tuple[str, dict[str, str]]] = {
    "e2fsprogs": ("e2fsprogs", {"blkid": "sbin/blkid", **{f"mkfs.ext{n}": "bin/mke2fs" for n in (2, 3, 4)}}),
    "coredns": ("cluster-services", {"coredns": "bin/coredns"}),
    "traefik": ("traefik", {"traefik": "bin/traefik"}),
}


def program_layer(name: Program, architecture: str) -> Layer:
    bundle, commands = SOURCES[name]
    prefix = conda.bundle(bundle, conda.platform_of("linux", architecture))

    def entries(_: object) -> Entries:
        # Under a prefix of its own, where it finds its libraries and no other program does.
        found: dict[str, Entry] = {f"opt/{name}/{path}": prefix / path for path in commands.values()}
        found |= {f"usr/local/bin/{command}": Link(f"/opt/{name}/{path}") for command, path in commands.items()}
        return found | (
            tree(prefix / "lib", f"opt/{name}/lib", lambda p: ".so" in p.name) if name == "e2fsprogs" else {}
        )

    return layer(name, [prefix.name, commands], entries)
