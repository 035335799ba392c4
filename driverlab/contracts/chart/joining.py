"""Nodes that come after the install."""

import copy

import pytest

from driverlab.contracts import differences
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.hosts import NEW, Host
from driverlab.contracts.chart.subject import Subject
from driverlab.contracts.patience import comes_true
from driverlab.kube import Object, condition, containers, pod_spec

LONG_NAME = ".".join(["a-node-with-a-name-as-long-as-those-that-some-clouds-give"] * 3)


def installed_everywhere(subject: Subject) -> set[str]:
    """The paths that every host has got. The others are named after their node, or at random."""
    each = [{path for path, word in subject.added(host).items() if word == NEW} for host in subject.hosts]
    return set.intersection(*each)


def join(subject: Subject) -> Host:
    host = subject.host(subject.lab.add_node(subject.node_labels).name)
    host.write(subject.declared.host_files)
    return host


def is_served(subject: Subject, host: Host, paths: set[str]) -> None:
    # A new node has to unpack the images first.
    if not comes_true(subject.lab, lambda: paths <= host.files().keys(), subject.deadline * 3, every=0.5):
        seen = differences.listed([f"{host.name}: {path} is missing" for path in sorted(paths - host.files().keys())])
        subject.report(rules.SERVES_NODES, "A node that joins after the install is not served.", seen)


def told_their_node(subject: Subject) -> list[Object]:
    return [obj for obj in subject.release.installers if _name_variables(pod_spec(obj) or {})]


def fails_under_name(subject: Subject, name: str, count: int) -> str | None:
    """Run the installers on a fresh host, and tell them that it has this name. Says what went wrong, if anything.

    A kubelet cannot be renamed, so a Node object of that name stands in for it.
    """
    lab, host = subject.lab, subject.hosts[0]
    labels = lab.node(host.name).field("metadata.labels").now()
    # With no kubernetes.io/hostname it is no other node's twin.
    labels = {key: value for key, value in labels.items() if key != "kubernetes.io/hostname"}
    node = lab.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}})
    lab.undo.callback(lab.cluster.forget_node, name)
    host.reset()
    pods = []
    for number, obj in enumerate(subject.release.installers):
        spec = {**copy.deepcopy(pod_spec(obj) or {}), "nodeName": host.name}
        for variable in _name_variables(spec):
            del variable["valueFrom"]
            variable["value"] = name
        metadata = {"name": f"driverlab-{len(name)}-{number}", "namespace": obj["metadata"]["namespace"]}
        pods.append(lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))

    def is_done() -> bool:
        ready = all(condition(lab.api.current(pod.manifest) or {}, "Ready") for pod in pods)
        return ready and len(subject.added(host)) >= count

    problem = None
    if not comes_true(lab, is_done, subject.deadline, every=0.5):
        logs = [
            lab.api.send(
                "GET", f"{lab.api.path('v1/Pod', pod.name, pod.namespace)}/log", query={"container": c["name"]}
            )
            for pod in pods
            for c in containers(pod.manifest["spec"])
        ]
        last = [
            line for log in logs if log.status == 200 for line in log.data.decode(errors="replace").splitlines()[-3:]
        ]
        problem = "\n".join([f"{len(subject.added(host))} of {count} files were written", *last])
    lab.delete(*pods, grace=1)
    comes_true(lab, lambda: not any(lab.api.current(pod.manifest) for pod in pods), subject.deadline)
    lab.delete(node)
    return problem


def takes_a_long_name(subject: Subject) -> None:
    count = len(subject.added(subject.hosts[0]))
    subject.stop_installers()
    if not (problem := fails_under_name(subject, LONG_NAME, count)):
        return
    if fails_under_name(subject, "short-name", count):
        pytest.skip("the installer does not work for a Node object that has no kubelet, whatever its name")
    subject.report(
        rules.SERVES_NODES, f"The installer fails on a node whose name has {len(LONG_NAME)} characters.", problem
    )


def _name_variables(spec: Object) -> list[Object]:
    variables = [variable for container in containers(spec) for variable in container.get("env") or []]
    return [
        v for v in variables if ((v.get("valueFrom") or {}).get("fieldRef") or {}).get("fieldPath") == "spec.nodeName"
    ]
