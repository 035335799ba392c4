"""Reading a mount table."""

import re
from typing import TypedDict


class Mount(TypedDict):
    path: str
    type: str
    source: str
    readOnly: bool
    options: list[str]
    """Of the mount, and of its filesystem."""
    device: str
    root: str
    """The directory of the filesystem that is mounted."""


def parse_mounts(mountinfo: str) -> list[Mount]:
    mounts = []
    for line in mountinfo.splitlines():
        own, _, shared = line.partition(" - ")
        device, root, path, options = own.split(" ")[2:6]
        kind, source, *filesystem = shared.split(" ")
        mounts.append(
            Mount(
                path=_unescaped(path),
                type=kind,
                source=source,
                readOnly="ro" in options.split(","),
                options=",".join([options, *filesystem]).split(","),
                device=device,
                root=_unescaped(root),
            )
        )
    return mounts


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)
