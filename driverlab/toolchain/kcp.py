"""The kcp server: the binary that DRIVERLAB_KCP names, or the pinned release."""

import os
from functools import cache
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.toolchain import releases, store
from driverlab.toolchain.downloading import Unavailable

VERSION = "0.32.3"
RELEASE = f"https://github.com/kcp-dev/kcp/releases/download/v{VERSION}"


def program(architecture: str) -> Path:
    """For Linux, where every provider runs it."""
    if named := os.environ.get("DRIVERLAB_KCP"):
        if not (Path(named).is_file() and os.access(named, os.X_OK)):
            raise UsageError(f"DRIVERLAB_KCP is {named}, which is not a program.", "Point it at a Linux kcp binary.")
        return Path(named).resolve()
    if own := releases.own_program("kcp"):
        return own
    name = f"kcp_{VERSION}_linux_{architecture}.tar.gz"

    def build(folder: Path) -> None:
        releases.unpack(f"{RELEASE}/{name}", f"{RELEASE}/kcp_{VERSION}_checksums.txt", ["kcp"], folder)

    try:
        return store.entry("kcp", name, build) / "kcp"
    except Unavailable as error:
        raise Unavailable(error.cause, f"Set DRIVERLAB_KCP to a kcp {VERSION} binary.") from None


@cache
def lack(architecture: str) -> str | None:
    try:
        program(architecture)
    except Unavailable as error:
        return f"{error.cause} {error.remedy}"
    return None
