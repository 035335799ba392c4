"""Which filesystems the host's kernel can mount. Nodes share it."""

import platform
from pathlib import Path

KINDS = ("ext4", "xfs", "btrfs")


def lack(kind: str) -> str | None:
    if kind in Path("/proc/filesystems").read_text().split():
        return None
    # The kernel loads a module by itself at the first mount.
    aliases = Path("/lib/modules", platform.release(), "modules.alias")
    if aliases.exists() and f"alias fs-{kind} " in aliases.read_text():
        return None
    return f"this machine's kernel has no {kind}; install its module, and run: sudo modprobe {kind}"
