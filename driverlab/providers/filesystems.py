"""The host's filesystems, and those that its kernel can mount. Nodes share that kernel."""

import platform
import subprocess
from pathlib import Path

KINDS = ("ext4", "xfs", "btrfs")


def kind_at(path: Path) -> str:
    """Of the filesystem that holds the path."""
    kind = subprocess.run(["stat", "--file-system", "--format=%T", path], capture_output=True, text=True).stdout.strip()
    return "ext4" if kind == "ext2/ext3" else kind


def lack(kind: str) -> str | None:
    if kind in Path("/proc/filesystems").read_text().split():
        return None
    # The kernel loads a module by itself at the first mount.
    aliases = Path("/lib/modules", platform.release(), "modules.alias")
    if aliases.exists() and f"alias fs-{kind} " in aliases.read_text():
        return None
    return f"this machine's kernel has no {kind}; install its module, and run: sudo modprobe {kind}"
