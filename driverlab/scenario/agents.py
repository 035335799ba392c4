"""The harness's own programs in pods, and calls to them through the API server."""

import json
import secrets
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from driverlab.components import health, proxying
from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object
from driverlab.scenario.handles import Handle
from driverlab.scenario.probes import CannotObserve
from driverlab.waiting import poll

if TYPE_CHECKING:
    from driverlab.scenario.place import Place

PORT = 8080


def call(pod: Handle, port: int, operation: str, **arguments: Any) -> Any:
    headers = {"X-Control-Token": pod.place.cluster.control_token}
    # Not as a body: the API server's proxy can cut off a reply that arrives while it is still closing the request's.
    status, text = pod.request(
        "POST", f"{operation}?{urlencode({'arguments': json.dumps(arguments)})}", port, headers=headers
    )
    if status != 200:
        raise CannotObserve(f"{pod.label} does not answer: HTTP {status}: {text[:200]}")
    return json.loads(text)


def insist(pod: Handle, port: int, operation: str, **arguments: Any) -> Any:
    """Call a program that may still be starting."""
    problem = ""

    def attempt() -> list[Any] | None:
        nonlocal problem
        try:
            return [call(pod, port, operation, **arguments)]
        except CannotObserve as error:
            problem = str(error)
            return None

    return poll(attempt, 30, lambda: EnvironmentFailure(problem), every=0.05)[0]


def start(
    place: "Place",
    node: str,
    program: str,
    arguments: list[str],
    mounts: dict[str, Object],
    name: str = "",
    **spec: Any,
) -> Handle:
    """Run a program of runtime/ in a privileged pod on a node."""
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
    pod = place.apply(manifest)
    health.wait_until_ready(place.cluster, name, [pod.manifest], None, 60)
    return pod
