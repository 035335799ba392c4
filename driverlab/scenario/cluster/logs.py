"""A container's whole log. The API gives only what has been written since the kubelet last rotated it."""

from driverlab.kube import Object, name_of, namespace_of, statuses
from driverlab.providers.protocol import Capability
from driverlab.scenario.scope import Scope

ROTATED = """
for file in "$0".log.*; do
  case $file in *.gz) zcat "$file" ;; *.tmp) ;; *) cat "$file" ;; esac
done 2>/dev/null || :
"""


def folder_of(pod: Object) -> str:
    """Return where its containers' logs lie on its node."""
    return f"/var/log/pods/{namespace_of(pod)}_{name_of(pod)}_{pod['metadata']['uid']}"


class WholeLog:
    """The node is asked at the first reading, and then only when the API's part has begun anew."""

    def __init__(self, place: Scope, pod: Object, container: str | None) -> None:
        self._place, self._pod, self._container = place, pod, container
        self._rotated, self._current = "", ""

    def read(self) -> str:
        current = self._place.api.logs(self._pod, self._container)
        if not (self._current and current.startswith(self._current)):
            self._rotated = self._read_rotated()
        self._current = current
        return self._rotated + current

    def _read_rotated(self) -> str:
        pod = None if self._place.cluster.lack(Capability.NODE_ACCESS) else self._place.api.current(self._pod)
        if not (pod and pod["spec"].get("nodeName")):
            return ""
        name = self._container or pod["spec"]["containers"][0]["name"]
        restarts = next((status["restartCount"] for status in statuses(pod) if status["name"] == name), 0)
        machine = self._place.cluster.node(pod["spec"]["nodeName"])
        return without_prefixes(machine.run(["sh", "-c", ROTATED, f"{folder_of(pod)}/{name}/{restarts}"]).text)


def without_prefixes(file: str) -> str:
    """The runtime begins each line with a time, a stream, and P where the program's own line goes on."""
    lines = (line.split(" ", 3) for line in file.split("\n"))
    return "".join(parts[3] + ("" if parts[2] == "P" else "\n") for parts in lines if len(parts) == 4)
