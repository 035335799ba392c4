"""Looking at a node from outside the driver."""

import math
import re
from collections.abc import Sequence
from typing import TypedDict

from driverlab.providers.protocol import Machine
from driverlab.scenario.cluster.mounts import Mount, parse_mounts
from driverlab.waiting import scaled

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
  said=$(timeout -s KILL "$0" stat -f "$path" 2>&1 >/dev/null) && continue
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
# `losetup -f` takes the first that is free, whether or not it has a file.
FREE_LOOP = """
for device in $(ls "$0/sys/block" | sed -n 's/^loop//p' | sort -n); do
  [ -e "$0/sys/block/loop$device/loop" ] && continue
  [ -e "$0/dev/loop$device" ] || echo "loop$device"
  break
done
"""
OVERLOADED_PERCENT = 75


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
    return machine.check("sh", "-c", DEAD, str(math.ceil(scaled(3))), *paths).splitlines()


def beneath(mounts: Sequence[Mount], path: str) -> list[Mount]:
    return [mount for mount in mounts if f"{mount['path']}/".startswith(f"{path}/")]


def is_overloaded(pressure: str) -> bool:
    """Say whether, by /proc/pressure/cpu, some process has waited for a processor for most of the last minute."""
    return float(pressure.split()[2].partition("=")[2]) > OVERLOADED_PERCENT


def mentions_loop_devices(texts: Sequence[str]) -> bool:
    return any(re.search(r"losetup|loop ?device|/dev/loop", text, re.IGNORECASE) for text in texts)


def missing_loop_device(node: Machine) -> str:
    """Return the name of the next free loop device if the node has no file for it."""
    return node.check("sh", "-c", FREE_LOOP, "").strip()
