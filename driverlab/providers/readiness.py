"""Waiting for a cluster's own parts."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

from driverlab.errors import ComponentFailure, EnvironmentFailure
from driverlab.kube import ApiError, KubeError, Object, condition, name_of, namespace_of
from driverlab.kube.client import checked
from driverlab.providers.protocol import Cluster
from driverlab.providers.spec import NodeSpec
from driverlab.waiting import poll

# What each namespace is given, and the controller that makes it.
FURNISHINGS = {
    ("v1/ServiceAccount", "default"): "service-account-controller",
    ("v1/ConfigMap", "kube-root-ca.crt"): "root-ca-cert-publisher",
}
USUAL_SECONDS = 2


def until(cluster: Cluster, what: str, done: Callable[[], object], seconds: float = 90) -> None:
    """Wait for `done`, but no longer once one of the cluster's programs has died."""
    last = "no error was seen"

    def attempt() -> bool:
        nonlocal last
        try:
            if done():
                return True
        except KubeError as error:
            last = str(error)
        if breakdown := cluster.breakdown():
            raise EnvironmentFailure(breakdown)
        return False

    def failure() -> Exception:
        return EnvironmentFailure(
            f"Timed out waiting for {what} of cluster {cluster.name}: {last}.",
            "On a slow or busy machine, set DRIVERLAB_PATIENCE=3.",
        )

    poll(attempt, seconds, failure, every=0.05)


def api_server(cluster: Cluster) -> None:
    until(cluster, "the API server", lambda: _answers(cluster))


def api_server_for_nodes(cluster: Cluster) -> None:
    until(cluster, "the API server", lambda: cluster.api.get("v1/Namespace", "kube-node-lease"))


def nodes(cluster: Cluster, names: Collection[str]) -> None:
    def schedulable() -> bool:
        ready = {
            name_of(node)
            for node in cluster.api.select("v1/Node")
            if condition(node, "Ready") and not any(map(_passes, node["spec"].get("taints", [])))
        }
        return ready >= set(names)

    until(cluster, f"the nodes {', '.join(names)}", schedulable)


def _passes(taint: Object) -> bool:
    """Say whether Kubernetes will take it off by itself."""
    prefix, _, name = taint["key"].partition("/")
    return prefix == "node.kubernetes.io" and name not in ("unschedulable", "out-of-service")


@contextmanager
def returning(cluster: Cluster, name: str) -> Iterator[None]:
    """After the block, wait for a new sign of life from a node: its old Ready condition proves nothing."""

    def heartbeat() -> object:
        return (cluster.api.get("coordination.k8s.io/v1/Lease", name, "kube-node-lease") or {}).get("spec")

    try:
        before = heartbeat()
    except KubeError:
        before = None
    yield
    if before is not None or _answers(cluster):
        until(cluster, f"the node {name}", lambda: heartbeat() not in (None, before))
        nodes(cluster, [name])
        until(cluster, f"the kubelet of {name} to know its pods", lambda: _knows_its_pods(cluster, name))


def _knows_its_pods(cluster: Cluster, node: str) -> bool:
    """A kubelet renews its lease before it has listed its pods, and until then it refuses exec and logs."""
    bound = cluster.api.select("v1/Pod", fields=f"spec.nodeName={node},status.phase=Running")
    known = cluster.api.request("GET", f"/api/v1/nodes/{node}/proxy/pods").get("items") or []
    wanted = {(namespace_of(pod), name_of(pod)) for pod in bound if not pod["metadata"].get("deletionTimestamp")}
    return wanted <= {(namespace_of(pod), name_of(pod)) for pod in known}


def _answers(cluster: Cluster) -> bool:
    try:
        return cluster.api.send("GET", "/readyz", timeout=5).status == 200
    except KubeError:
        return False


def namespace(cluster: Cluster, name: str) -> None:
    """A pod is refused, or its start delayed, until its namespace has these."""
    asked_at, refusal = time.monotonic(), ""

    def is_furnished() -> bool:
        nonlocal asked_at, refusal
        missing = [pair for pair in FURNISHINGS if not cluster.api.get(*pair, name)]
        if missing and not cluster.is_borrowed and time.monotonic() - asked_at > USUAL_SECONDS:
            refusal, asked_at = _webhook_refusal(cluster, *missing[0], name), time.monotonic()
            # A webhook that cannot be called may still come up; a denial is its answer.
            if "denied the request" in refusal:
                raise ComponentFailure(refusal)
        return not missing

    try:
        until(cluster, f"the namespace {name}", is_furnished)
    except EnvironmentFailure:
        if refusal and not cluster.breakdown():
            raise ComponentFailure(refusal) from None
        raise


def _webhook_refusal(cluster: Cluster, kind: str, name: str, namespace: str) -> str:
    """Make the controller's own request as a dry run, and say what a webhook has against it."""
    api = cluster.api
    if not (model := api.get(kind, name, "kube-system")):
        return ""
    body = json.dumps({**model, "metadata": {"name": name, "annotations": model["metadata"].get("annotations")}})
    user = f"system:serviceaccount:kube-system:{FURNISHINGS[kind, name]}"
    headers = {"Content-Type": "application/json", "Impersonate-User": user}
    path = api.path(kind, namespace=namespace)
    try:
        checked(api.send("POST", path, query={"dryRun": "All"}, body=body.encode(), headers=headers))
    except ApiError as error:
        if 'webhook "' in str(error):
            return f"A webhook keeps a new namespace from getting its {model['kind']} {name}, which pods need: {error}"
    return ""


def finish(cluster: Cluster, specs: Mapping[str, NodeSpec]) -> None:
    """Wait until new nodes can take pods, and give them the labels and taints that their kubelets have not."""
    nodes(cluster, specs)
    for name, spec in specs.items():
        if spec.labels or spec.taints:
            node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
            taints = [taint.model_dump() for taint in spec.taints]
            cluster.api.patch(node, {"metadata": {"labels": spec.labels}, "spec": {"taints": taints}})
    namespace(cluster, "default")
