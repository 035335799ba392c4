"""A node of somebody else's cluster, reached through the node agent's pod."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, Object, Output, name_of
from driverlab.providers.protocol import AGENT_NAMESPACE, AGENT_PORT, Cluster, Machine
from driverlab.toolchain import conda
from driverlab.waiting import poll, scaled

KUBELET_SECONDS, BOOT_SECONDS = 120, 900
# A node that is itself a container keeps its host's boot id, but not its first process.
_BOOT = "cat /proc/sys/kernel/random/boot_id; cut -d ' ' -f 22 /proc/1/stat"
_KUBELET = 'for name in $(grep -lx kubelet /proc/[0-9]*/comm 2>/dev/null); do echo "$name" | cut -d / -f 3; done'


class AgentNode(Machine):
    """Its kubelet and its power come back by themselves, since the way to the agent leads through both."""

    # Every runtime names a container's cgroup after its id. CRI-O's monitor has one of its own.
    first_process = """grep "$1" /proc/[0-9]*/cgroup 2>/dev/null | grep -v conmon | cut -d / -f 3 | sort -u |
while read -r id; do sed "s/.*) /$id /" "/proc/$id/stat"; done 2>/dev/null |
awk '$2 != "Z" { print $21, $1 }' | sort -n -k 1,1 -k 2,2 | awk 'NR == 1 { print $2 }'"""

    def __init__(self, cluster: Cluster, name: str) -> None:
        super().__init__(name)
        self._cluster, self._before = cluster, ""
        self._pod: Object | None = None

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        prefix, cluster = self._call("prefix"), self._cluster
        kubectl = [str(conda.kubectl(cluster.record.spec.k8s)), f"--kubeconfig={cluster.kubeconfig}"]
        options = [f"--cache-dir={cluster.folder / 'kubectl-cache'}", f"--namespace={AGENT_NAMESPACE}", "--stdin"]
        return [
            *kubectl,
            "exec",
            *options,
            f"--tty={str(terminal).lower()}",
            name_of(self._agent()),
            "--",
            *prefix,
            *argv,
        ]

    def run(self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float = 30) -> Output:
        done = self._call("run", argv=list(argv), seconds=scaled(timeout), stdin=base64.b64encode(stdin).decode())
        if not done:
            raise EnvironmentFailure(f"{argv[0]} on {self.name} did not end within {timeout} s.")
        return Output(done["status"], base64.b64decode(done["stdout"]), base64.b64decode(done["stderr"]))

    def defer(self, name: str, argv: Sequence[str] | None) -> None:
        self._call("defer", name=name, argv=argv and list(argv))

    def logs(self) -> dict[str, str]:
        return {}

    def stop_kubelet(self) -> None:
        if not (found := self.check("sh", "-c", _KUBELET)):
            raise EnvironmentFailure(f"{self.name} has no process named kubelet, which could be restarted.")
        self._before = found
        self._soon(f"kill -KILL {' '.join(found.split())}")

    def start_kubelet(self) -> None:
        self._wait_for_another(_KUBELET, KUBELET_SECONDS, f"Nothing on {self.name} has started its kubelet again.")

    def power_off(self) -> None:
        self._before = self.check("sh", "-c", _BOOT)
        # A mount whose server has gone would hold `sync` up for good.
        self._soon("sync & timeout 20 sh -c 'while pidof sync; do sleep 1; done'; reboot -f -n")

    def power_on(self) -> None:
        self._wait_for_another(_BOOT, BOOT_SECONDS, f"{self.name} has not come back from its reboot.")

    def _soon(self, script: str) -> None:
        """Run what would cut off its own reply."""
        self.check("sh", "-c", f"(sleep 0.5; {script}) </dev/null >/dev/null 2>&1 &")

    def _wait_for_another(self, script: str, seconds: float, failure: str) -> None:
        def has_changed() -> bool:
            with suppress(EnvironmentFailure, KubeError):
                return self.check("sh", "-c", script) not in ("", self._before)
            return False

        poll(has_changed, seconds, lambda: EnvironmentFailure(failure), every=0.5)

    def _agent(self) -> Object:
        self._pod = self._pod or self._cluster.node_agent(self.name)
        if not self._pod:
            raise EnvironmentFailure(f"The node agent does not run on {self.name}.", "A `check` or `e2e` installs it.")
        return self._pod

    def _call(self, operation: str, **arguments: Any) -> Any:
        seconds = arguments.get("seconds", 0) + scaled(15)
        status, body = self._cluster.ask(self._agent(), AGENT_PORT, operation, arguments, seconds)
        if status != 200:
            self._pod = None
            raise EnvironmentFailure(f"The node agent on {self.name} does not answer: {body.decode(errors='replace')}")
        return json.loads(body)
