"""The labels and annotations by which workloads are placed on clusters. Each ends with a cluster's name."""

from driverlab.kube import Object

PLACED = "state.internal.workload.kcp.dev/"
"""A namespace's label: its content belongs on this cluster."""
STATUS = "experimental.status.workload.kcp.dev/"
"""An object's annotation: its copy's status there, as JSON."""
LEAVING = "deletion.internal.workload.kcp.dev/"
"""An Ingress's annotation: the copy there is only being held. The value lists the clusters that it goes to."""
HELD = "finalizers.workload.kcp.dev/"
"""An Ingress's annotation: keep its namespace's copies there, even once they are placed elsewhere."""


def by_cluster(obj: Object, prefix: str, part: str = "annotations") -> dict[str, str]:
    entries = obj["metadata"].get(part) or {}
    return {key.removeprefix(prefix): value for key, value in entries.items() if key.startswith(prefix)}
