"""What piles up in the driver's container from one volume to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.model import Breach
from driverlab.contracts.csi.subject import Subject
from driverlab.scenario.faults import signals

# A child that has ended and was never waited for has no namespace any more, so children count too.
COUNTS = """
mounts=$(readlink "/proc/$0/ns/mnt") processes=0 descriptors=0 memory=0
for process in /proc/[0-9]*; do
  if [ "$(readlink "$process/ns/mnt")" = "$mounts" ] || grep -q "^PPid:.$0$" "$process/status"; then
    processes=$((processes + 1))
    descriptors=$((descriptors + $(ls "$process/fd" | wc -l)))
    memory=$((memory + 0 + $(awk '/^RssAnon:/ { kib = $2 } END { print kib + 0 }' "$process/status" || echo 0)))
  fi
done 2>/dev/null
echo "$processes $descriptors $memory"
"""
KIB_PER_VOLUME = 4096


@dataclass(frozen=True)
class Usage:
    processes: int
    descriptors: int
    memory_kib: int


def usage(subject: Subject) -> Usage:
    _, machine, container = subject.driver.plugin_pod(subject.node.name).locate(subject.driver.plugin().container)
    return Usage(*map(int, machine.check("sh", "-c", COUNTS, str(signals.first_process(machine, container))).split()))


def piling_up(series: Sequence[Usage], volumes: int) -> list[Breach]:
    """`series` is taken after each round of so many volumes. Only what grows with each volume of each round counts."""
    found = []
    for name, what, rule, step in (
        ("processes", "Processes pile", rules.GROWTH, 1),
        ("descriptors", "Open descriptors pile", rules.GROWTH, 1),
        ("memory_kib", "Memory piles", rules.MEMORY, KIB_PER_VOLUME),
    ):
        figures = [getattr(each, name) for each in series]
        if all(after - before >= volumes * step for before, after in pairwise(figures)):
            seen = f"{name}: {', '.join(map(str, figures))}, after each {volumes} volumes had come and gone"
            found.append(Breach(rule, f"{what} up in the driver's container.", seen=seen, fatal=False))
    return found
