"""The harness's own programs in pods, and calls to them through the API server."""

import json
import secrets
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from driverlab.components import health, proxying
from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object
from driverlab.providers.protocol import Cluster
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.scope import Scope, label_of, proxy_path
from driverlab.waiting import poll, scaled

PORT = 8080


@dataclass(frozen=True)
class Agent:
    cluster: Cluster
    pod: Object
    port: int = PORT

    def call(self, operation: str, /, **arguments: Any) -> Any:
        # Not as a body: the API server's proxy can cut off a reply that arrives while it is closing the request's.
        query = urlencode({"arguments": json.dumps(arguments)})
        path = proxy_path(self.cluster, self.pod, f"{operation}?{query}", self.port)
        headers = {"X-Control-Token": self.cluster.control_token}
        reply = self.cluster.api.send("POST", path, headers=headers, timeout=scaled(45))
        if reply.status != 200:
            text = reply.data.decode(errors="replace")[:200]
            raise CannotObserve(f"{label_of(self.pod)} does not answer: HTTP {reply.status}: {text}")
        return json.loads(reply.data)

    def insist(self, operation: str, /, **arguments: Any) -> Any:
        """Call a program that may still be starting."""
        problem = ""

        def attempt() -> list[Any] | None:
            nonlocal problem
            try:
                return [self.call(operation, **arguments)]
            except CannotObserve as error:
                problem = str(error)
                return None

        return poll(attempt, 30, lambda: EnvironmentFailure(problem), every=0.05)[0]


def start(
    place: Scope, node: str, program: str, arguments: list[str], mounts: dict[str, Object], name: str = "", **spec: Any
) -> Agent:
    """Run a program of runtime/agents in a privileged pod on a node."""
    place.images.add(proxying.agent_image())
    name = name or f"driverlab-{program.replace('_', '-')}-{secrets.token_hex(2)}"
    command = ["python", "-m", f"runtime.agents.{program}", str(PORT), *arguments]
    manifest = place.pod_manifest(
        name, command=command, mounts=mounts, nodeName=node, tolerations=[{"operator": "Exists"}], **spec
    )
    manifest["spec"]["containers"][0] |= {
        "image": proxying.AGENT_IMAGE,
        "env": [{"name": "CONTROL_TOKEN", "value": place.cluster.control_token}],
        "securityContext": {"privileged": True},
    }
    pod = place.create(manifest)
    health.wait_until_ready(place.cluster, f"driverlab's own agent {name}", [pod], None, 60, failure=EnvironmentFailure)
    return Agent(place.cluster, pod)
