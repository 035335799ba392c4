"""What an uninstall has left in the cluster."""

from collections.abc import Iterator

from driverlab.components import removing
from driverlab.contracts import differences, inventory
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.subject import Subject
from driverlab.contracts.patience import comes_true
from driverlab.kube import Object, describe, name_of, namespace_of

IN_EACH_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
# The garbage collector takes what an object owned only after the object itself.
COLLECTED_SECONDS = 20


def is_kept_on_purpose(obj: Object) -> bool:
    """Helm leaves namespaces and definitions, and Kubernetes a StatefulSet's claims and their volumes."""
    return (
        obj["kind"] in (*removing.SLOW, "PersistentVolumeClaim", "PersistentVolume", "Node")
        or (obj["kind"], name_of(obj)) in IN_EACH_NAMESPACE
        or (obj["metadata"].get("annotations") or {}).get("helm.sh/resource-policy") == "keep"
    )


def marks(node: Object) -> set[str]:
    taints = [
        taint["key"] for taint in node["spec"].get("taints", []) if not taint["key"].startswith("node.kubernetes.io")
    ]
    return {*(f"label/{key}" for key in node["metadata"].get("labels", {})), *(f"taint/{key}" for key in taints)}


def cluster_is_as(subject: Subject, before: dict[str, Object]) -> None:
    lab, left = subject.lab, dict[str, Object | None]()

    def added() -> Iterator[tuple[str, Object | None]]:
        for name, obj in inventory.take(lab.api).items():
            # The kubelet labels a node with a CSI driver's topology, and never takes that off.
            if obj["kind"] == "Node" and name in before and not subject.component.component.file.csi:
                new = marks(obj) - marks(before[name])
                yield from ((f"{describe(obj)}: {mark}", None) for mark in sorted(new) if not subject.may_stay(mark))
            allowed = is_kept_on_purpose(obj) or subject.may_stay(f"{obj['kind']}/{name_of(obj)}")
            if name not in before and namespace_of(obj) != lab.namespace and not allowed:
                yield name, obj

    def is_clean() -> bool:
        left.clear()
        left.update(added())
        return not left

    if not comes_true(lab, is_clean, COLLECTED_SECONDS, every=1):
        so = "if that is meant, list each as Kind/name, label/KEY or taint/KEY under installer.mayStay"
        subject.report(
            rules.CLUSTER_CLEAN, "The uninstall leaves objects in the cluster.", differences.listed(left), so=so
        )
        for obj in filter(None, left.values()):
            lab.undo.callback(lab.cluster.delete, obj)
