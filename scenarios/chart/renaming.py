"""Running an installer as if its node had another name."""

import copy
from typing import Any

from driverlab.contracts.chart.rules.nodes import is_complete
from driverlab.contracts.chart.target import ChartTarget


def run_under_name(target: ChartTarget, name: str, expected: int) -> dict[str, Any]:
    """Run the installers on a fresh host, tell them that it has this name, and return how far they got.

    A kubelet cannot be renamed, so a Node object of that name stands in for it.
    """
    lab, host = target.lab, target.hosts[0]
    labels = lab.node(host.name).field("metadata.labels").now()
    # With no kubernetes.io/hostname it is no other node's twin.
    labels = {key: value for key, value in labels.items() if key != "kubernetes.io/hostname"}
    node = lab.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}})
    lab.undo.callback(lab.cluster.forget_node, name)
    host.reset()
    pods = []
    for number, obj in enumerate(target.release.installers):
        spec = {**copy.deepcopy(obj["spec"]["template"]["spec"]), "nodeName": host.name}
        for variable in name_variables(spec):
            del variable["valueFrom"]
            variable["value"] = name
        metadata = {"name": f"driverlab-{len(name)}-{number}", "namespace": obj["metadata"]["namespace"]}
        pods.append(lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))

    def progress() -> dict[str, Any]:
        ready = all(pod.condition("Ready").now() == "True" for pod in pods)
        return {"ready": ready, "written": len(host.changes()), "expected": expected}

    target.wait_until(lambda: is_complete(progress()), target.deadline, every=0.5)
    run = {**progress(), "log": []}
    for pod in pods:
        path = f"{lab.api.path('v1/Pod', pod.name, pod.namespace)}/log"
        for container in _containers(pod.manifest["spec"]):
            if (log := lab.api.send("GET", path, query={"container": container["name"]})).status == 200:
                run["log"] += log.data.decode(errors="replace").splitlines()[-3:]
    lab.delete(*pods, grace=1)
    target.wait_until(lambda: not any(lab.api.current(pod.manifest) for pod in pods), target.deadline)
    lab.delete(node)
    return run


def name_variables(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the environment variables that give a pod its node's name."""
    variables = [variable for container in _containers(spec) for variable in container.get("env") or []]
    fields = [(variable, (variable.get("valueFrom") or {}).get("fieldRef") or {}) for variable in variables]
    return [variable for variable, field in fields if field.get("fieldPath") == "spec.nodeName"]


def _containers(spec: dict[str, Any]) -> list[dict[str, Any]]:
    return [*(spec.get("initContainers") or []), *spec["containers"]]
