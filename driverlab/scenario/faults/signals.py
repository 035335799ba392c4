"""Signalling a container's processes from its node."""

from driverlab.providers.protocol import Machine
from driverlab.scenario.checks.probes import CannotObserve

FIRST = """first=$(ctr --namespace k8s.io task list | awk -v id="$1" '$1 == id && $3 == "RUNNING" { print $2 }')"""
# Its processes are those that share its first one's mount namespace: that holds with or without cgroups.
SIGNAL = (
    FIRST
    + """
[ -n "$first" ] && mounts=$(readlink "/proc/$first/ns/mnt") || exit 9
kill "-$2" "$first"
for process in /proc/[0-9]*; do
  if [ "$(readlink "$process/ns/mnt")" = "$mounts" ]; then kill "-$2" "${process#/proc/}"; fi
done 2>/dev/null
exit 0
"""
)
NOT_RUNNING = 9


def first_process(node: Machine, container_id: str) -> int:
    if not (found := node.check("sh", "-c", f"{FIRST}; echo $first", "sh", container_id.rpartition("/")[2]).strip()):
        raise CannotObserve(f"The container is not running on {node.name}.")
    return int(found)


def command(container_id: str, signal: str) -> list[str]:
    return ["sh", "-c", SIGNAL, "sh", container_id.rpartition("/")[2], signal]


def send(node: Machine, container_id: str, signal: str, *, must_run: bool = True) -> None:
    output = node.run(command(container_id, signal))
    if output.status and (must_run or output.status != NOT_RUNNING):
        raise CannotObserve(f"The container is not running on {node.name}. {output.complaint}")
