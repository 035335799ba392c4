"""What piles up in the driver's container from one volume to the next."""

from driverlab.contracts.csi.target import CsiTarget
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


def usage(target: CsiTarget) -> dict[str, int]:
    _, machine, container = target.driver.plugin_pod(target.node.name).locate(target.driver.plugin().container)
    counts = machine.check("sh", "-c", COUNTS, str(signals.first_process(machine, container))).split()
    return dict(zip(("processes", "descriptors", "memory_kib"), map(int, counts), strict=True))
