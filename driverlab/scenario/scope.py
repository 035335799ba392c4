"""A scenario's namespace in one cluster, as far as handles and faults need it."""

import copy
import json
from collections.abc import Sequence
from typing import Any

import pytest

from driverlab.components import agent_pods
from driverlab.components.images import Images
from driverlab.errors import UsageError
from driverlab.kube import Object, name_of, namespace_of
from driverlab.providers import readiness
from driverlab.providers.protocol import Capability, Cluster
from driverlab.providers.recovery import Recovery, reference_to
from driverlab.reports.ownership import Ownership
from driverlab.scenario.checks.watches import Mirror
from driverlab.scenario.context import ScenarioContext
from driverlab.scenario.history import MANIFEST
from driverlab.scenario.history.recorder import Recorder
from driverlab.scenario.refusals import attributed

IDLE = ["sh", "-c", "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"]


class Scope:
    def __init__(self, setting: ScenarioContext, cluster: Cluster, images: Images, *, label: str = "") -> None:
        self.context = setting
        self.cluster, self.images, self.history = cluster, images, setting.history
        self.api = cluster.api
        """The cluster's API client. What is done through it is neither recorded nor cleared up."""
        self.namespace = setting.namespace
        """The scenario's own namespace."""
        self.label = label or cluster.name
        self.created: list[Object] = []
        self.mirrors: dict[tuple[str, str | None, str | None], Mirror] = {}
        self.ownership = Ownership(cluster)
        """@private Which of the cluster's objects the run made. No others go into the history or the evidence."""
        prefix = f"{self.label}:" if setting.several or label else ""
        self._recorder = Recorder(self.history, prefix, self.ownership.includes)
        self.lane = self._recorder.lane

    def create(self, obj: Object) -> Object:
        """@private Apply an object and record that. Return it with its namespace filled in."""
        obj = self.placed(obj)
        self.history.redactor.learn_from(obj)
        new = self.api.current(obj) is None
        if new:
            self.ownership.add(obj)
        self.history.action(f"apply {label_of(obj)}", self.kubectl("apply", "--server-side", "-f", MANIFEST), [obj])
        self.images.require_available([rewritten := self.images.rewritten(obj)])
        with attributed(self.api, obj):
            self.cluster.apply(rewritten)
        if new:
            self.created.append(obj)
        if new and not namespace_of(obj):
            self.context.journal.add(Recovery(action="delete", target=reference_to(obj), cluster=self.cluster.name))
        if obj["kind"] == "Namespace":
            readiness.namespace(self.cluster, name_of(obj))
        return obj

    def placed(self, obj: Object) -> Object:
        """@private Return a copy of an object, in this namespace unless it names another."""
        if not (isinstance(obj, dict) and {"apiVersion", "kind", "metadata"} <= obj.keys()):
            raise UsageError("An object needs apiVersion, kind and metadata.", "For a YAML file, use apply_file.")
        obj = copy.deepcopy(obj)
        if self.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced:
            obj["metadata"].setdefault("namespace", self.namespace)
        return obj

    def pod_manifest(
        self, name: str, *, command: Sequence[str] = IDLE, mounts: dict[str, Object] | None = None, **spec: Any
    ) -> Object:
        """Return the object that `pod` would create, to change before it is applied."""
        volumes = {path: {"name": f"volume-{n}", **volume} for n, (path, volume) in enumerate((mounts or {}).items())}
        container: Object = {
            "name": "main",
            "image": "busybox",
            "imagePullPolicy": "IfNotPresent",
            "command": list(command),
        }
        container["volumeMounts"] = [{"name": v["name"], "mountPath": path} for path, v in volumes.items()]
        defaults = {"containers": [container], "volumes": list(volumes.values()), "terminationGracePeriodSeconds": 2}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {**defaults, **spec}}

    def mirror(self, kind: str, namespace: str | None, labels: str | None = None) -> Mirror:
        """@private Return the watch of a kind, which is started at its first use and feeds the history."""
        resource = self.api.resource(kind)
        key = (f"{resource.api_version}/{resource.kind}", namespace, labels)
        if key not in self.mirrors:
            self.mirrors[key] = Mirror(self.api, *key, self._recorder)
        return self.mirrors[key]

    def follow(self, namespace: str) -> None:
        """Record this namespace's pods and events in the history, and save them after a failure."""
        for kind in ("v1/Pod", "v1/Event"):
            self.mirror(kind, namespace)

    def kubectl(self, *arguments: str, namespace: str | None = None) -> list[str]:
        """@private Return a kubectl command for this cluster, as the history shows it. It is not run."""
        context = [f"--context={self.cluster.name}"] if self.context.several or self.context.has_workspaces else []
        return ["kubectl", *context, *(["-n", namespace] if namespace else []), *arguments]


def label_of(obj: Object) -> str:
    return f"{obj['kind'].lower()}/{name_of(obj)}"


def require(place: Scope, capability: Capability) -> None:
    """Skip a scenario that needs more than it declared. The nodes of a borrowed cluster are given their agent."""
    if missing := place.cluster.lack(capability):
        pytest.skip(f"it needs {capability}: {missing}")
    on_nodes = capability in (Capability.NODE_ACCESS, Capability.NODE_RESTART)
    if on_nodes and place.cluster.is_borrowed and not place.context.nodes_with_agents:
        nodes = agent_pods.ready_nodes(place.cluster)
        agent_pods.start_node_agent(place.images, nodes)
        place.context.nodes_with_agents |= {(place.cluster.name, node) for node in nodes}


def proxy_path(cluster: Cluster, target: Object, path: str, port: int | str) -> str:
    """Return where the API server passes a request on to a pod or a Service."""
    scheme, _, number = str(port).rpartition(":")
    name = ":".join(filter(None, [scheme, name_of(target), number]))
    kind = f"{target['apiVersion']}/{target['kind']}"
    return f"{cluster.api.path(kind, namespace=namespace_of(target))}/{name}/proxy/{path.lstrip('/')}"


def encoded(body: Any) -> bytes | None:
    return body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
