"""Nodes that come after the install."""

import copy

from driverlab.contracts.chart import rules
from driverlab.contracts.chart.hosts import NEW, Host
from driverlab.contracts.chart.rules.nodes import is_complete
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import Object, condition, containers, pod_spec
from driverlab.scenario import sampled


def installed_everywhere(target: ChartTarget) -> set[str]:
    """Return the paths that every host has got. The others are named after their node, or at random."""
    each = [{path for path, change in host.changes().items() if change == NEW} for host in target.hosts]
    return set.intersection(*each)


def join(target: ChartTarget) -> Host:
    target.did("a node joined")
    host = target.host(target.lab.add_node(target.node_labels).name)
    host.write(target.declared.host_files)
    return host


def observe_new_node(target: ChartTarget) -> None:
    if len(target.hosts) < 2:
        target.not_checked("a new node, as it takes two to tell which files every node gets", rules.SERVES_NODES)
        return
    paths, host = installed_everywhere(target), join(target)
    files = sampled(f"the files of {host.name}", host.files, every=0.5)
    # A new node has to unpack the images first.
    target.observe("joined", files, within=target.deadline * 3, node=host.name, installed=paths)


def run_under_name(target: ChartTarget, name: str, expected: int) -> Object:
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
        spec = {**copy.deepcopy(pod_spec(obj) or {}), "nodeName": host.name}
        for variable in name_variables(spec):
            del variable["valueFrom"]
            variable["value"] = name
        metadata = {"name": f"driverlab-{len(name)}-{number}", "namespace": obj["metadata"]["namespace"]}
        pods.append(lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))

    def progress() -> Object:
        ready = all(condition(lab.api.current(pod.manifest) or {}, "Ready") for pod in pods)
        return {"ready": ready, "written": len(host.changes()), "expected": expected}

    target.wait_until(lambda: is_complete(progress()), target.deadline, every=0.5)
    run = {**progress(), "log": []}
    for pod in pods:
        path = f"{lab.api.path('v1/Pod', pod.name, pod.namespace)}/log"
        for container in containers(pod.manifest["spec"]):
            if (log := lab.api.send("GET", path, query={"container": container["name"]})).status == 200:
                run["log"] += log.data.decode(errors="replace").splitlines()[-3:]
    lab.delete(*pods, grace=1)
    target.wait_until(lambda: not any(lab.api.current(pod.manifest) for pod in pods), target.deadline)
    lab.delete(node)
    return run


def name_variables(spec: Object) -> list[Object]:
    """Return the environment variables that give a pod its node's name."""
    variables = [variable for container in containers(spec) for variable in container.get("env") or []]
    fields = [(variable, (variable.get("valueFrom") or {}).get("fieldRef") or {}) for variable in variables]
    return [variable for variable, field in fields if field.get("fieldPath") == "spec.nodeName"]
