"""An environment as `status` shows it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from driverlab.components import health
from driverlab.components.installation import Installation, installed
from driverlab.errors import EnvironmentFailure, UsageError, suggestion
from driverlab.kube import KubeError, condition, containers, name_of
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Cluster
from driverlab.providers.record import Record


def describe(name: str) -> dict[str, Any]:
    found: dict[str, Any] = {"name": name, "state": "damaged", "problem": None, "clusters": []}
    try:
        environment = Environment(Record.load(name))
        spec = environment.spec
        found |= {"provider": spec.provider, "kubernetes": spec.k8s, "kubeconfig": str(environment.kubeconfig)}
        found["state"] = environment.state()
        if found["state"] == "broken":
            found["problem"] = environment.breakdown()
        for cluster in environment.clusters.values() if found["state"] == "running" else ():
            nodes = [
                {"name": name_of(node), "ready": condition(node, "Ready")} for node in cluster.api.select("v1/Node")
            ]
            components = [name for name, record in installed(cluster).items() if record.fingerprint]
            found["clusters"].append({"name": cluster.name, "nodes": nodes, "components": components})
    except (EnvironmentFailure, KubeError) as error:
        found["problem"] = str(error)
        found["state"] = "broken" if found["state"] == "running" else found["state"]
    return found


def describe_all(names: Iterable[str]) -> list[dict[str, Any]]:
    """Leave out those that have gone since they were listed, as a running check's do all the time."""
    found = []
    for name in names:
        with suppress(UsageError):
            found.append(describe(name))
    return found


def cluster_of_node(environment: Environment, node: str) -> Cluster:
    owners = {
        name_of(each): cluster for cluster in environment.clusters.values() for each in cluster.api.select("v1/Node")
    }
    if node not in owners:
        raise UsageError(f"{environment.name} has no node {node}.", suggestion(node, list(owners)))
    return owners[node]


def log_sources(cluster: Cluster) -> dict[str, Callable[[], dict[str, str]]]:
    def of_component(record: Installation) -> dict[str, str]:
        workloads = filter(None, (cluster.api.current(piece.reference()) for piece in record.workloads))
        found = {}
        for pod in (pod for workload in workloads for pod in health.pods_of(cluster.api, workload)):
            for container in containers(pod["spec"]):
                try:
                    found[f"{name_of(pod)}/{container['name']}"] = cluster.api.logs(pod, container["name"])
                except KubeError as error:
                    found[f"{name_of(pod)}/{container['name']}"] = f"(no log: {error})"
        return found

    def of_node(name: str) -> dict[str, str]:
        return cluster.node(name).logs()

    return {
        "control-plane": cluster.logs,
        **{name_of(node): partial(of_node, name_of(node)) for node in cluster.api.select("v1/Node")},
        **{name: partial(of_component, record) for name, record in installed(cluster).items()},
    }
