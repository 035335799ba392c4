"""What a new cluster's first pod needs of the controller manager, done while that takes a second to start."""

from driverlab.kube import Object, condition
from driverlab.providers import readiness
from driverlab.providers.local.cluster import LocalCluster

NOT_READY = "node.kubernetes.io/not-ready"


def furnish_default_namespace(cluster: LocalCluster) -> None:
    authority = {"ca.crt": (cluster.folder / "ca.crt").read_text()}
    for kind, name, content in (
        ("ServiceAccount", "default", {}),
        ("ConfigMap", "kube-root-ca.crt", {"data": authority}),
    ):
        metadata = {"name": name, "namespace": "default"}
        cluster.api.create({"apiVersion": "v1", "kind": kind, "metadata": metadata, **content})


def untaint_nodes(cluster: LocalCluster) -> None:
    """Each as soon as it is Ready, as the node controller would."""

    def untainted(node: Object) -> bool:
        taints = node["spec"].get("taints", [])
        others = [taint for taint in taints if taint["key"] != NOT_READY]
        if not condition(node, "Ready"):
            return False
        if others != taints:
            version = {"resourceVersion": node["metadata"]["resourceVersion"]}
            cluster.api.patch(node, {"metadata": version, "spec": {"taints": others}})
        return True

    def all_untainted() -> bool:
        return sum(map(untainted, cluster.api.select("v1/Node"))) == len(cluster.nodes())

    readiness.until(cluster, "the nodes", all_untainted)
