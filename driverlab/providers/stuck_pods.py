"""Getting rid of our own pods whose driver does not release their volumes."""

from collections.abc import Iterable
from contextlib import suppress

from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object
from driverlab.providers.protocol import Cluster

# The deepest first. The kubelet keeps its record of a volume beside each such mount.
UNMOUNT = """awk -v under="/pods/$0/volume" 'index($5, under) && index($5, "kubernetes.io~csi/") { print $5 }' \\
  /proc/1/mountinfo | sort -r | while read -r path; do umount -l "$path"; done"""


def abandon(cluster: Cluster, pods: Iterable[Object]) -> None:
    for pod in pods:
        if cluster.owns(pod):
            # Without the agent the mounts stay, until the node boots.
            with suppress(EnvironmentFailure):
                if node := pod["spec"].get("nodeName"):
                    cluster.node(node).run(["sh", "-c", UNMOUNT, pod["metadata"]["uid"]])
            cluster.delete(pod, grace=0)
