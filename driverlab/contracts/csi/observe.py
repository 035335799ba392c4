"""Looking at a node from outside the driver."""

from collections.abc import Sequence
from typing import TypedDict

from driverlab.providers.protocol import Machine
from driverlab.scenario.cluster.mounts import Mount, parse_mounts

# A mounted path is not touched: its filesystem may hang, or its driver may be stalled.
KINDS = """
cat /proc/1/mountinfo; echo
for path; do
  if grep -qF " $path " /proc/1/mountinfo; then echo filled
  elif [ -L "$path" ] || [ -b "$path" ]; then echo link-or-device
  elif [ ! -e "$path" ]; then echo absent
  elif [ -d "$path" ] && [ -n "$(ls -A "$path")" ]; then echo filled
  else echo empty; fi
done
"""
DEAD = """
for path; do
  grep -qF " $path " /proc/1/mountinfo || continue
  said=$(timeout -s KILL 3 stat -f "$path" 2>&1 >/dev/null) && continue
  grep -qF " $path " /proc/1/mountinfo && echo "$path: ${said:-it does not answer}" | sed "s|: stat: .*: |: |"
done; :
"""

# The kernel never gives a sequence number twice, so it tells this attachment from a later one. Linux has
# them since 5.15.
LOOPS = """
for device in /sys/block/loop*; do
  read -r file <"$device/loop/backing_file" || continue
  read -r number <"$device/diskseq" || number=$file
  echo "$number\t$file"
done 2>/dev/null; :
"""


def parse_loops(text: str) -> dict[str, str]:
    """The file behind each attachment of a loop device, from the output of LOOPS."""
    return dict(line.split("\t", 1) for line in text.splitlines())


class PathState(TypedDict):
    """A call's target or staging path, as its node showed it just after the answer."""

    kind: str
    """One of absent, empty, filled and link-or-device."""
    mounts: list[Mount]
    held: bool
    """The reply was still held, so Kubernetes had changed nothing."""


def states_of(machine: Machine, paths: Sequence[str]) -> list[PathState]:
    table, _, kinds = machine.check("sh", "-c", KINDS, "sh", *paths).partition("\n\n")
    mounts = parse_mounts(table)
    pairs = zip(paths, kinds.split(), strict=True)
    return [PathState(kind=kind, mounts=beneath(mounts, path), held=True) for path, kind in pairs]


def dead_mounts(machine: Machine, paths: Sequence[str]) -> list[str]:
    """Return a line for each of these paths that is mounted, and whose filesystem fails or does not answer."""
    return machine.check("sh", "-c", DEAD, "sh", *paths).splitlines()


def beneath(mounts: Sequence[Mount], path: str) -> list[Mount]:
    return [mount for mount in mounts if f"{mount['path']}/".startswith(f"{path}/")]
