"""Observing what an uninstall has left in the cluster."""

from driverlab.contracts import inventory
from driverlab.contracts.chart.rules.releases import is_left_behind
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import Object, name_of, namespace_of
from driverlab.scenario import sampled

# The garbage collector takes what an object owned only after the object itself.
COLLECTED_SECONDS = 20


def observe(target: ChartTarget, before: dict[str, Object]) -> None:
    def added() -> Object:
        objects, marks = [], []
        for name, obj in inventory.take(target.lab).items():
            if name not in before and namespace_of(obj) != target.lab.namespace:
                keep = (obj["metadata"].get("annotations") or {}).get("helm.sh/resource-policy") == "keep"
                metadata = {"name": name_of(obj), "namespace": namespace_of(obj)}
                objects.append(
                    {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "keep": keep}
                )
            # The kubelet labels a node with a CSI driver's topology, and never takes that off.
            elif obj["kind"] == "Node" and not target.asked.component.file.csi:
                marks += [(name, mark) for mark in sorted(_marks(obj) - _marks(before[name]))]
        return {"objects": objects, "marks": marks}

    seen = target.observe("added", sampled("what the cluster has gained", added, every=1), within=COLLECTED_SECONDS)
    for obj in seen["objects"]:
        if is_left_behind(obj, target.lab.checker.judge.record):
            target.lab.undo.callback(target.lab.cluster.delete, obj)


def _marks(node: Object) -> set[str]:
    taints = [each["key"] for each in node["spec"].get("taints", [])]
    labels = {f"label/{key}" for key in node["metadata"].get("labels", {})}
    return labels | {f"taint/{key}" for key in taints if not key.startswith("node.kubernetes.io")}
