"""A scenario's own namespace in one cluster, and what it does there."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from driverlab.components import agent_pods, rendering
from driverlab.components.confining import ARCHITECTURE
from driverlab.errors import UsageError
from driverlab.kube import KubeError, Labels, Object, name_of, selector, unless_absent
from driverlab.providers import readiness
from driverlab.providers.protocol import Capability, Cluster
from driverlab.providers.recovery import Recovery
from driverlab.providers.spec import NodeSpec
from driverlab.scenario.checks.probes import Probe, sampled
from driverlab.scenario.cluster import disks
from driverlab.scenario.cluster.disks import Disk
from driverlab.scenario.cluster.handles import Handle
from driverlab.scenario.cluster.helm import HelmRun
from driverlab.scenario.cluster.nodes import Node
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.refusals import attributed
from driverlab.scenario.scope import IDLE, Scope, require
from driverlab.yamlfiles import substitute


class Place(Scope):
    """A scenario's own namespace in one cluster. `lab` is the first cluster's, and `lab.at(name)` gives another."""

    def open(self) -> None:
        """@private Make the namespace and begin to record. The runner calls this."""
        # Somebody else's cluster may refuse by default what a scenario's pods need, such as being root.
        labels = {"labels": agent_pods.PRIVILEGED} if self.cluster.is_borrowed else {}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace, **labels}})
        self.mirror("v1/Node", None)
        self.follow(self.namespace)

    def unique(self, name: str) -> str:
        """Return a name for a cluster-wide object that no other scenario or run uses."""
        return f"{self.namespace}-{name}"

    @property
    def nodes(self) -> list[str]:
        """The nodes that take ordinary pods."""
        return usable_nodes(self.cluster)

    def apply(self, obj: Object) -> Handle:
        """Create or update an object: in this namespace, unless it names another. What is new goes at the end."""
        return self._handle(self.create(obj))

    def apply_file(self, path: str | Path, **variables: str) -> list[Handle]:
        """Apply a file or a directory, with ${NAMESPACE} and each given variable filled in."""
        located = self.context.folder / path
        objects = substitute(rendering.read(located), {"NAMESPACE": self.namespace, **variables}, located)
        return [self.apply(obj) for obj in objects]

    def preview(self, obj: Object) -> Object:
        """Return the object as the API server would create it, after admission. Nothing is stored."""
        obj = self.placed(obj)
        with attributed(self.api, obj):
            return self.api.create(obj, dry_run=True)

    def pod(
        self, name: str, *, command: Sequence[str] = IDLE, mounts: dict[str, Object] | None = None, **spec: Any
    ) -> Pod:
        """Create a busybox pod that idles. `mounts` maps each path to a volume; `spec` adds to the pod's spec."""
        handle = self.apply(self.pod_manifest(name, command=command, mounts=mounts, **spec))
        assert isinstance(handle, Pod)
        return handle

    def delete(self, *handles: Handle, grace: int | None = None) -> None:
        """Begin to delete objects. To wait, check `exists()`."""
        for handle in handles:
            options = [] if grace is None else [f"--grace-period={grace}", *["--force"] * (grace == 0)]
            self.history.action(f"delete {handle.label}", handle.kubectl("delete", *options))
            if not handle.place.cluster.delete(handle.manifest, grace=grace):
                raise UsageError(f"{handle.label} was not made by driverlab, so it is left alone.")

    def object(self, kind: str, name: str, namespace: str | None = None) -> Handle:
        """Return a handle on an object that need not exist yet."""
        resource = self.api.resource(kind)
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        return self._handle(
            self.placed({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
        )

    def find_pod(self, name: str, namespace: str | None = None) -> Pod:
        """Return a handle on a pod that need not exist yet."""
        return Pod(self, self.object("v1/Pod", name, namespace).manifest)

    def objects(
        self, kind: str, *, labels: Labels | None = None, namespace: str | None = None, everywhere: bool = False
    ) -> Probe[list[Object]]:
        """Probe all objects of a kind that match a label selector."""
        resource, labels = self.api.resource(kind), selector(labels)
        scope = (namespace or self.namespace) if resource.namespaced and not everywhere else None
        command = self.kubectl(
            "get", resource.plural, *([f"--selector={labels}"] if labels else []), "-owide", namespace=scope
        )
        description = f"the {resource.plural}" + (f" with {labels}" if labels else "")

        def doubt() -> str | None:
            return f"there is no namespace {namespace}" if namespace and not self._has_namespace(namespace) else None

        return Probe(description, self.mirror(kind, scope, labels), command, doubt=doubt)

    def serves(self, kind: str) -> Probe[bool]:
        """Probe whether the server has a kind, given with its API version."""

        def read() -> bool:
            with unless_absent():
                return bool(self.api.at(self.api.server).snapshot(kind, self.namespace))
            return False

        return sampled(f"whether {kind} is served", read)

    def pods(self, labels: Labels, namespace: str | None = None) -> list[Pod]:
        """Return the pods that match now, less those that are being deleted."""
        found = self.api.select("v1/Pod", namespace or self.namespace, labels=labels)
        return [Pod(self, pod) for pod in found if not pod["metadata"].get("deletionTimestamp")]

    def node(self, name: str) -> Node:
        """Return a handle on a node."""
        return Node(self, name)

    def new_disk(self, size: str = "1Gi") -> Disk:
        """Make a blank disk, for `node.plug_disk`."""
        return disks.make(self, size)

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

        recovery = [Recovery(action="keep-nodes", nodes=list(map(name_of, self.api.select("v1/Node"))))]
        joined = Fault(self, "a new node has joined", join, leave, provokes=False, recovery=recovery)
        node = Node(self, added[0])
        node.joined = joined
        return node

    def stop_api_server(self) -> Fault:
        """Stop the API server, until the fault is undone."""
        require(self, Capability.API_RESTART)
        cluster, recovery = self.cluster, [Recovery(action="start-api-server")]
        return Fault(
            self, "the API server is down", cluster.stop_api_server, cluster.start_api_server, recovery=recovery
        )

    def restart_api_server(self) -> None:
        """Stop the API server and start it again."""
        self.stop_api_server().undo()

    def helm(self, *arguments: str, values: Object | None = None) -> HelmRun:
        """Start Helm, in this namespace unless told otherwise. `wait` for it, or follow its `status`."""
        return HelmRun(self, arguments, values)

    def _has_namespace(self, namespace: str) -> bool:
        with suppress(KubeError):
            return bool(self.api.get("v1/Namespace", namespace))
        return True

    def _handle(self, obj: Object) -> Handle:
        return Pod(self, obj) if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod") else Handle(self, obj)


def usable_nodes(cluster: Cluster) -> list[str]:
    """Of a mixed cluster, only those that can run the images that are built for it."""
    nodes = filter(takes_pods, cluster.api.select("v1/Node"))
    return [name_of(n) for n in nodes if n["metadata"]["labels"].get(ARCHITECTURE) in (None, cluster.architecture)]


def takes_pods(node: Object) -> bool:
    """Say whether it is meant to. A passing taint, such as not-ready, does not count, but a cordon does."""
    passing = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    taints = [
        t for t in node["spec"].get("taints", []) if t["effect"] != "PreferNoSchedule" and t["key"] not in passing
    ]
    return not taints and node["metadata"].get("labels", {}).get("kubernetes.io/os") == "linux"
