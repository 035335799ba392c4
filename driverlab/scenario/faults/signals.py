"""Signalling a container's processes from its node."""

from driverlab.providers.protocol import Machine
from driverlab.scenario.checks.probes import CannotObserve

# Its processes are those that share its first one's mount namespace: that holds with or without cgroups.
SIGNAL = """
[ -n "$first" ] && mounts=$(readlink "/proc/$first/ns/mnt") || exit 9
kill "-$2" "$first"
for process in /proc/[0-9]*; do
  if [ "$(readlink "$process/ns/mnt")" = "$mounts" ]; then kill "-$2" "${process#/proc/}"; fi
done 2>/dev/null
exit 0
"""
NOT_RUNNING = 9


def first_process(node: Machine, container_id: str) -> int:
    if not (found := node.check("sh", "-c", node.first_process, "sh", container_id.rpartition("/")[2]).strip()):
        raise CannotObserve(f"The container is not running on {node.name}.")
    return int(found)


def command(node: Machine, container_id: str, signal: str) -> list[str]:
    return ["sh", "-c", f"first=$({node.first_process}){SIGNAL}", "sh", container_id.rpartition("/")[2], signal]


def send(node: Machine, container_id: str, signal: str, *, must_run: bool = True) -> None:
    output = node.run(command(node, container_id, signal))
    if output.status and (must_run or output.status != NOT_RUNNING):
        raise CannotObserve(f"The container is not running on {node.name}. {output.complaint}")
