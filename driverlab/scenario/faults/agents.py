"""The harness's own programs in pods, and calls to them through the API server."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from driverlab.components import agent_pods, health
from driverlab.components.agent_image import agent_image
from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object
from driverlab.providers.protocol import AGENT_PORT, Cluster
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.scope import Scope, label_of
from driverlab.waiting import poll, scaled


@dataclass(frozen=True)
class Agent:
    cluster: Cluster
    pod: Object
    port: int = AGENT_PORT

    def call(self, operation: str, /, **arguments: Any) -> Any:
        status, body = self.cluster.ask(
            self.pod, self.port, operation, arguments, scaled(45) + arguments.get("timeout", 0)
        )
        if status != 200:
            text = body.decode(errors="replace")[:200]
            raise CannotObserve(f"{label_of(self.pod)} does not answer: HTTP {status}: {text}")
        return json.loads(body)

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


def node_agent(place: Scope, node: str) -> Agent:
    """Return the node's agent, which is installed when it is first needed."""
    pod = place.cluster.node_agent(node) if (place.cluster.name, node) in place.context.nodes_with_agents else None
    if not pod:
        agent_pods.start_node_agent(place.images, [node])
        place.context.nodes_with_agents.add((place.cluster.name, node))
    if not (pod := pod or place.cluster.node_agent(node)):
        raise CannotObserve(f"The node agent on {node} has gone.")
    return Agent(place.cluster, pod)


def start(place: Scope, node: str, program: str, arguments: list[str], mounts: dict[str, Object]) -> Agent:
    """Run a program of runtime/agents in a privileged pod on a node, for this scenario."""
    place.images.add(agent_image(place.cluster))
    name = f"driverlab-{program.replace('_', '-')}-{secrets.token_hex(2)}"
    manifest = place.pod_manifest(name, mounts=mounts, nodeName=node, tolerations=[{"operator": "Exists"}])
    container = agent_pods.container(place.cluster, program, *arguments)
    manifest["spec"]["containers"][0] |= {**container, "securityContext": {"privileged": True}}
    pod = place.create(manifest)
    health.wait_until_ready(place.cluster, f"driverlab's own agent {name}", [pod], None, 60, failure=EnvironmentFailure)
    return Agent(place.cluster, pod)
