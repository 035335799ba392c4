"""Removing what a scenario made."""

from driverlab.kube import Object, namespace_of
from driverlab.providers.protocol import Cluster
from driverlab.scenario.place import Place
from driverlab.scenario.workspaces import Workspace


def clear(place: Place, departing: list[tuple[Cluster, Object]]) -> None:
    """Begin to delete what the scenario made. Nothing waits: no other scenario uses these names.

    The pods and volumes that still need their driver in order to end are added to `departing`.
    """
    if isinstance(place, Workspace) and place.is_kcp:
        return
    namespaces = [made.name for made in place.made if made.kind == "v1/Namespace"]
    for made in reversed(place.made):
        # A namespace takes its content along, but slowly, and a workload would replace its pods meanwhile.
        if namespace_of(made.manifest) not in namespaces or made.kind.startswith("apps/"):
            place.cluster.delete(made.manifest)
    for namespace in namespaces if not isinstance(place, Workspace) else []:
        for pod in place.api.select("v1/Pod", namespace):
            place.cluster.delete(pod)
            departing.append((place.cluster, pod))
        for claim in place.api.select("v1/PersistentVolumeClaim", namespace):
            place.cluster.delete(claim)
            volume = claim["spec"].get("volumeName") and place.api.get(
                "v1/PersistentVolume", claim["spec"]["volumeName"]
            )
            if volume and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
                departing.append((place.cluster, volume))
