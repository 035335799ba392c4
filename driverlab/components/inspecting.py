"""An environment as `status` shows it."""

from typing import Any

from driverlab.components.installation import installed
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, condition, name_of
from driverlab.providers.environments import Environment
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
