"""A set of a component's pods, which can be stopped, restarted and killed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from driverlab.components import removing
from driverlab.components.operators import INJECTED
from driverlab.errors import UsageError
from driverlab.kube import Object, name_of, namespace_of
from driverlab.providers.recovery import Recovery, reference_to
from driverlab.scenario.checks.following import DEADLINE
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.cluster.back_off import wait_for_restart
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.faults.base import Fault

HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class Workloads:
    """Some of a component's pods, whatever makes them. `component.workloads(name)` gives them."""

    place: Place
    name: str
    pods: Callable[[], list[Pod]]
    """It returns the pods that are there now."""
    wait_until_ready: Callable[[], None]
    """It returns when the component is ready."""
    container: str | None = None
    """The one that `kill` means; by default a pod's first."""
    node_bound: bool = False
    """@private Whether a pod must come back on the node where it was."""

    def pod(self, node: str | None = None) -> Pod:
        """Return the pod on `node`, or the first one."""
        for pod in self.pods():
            if node in (None, pod.manifest["spec"].get("nodeName")):
                return pod
        raise CannotObserve(f"{self.name} has no pod" + (f" on {node}" if node else ""))

    def kill(self, node: str | None = None) -> None:
        """SIGKILL the container of the pod on a node, or of the first."""
        self.pod(node).kill(self.container)

    @contextmanager
    def crashing(self, node: str | None = None) -> Iterator[None]:
        """Kill the container, run the block, and then wait until the kubelet has started it again."""
        self.wait_until_ready()
        pod = self.pod(node)
        before = pod.locate(self.container)[2]
        pod.kill(self.container)
        yield
        wait_for_restart(pod, lambda: pod.locate(self.container)[2] != before, DEADLINE)

    def stop(self) -> Fault:
        """Take the pods away. When the fault has been undone, new ones are ready."""
        pods = [pod.manifest for pod in self.pods()]
        if not pods:
            raise CannotObserve(f"{self.name} has no pod to stop")
        if any(INJECTED in pod["metadata"].get("annotations", {}) for pod in pods):
            pytest.skip(f"the pods of {self.name} cannot be kept away, since its operator would bring them back")
        owners = {(namespace_of(owner), owner["kind"], name_of(owner)): owner for owner in map(self._owner, pods)}
        changes = [(reference_to(owner), *self._stop_and_start(owner, pods)) for owner in owners.values()]

        def stop() -> None:
            for owner, stopping, _ in changes:
                self._patch(owner, stopping)
            removing.wait_until_gone(self.place.api, pods)

        def start() -> None:
            for owner, _, starting in changes:
                self._patch(owner, starting)
            self.wait_until_ready()

        recovery = [Recovery(action="patch", target=owner, change=starting) for owner, _, starting in changes]
        return Fault(self.place, f"{self.name} is stopped", stop, start, provokes=False, recovery=recovery)

    def restart(self) -> None:
        """Replace the pods, and wait until the new ones are ready."""
        pods = self.pods()
        if self.could_move():
            self.stop().undo()
            return
        for pod in pods:
            self._owner(pod.manifest)
        self.place.context.flush()
        self.place.delete(*pods)
        removing.wait_until_gone(self.place.api, [pod.manifest for pod in pods])
        self.wait_until_ready()

    def could_move(self) -> bool:
        """@private Say whether the pods must come back on their nodes, and no DaemonSet sees to that."""
        return self.node_bound and any(self._owner(pod.manifest)["kind"] != "DaemonSet" for pod in self.pods())

    def _owner(self, obj: Object) -> Object:
        for reference in obj["metadata"].get("ownerReferences", []):
            if reference["apiVersion"] == "apps/v1":
                owner = self.place.api.get(f"apps/v1/{reference['kind']}", reference["name"], namespace_of(obj))
                return self._owner(owner) if owner else obj
        if obj["kind"] == "Pod":
            raise UsageError(f"No DaemonSet, Deployment or StatefulSet would bring the pod {name_of(obj)} back.")
        return obj

    def _stop_and_start(self, owner: Object, pods: list[Object]) -> tuple[Object, Object]:
        if owner["kind"] == "DaemonSet":
            stopping, starting = (_template({"nodeSelector": {"driverlab/stopped": value}}) for value in ("true", None))
            return {"spec": stopping}, {"spec": starting}
        starting = {"replicas": owner["spec"]["replicas"]}
        if self.node_bound:
            nodes = [self.place.api.get("v1/Node", pod["spec"]["nodeName"]) for pod in pods]
            hosts = sorted({node["metadata"]["labels"][HOSTNAME] for node in nodes if node})
            terms = [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hosts}]}]
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
            starting |= _template({"affinity": {"nodeAffinity": required}})
        return {"spec": {"replicas": 0}}, {"spec": starting}

    def _patch(self, owner: Object, change: Object) -> None:
        self.place.object(f"apps/v1/{owner['kind']}", name_of(owner), namespace_of(owner)).patch(change)


def _template(spec: Object) -> Object:
    return {"template": {"spec": spec}}
