"""The CSI proxy for workloads that an install script made, which can be patched only once they exist."""

import json
from collections.abc import Callable, Iterator

from driverlab.components.proxying import Proxying, runs
from driverlab.csi.proxy_patch import CONTAINER
from driverlab.kube import Object, containers
from driverlab.providers.protocol import Cluster

KINDS = ("DaemonSet", "Deployment", "StatefulSet")
ORIGINAL = "driverlab/original-pod-spec"


def workloads(cluster: Cluster, proxying: Proxying) -> Iterator[Object]:
    plugins = proxying.plugins().values()
    for namespace in sorted({plugin.namespace for plugin in plugins}):
        for kind in KINDS:
            found = cluster.api.select(f"apps/v1/{kind}", namespace)
            yield from (obj for obj in found if any(runs(plugin, obj, namespace) for plugin in plugins))


def adapt(cluster: Cluster, proxying: Proxying, adapted: Callable[[Object], Object]) -> None:
    for obj in workloads(cluster, proxying):
        if all(container["name"] != CONTAINER for container in containers(_spec(obj))):
            _replace(cluster, obj, _spec(adapted(obj)), json.dumps(_spec(obj)))


def restore(cluster: Cluster, proxying: Proxying) -> None:
    """A script that runs again would merge its own spec into the patched one, and leave half of each."""
    for obj in workloads(cluster, proxying):
        if original := (obj["metadata"].get("annotations") or {}).get(ORIGINAL):
            _replace(cluster, obj, json.loads(original), None)


def _spec(obj: Object) -> Object:
    spec: Object = obj["spec"]["template"]["spec"]
    return spec


def _replace(cluster: Cluster, obj: Object, spec: Object, original: str | None) -> None:
    template = {"spec": dict.fromkeys(_spec(obj)) | spec}
    cluster.patch(obj, {"metadata": {"annotations": {ORIGINAL: original}}, "spec": {"template": template}})
    # A StatefulSet waits for a pod that never became ready, and OnDelete for ever.
    if obj["kind"] != "Deployment":
        labels = obj["spec"]["selector"].get("matchLabels")
        for pod in cluster.api.select("v1/Pod", obj["metadata"]["namespace"], labels=labels):
            owners = [owner["uid"] for owner in pod["metadata"].get("ownerReferences", [])]
            if obj["metadata"]["uid"] in owners and _names(pod["spec"]) != _names(spec):
                cluster.delete(pod)


def _names(spec: Object) -> list[str]:
    return [container["name"] for container in spec["containers"]]
