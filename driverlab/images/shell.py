"""The `busybox` and `pause` images, made from this machine's own Linux programs."""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import certifi

from driverlab.images import registries
from driverlab.images.image import Image
from driverlab.images.layers import Entries, Entry, Folder, Layer, Link, digest_of, layer, layer_by_content, tree
from driverlab.toolchain import debian, store, system
from driverlab.toolchain.conda import host_architecture
from driverlab.toolchain.linking import ROOT_LINKS, libraries

PAUSE = "driverlab.invalid/pause:latest"
STATIC_BUSYBOX = "busybox:1.37.0-musl"
OLDEST_BUSYBOX = (1, 33)
"""The first whose `dd` can read a device past the kernel's cache."""
AUTHORITIES = "etc/ssl/certs/ca-certificates.crt"
# They use the C library's private symbols, so they must come and go with it, in one layer.
GLIBC_PARTS = ("libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2")
SKELETON: Entries = {
    **{name: Link(target) for name, target in ROOT_LINKS.items()},
    "tmp": Folder(0o1777),
    "root": Folder(0o700),
    "var/run": Link("../run"),
    "run": Folder(),
    "etc/passwd": b"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n",
    "etc/group": b"root:x:0:\nnobody:x:65534:\n",
    "etc/nsswitch.conf": b"hosts: files dns\n",
    # Without it nft prints protocols as numbers, and kube-proxy deletes its own rules as strangers.
    "etc/protocols": b"ip 0 IP\nicmp 1 ICMP\ntcp 6 TCP\nudp 17 UDP\nsctp 132 SCTP\n",
    "etc/mtab": Link("/proc/self/mounts"),
}


def can_assemble(architecture: str) -> bool:
    return sys.platform == "linux" and architecture == host_architecture()


def shell_entries() -> dict[str, Entry]:
    """Return a root with busybox and a real mount: busybox's own lacks options that Kubernetes' libraries pass."""
    busybox = system.provide(system.BUSYBOX)
    applets = subprocess.run([busybox / "bin/busybox", "--list"], capture_output=True, text=True, check=True).stdout
    entries: dict[str, Entry] = {**SKELETON, **{f"usr/bin/{name}": Link("busybox") for name in applets.split()}}
    for folder in (busybox, system.provide(system.MOUNT)):
        entries |= tree(folder / "bin", "usr/bin") | tree(folder / "lib", "usr/lib")
    return entries


def _glibc_parts() -> dict[str, Entry]:
    """Return what other programs need of the C library, beyond what the shell does."""
    folder = libraries(system.provide(system.MOUNT) / "bin/mount")["libc.so.6"].parent
    return {f"usr/lib/{name}": folder / name for name in GLIBC_PARTS}


def pulled_shell_layer(architecture: str) -> Layer:
    """Return where this machine's own programs will not do: the static busybox of the official image, in our layout."""
    image = registries.pull(STATIC_BUSYBOX, architecture)[0]

    def entries(_: Path) -> Entries:
        found: dict[str, Entry] = {**SKELETON, **authorities()}
        with tarfile.open(image.layers[0].path) as tar:
            members = {member.name.removeprefix("./"): member for member in tar}
            found |= {f"usr/{name}": Link("busybox") for name in members if name.startswith("bin/")}
            program = tar.extractfile(members["bin/busybox"])
            assert program
            found["usr/bin/busybox"] = program.read()
        return found

    return layer("pulled-shell", [image.digest, repr(SKELETON), digest_of(Path(certifi.where()))], entries)


def authorities() -> dict[str, Entry]:
    """Mozilla's list, at the paths where Go and OpenSSL look for it."""
    return {AUTHORITIES: Path(certifi.where()), "etc/ssl/cert.pem": Link("certs/ca-certificates.crt")}


def shell_layer() -> Layer:
    tools: list[Path] = [system.provide(system.BUSYBOX), system.provide(system.MOUNT)]
    recipe = [[tool.name for tool in tools], repr(SKELETON), digest_of(Path(certifi.where())), GLIBC_PARTS]

    def entries(_: Path) -> Entries:
        return shell_entries() | _glibc_parts() | authorities() | _newer_busybox(tools[0] / "bin/busybox")

    return layer("shell", [*recipe, OLDEST_BUSYBOX], entries)


def _newer_busybox(program: Path) -> dict[str, Entry]:
    """Return the official image's in place of one that is too old, such as Ubuntu 22.04's."""
    version = re.search(r"BusyBox v(\d+)\.(\d+)", subprocess.run([program], capture_output=True, text=True).stdout)
    if version and (int(version[1]), int(version[2])) >= OLDEST_BUSYBOX:
        return {}
    return {"usr/bin/busybox": _pulled_busybox(host_architecture())}


def _pulled_busybox(architecture: str) -> bytes:
    with tarfile.open(pulled_shell_layer(architecture).path) as tar:
        pulled = tar.extractfile("usr/bin/busybox")
        assert pulled
        return pulled.read()


def static_busybox(architecture: str) -> Path:
    """Return one that needs no library, and so runs in any root."""

    def build(folder: Path) -> None:
        if can_assemble(architecture) and shutil.which("apt-get"):
            with tempfile.TemporaryDirectory() as scratch:
                debian.unpack("busybox-static", Path(scratch))
                shutil.copy(next(Path(scratch).glob("**/bin/busybox")), folder)
        else:
            (folder / "busybox").write_bytes(_pulled_busybox(architecture))
            (folder / "busybox").chmod(0o755)

    return store.entry("busybox-static", [architecture, STATIC_BUSYBOX], build) / "busybox"


def busybox() -> Image:
    return Image.empty(host_architecture()).extended(shell_layer(), Cmd=["sh"])


def pause() -> Image:
    script = b"#!/bin/sh\ntrap 'exit 0' TERM INT\nwhile :; do sleep 86400 & wait; done\n"
    return busybox().extended(layer_by_content("pause", {"pause": script}), Entrypoint=["/pause"], Cmd=[])
