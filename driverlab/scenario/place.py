"""A scenario's own namespace in one cluster, and what it does there."""

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driverlab.components import rendering
from driverlab.components.images import Images
from driverlab.errors import UsageError
from driverlab.kube import Object, name_of, unless_absent
from driverlab.providers import readiness
from driverlab.providers.protocol import Capability, Cluster
from driverlab.providers.spec import NodeSpec
from driverlab.scenario.faults import Fault, require
from driverlab.scenario.handles import Handle
from driverlab.scenario.helm import HelmRun
from driverlab.scenario.history import MANIFEST, History
from driverlab.scenario.mirrors import Mirror
from driverlab.scenario.nodes import Node
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import Probe, sampled
from driverlab.scenario.recording import Recorder
from driverlab.yamlfiles import substitute

IDLE = ["sh", "-c", "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"]


@dataclass
class Setting:
    """What all the places of one scenario share."""

    history: History
    namespace: str
    folder: Path
    """The scenario file's folder, to which its paths are relative."""
    several: bool
    helm: str | None = None
    places: list["Place"] = field(default_factory=list)
    undo: ExitStack = field(default_factory=ExitStack)
    flushers: list[Callable[[], None]] = field(default_factory=list)

    cleanup: list[Callable[[], None]] = field(default_factory=list)
    """Run, last first, when what the scenario made is removed."""

    def flush(self) -> None:
        """Bring into the history what is still only recorded in the cluster."""
        for flusher in self.flushers:
            flusher()


class Place:
    def __init__(self, setting: Setting, cluster: Cluster, images: Images, *, label: str = "") -> None:
        self.setting, self.cluster, self.images = setting, cluster, images
        self.api, self.history, self.namespace = cluster.api, setting.history, setting.namespace
        self.label = label or cluster.name
        self.made: list[Handle] = []
        self.mirrors: dict[tuple[str, str | None, str | None], Mirror] = {}
        self._recorder = Recorder(self.history, f"{self.label}:" if setting.several or label else "")
        self.lane = self._recorder.lane
        setting.places.append(self)

    def open(self) -> None:
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})
        self.mirror("v1/Node", None)
        self.follow(self.namespace)

    def follow(self, namespace: str) -> None:
        """Record this namespace's pods and events in the history, and save them after a failure."""
        for kind in ("v1/Pod", "v1/Event"):
            self.mirror(kind, namespace)

    def unique(self, name: str) -> str:
        """A name for a cluster-wide object that no other scenario or run uses."""
        return f"{self.namespace}-{name}"

    @property
    def nodes(self) -> list[str]:
        """The nodes that take ordinary pods."""
        return [name_of(node) for node in self.api.select("v1/Node") if takes_pods(node)]

    def apply(self, obj: Object) -> Handle:
        """Create or update an object: in this namespace, unless it names another. What is new goes at the end."""
        obj = self._placed(obj)
        handle = self._handle(obj)
        self.history.redactor.learn_from(obj)
        new = self.api.current(obj) is None
        self.history.action(f"apply {handle.label}", self.kubectl("apply", "--server-side", "-f", MANIFEST), [obj])
        self.cluster.apply(self.images.rewritten(obj))
        if new:
            self.made.append(handle)
        if obj["kind"] == "Namespace":
            readiness.namespace(self.cluster, handle.name)
        return handle

    def apply_file(self, path: str | Path, **variables: str) -> list[Handle]:
        """Apply a file or a folder, with ${NAMESPACE} and each given variable filled in."""
        located = self.setting.folder / path
        objects = substitute(rendering.read(located), {"NAMESPACE": self.namespace, **variables}, located)
        return [self.apply(obj) for obj in objects]

    def preview(self, obj: Object) -> Object:
        """The object as the API server would create it, after admission. Nothing is stored."""
        return self.api.create(self._placed(obj), dry_run=True)

    def pod(
        self, name: str, *, command: Sequence[str] = IDLE, mounts: dict[str, Object] | None = None, **spec: Any
    ) -> Pod:
        """Create a busybox pod that idles. `mounts` maps each path to a volume; `spec` adds to the pod's spec."""
        handle = self.apply(self.pod_manifest(name, command=command, mounts=mounts, **spec))
        assert isinstance(handle, Pod)
        return handle

    def pod_manifest(
        self, name: str, *, command: Sequence[str] = IDLE, mounts: dict[str, Object] | None = None, **spec: Any
    ) -> Object:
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

    def delete(self, *handles: Handle, grace: int | None = None) -> None:
        """Begin to delete objects. To wait, check `exists()`."""
        for handle in handles:
            options = [] if grace is None else [f"--grace-period={grace}", *["--force"] * (grace == 0)]
            self.history.action(f"delete {handle.label}", handle.kubectl("delete", *options))
            if not handle.place.cluster.delete(handle.manifest, grace=grace):
                raise UsageError(f"{handle.label} was not made by driverlab, so it is left alone.")

    def object(self, kind: str, name: str, namespace: str | None = None) -> Handle:
        """A handle on an object that need not exist yet."""
        resource = self.api.resource(kind)
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        return self._handle(
            self._placed({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
        )

    def find_pod(self, name: str, namespace: str | None = None) -> Pod:
        return Pod(self, self.object("v1/Pod", name, namespace).manifest)

    def objects(
        self, kind: str, *, labels: str | None = None, namespace: str | None = None, everywhere: bool = False
    ) -> Probe[list[Object]]:
        """All objects of a kind that match a label selector."""
        resource = self.api.resource(kind)
        scope = (namespace or self.namespace) if resource.namespaced and not everywhere else None
        command = self.kubectl(
            "get", resource.plural, *([f"--selector={labels}"] if labels else []), "-owide", namespace=scope
        )
        description = f"the {resource.plural}" + (f" with {labels}" if labels else "")
        return Probe(description, self.mirror(kind, scope, labels), command)

    def serves(self, kind: str) -> Probe[bool]:
        """Whether the server has a kind, given with its API version."""

        def read() -> bool:
            with unless_absent():
                return bool(self.api.at(self.api.server).snapshot(kind, self.namespace))
            return False

        return sampled(f"whether {kind} is served", read)

    def pods(self, labels: str, namespace: str | None = None) -> list[Pod]:
        """The pods that match now, less those that are being deleted."""
        found = self.api.select("v1/Pod", namespace or self.namespace, labels=labels)
        return [Pod(self, pod) for pod in found if not pod["metadata"].get("deletionTimestamp")]

    def node(self, name: str) -> Node:
        return Node(self, name)

    def add_node(self, labels: dict[str, str] | None = None) -> Node:
        """Join a new node, and return when it is Ready. It is removed when the scenario ends."""
        require(self, Capability.NODE_JOIN)
        spec, added = NodeSpec(labels=labels or {}), []

        def join() -> None:
            added.append(self.cluster.add_node(spec))
            readiness.finish(self.cluster, {added[0]: spec})

        def leave() -> None:
            for name in added:
                self.cluster.remove_node(name)
                self.cluster.forget_node(name)

        joined = Fault(self, "a new node has joined", join, leave)
        node = Node(self, added[0])
        node.joined = joined
        return node

    def stop_api_server(self) -> Fault:
        require(self, Capability.API_RESTART)
        return Fault(self, "the API server is down", self.cluster.stop_api_server, self.cluster.start_api_server)

    def restart_api_server(self) -> None:
        self.stop_api_server().undo()

    def helm(self, *arguments: str, values: Object | None = None) -> HelmRun:
        """Start Helm, in this namespace unless told otherwise. `wait` for it, or follow its `status`."""
        return HelmRun(self, arguments, values)

    def mirror(self, kind: str, namespace: str | None, labels: str | None = None) -> Mirror:
        resource = self.api.resource(kind)
        key = (f"{resource.api_version}/{resource.kind}", namespace, labels)
        if key not in self.mirrors:
            self.mirrors[key] = Mirror(self.api, *key, self._recorder)
        return self.mirrors[key]

    def kubectl(self, *arguments: str, namespace: str | None = None) -> list[str]:
        context = [f"--context={self.cluster.name}"] if len(self.setting.places) > 1 else []
        return ["kubectl", *context, *(["-n", namespace] if namespace else []), *arguments]

    def _placed(self, obj: Object) -> Object:
        if not (isinstance(obj, dict) and {"apiVersion", "kind", "metadata"} <= obj.keys()):
            raise UsageError("An object needs apiVersion, kind and metadata.", "For a YAML file, use apply_file.")
        obj = copy.deepcopy(obj)
        if self.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced:
            obj["metadata"].setdefault("namespace", self.namespace)
        return obj

    def _handle(self, obj: Object) -> Handle:
        return Pod(self, obj) if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod") else Handle(self, obj)


def takes_pods(node: Object) -> bool:
    """Whether it is meant to. A passing taint, such as not-ready, does not count, but a cordon does."""
    passing = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    taints = [
        t for t in node["spec"].get("taints", []) if t["effect"] != "PreferNoSchedule" and t["key"] not in passing
    ]
    return not taints and node["metadata"].get("labels", {}).get("kubernetes.io/os") == "linux"
