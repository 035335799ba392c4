"""What a run does in somebody else's cluster before it installs, before a scenario, and after a finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from driverlab.components import agent_pods, removing, rights
from driverlab.components.agent_image import agent_image
from driverlab.components.deployer import Deployer
from driverlab.components.images import Images
from driverlab.errors import ComponentFailure, UsageError
from driverlab.kube import ApiError, Object, describe, name_of
from driverlab.progress import say
from driverlab.providers import made_volumes, stuck_pods
from driverlab.providers.ownership import is_release
from driverlab.providers.protocol import Cluster

MOST_NAMED = 5
RELEASE_SECONDS = 60
PROVISIONER = "volume.kubernetes.io/storage-provisioner"


def announce(deployers: Sequence[Deployer], *, with_node_agent: bool) -> None:
    """List what will be installed. Refuse, once, with every right and image that is missing."""
    cluster, images = deployers[0].cluster, Images(deployers[0].cluster)
    objects = [obj for each in deployers for obj in (*each.footprint(), *each.injector)]
    if with_node_agent:
        cluster.require_own([agent_pods.NAMESPACE])
        images.rename(deployers[-1].component.renames)
        images.add(agent_image(cluster))
        objects += [agent_pods.NAMESPACE, images.rewritten(agent_pods.node_agent(cluster))]
    by_kind = defaultdict(list)
    for obj in objects:
        by_kind["Helm release" if is_release(obj) else obj["kind"]].append(_name(cluster, obj))
    lines = [f"  {kind}: {', '.join(filter(None, names))}" for kind, names in by_kind.items()]
    lines += [f"  Whatever `{' '.join(s.argv)}` makes" for each in deployers for s in each.steps if s.step.run]
    say("\n".join(["This run installs:", *lines]))

    for each in deployers:
        images.include(each.images)
    has_driver = any(each.component.file.csi for each in deployers)
    lacking = rights.missing(cluster.api, objects, [*rights.FOR_SCENARIOS, *(rights.FOR_VOLUMES if has_driver else [])])
    problems = images.obstacles(objects)
    if lacking:
        problems += ["The kubeconfig's user lacks these rights:", *(f"  {line}" for line in lacking)]
    if problems:
        raise UsageError("\n".join(problems), "Nothing has been installed for this.")


def require_own_volumes(cluster: Cluster, driver: str, *, is_installed: bool) -> None:
    """A fault in the driver would reach every volume that it serves."""
    if found := list(dict.fromkeys(_of_others(cluster, driver, is_installed))):
        more = f" and {len(found) - MOST_NAMED} more" if len(found) > MOST_NAMED else ""
        raise UsageError(
            f"{driver} serves what this run did not make: {', '.join(found[:MOST_NAMED])}{more}.",
            "driverlab's faults would reach those. Use a cluster in which nobody uses the driver.",
        )


def _of_others(cluster: Cluster, driver: str, is_installed: bool) -> Iterator[str]:
    api = cluster.api
    for volume in api.select("v1/PersistentVolume"):
        is_drivers = volume["spec"].get("csi", {}).get("driver") == driver and not made_volumes.is_given_up(volume)
        claimed_in = (volume["spec"].get("claimRef") or {}).get("namespace")
        if is_drivers and not cluster.owns(volume) and not cluster.had_namespace(claimed_in):
            yield describe(volume)
    for claim in api.select("v1/PersistentVolumeClaim"):
        if claim["metadata"].get("annotations", {}).get(PROVISIONER) == driver and not cluster.owns(claim):
            yield describe(claim)
    for pod in api.select("v1/Pod"):
        if any(v.get("csi", {}).get("driver") == driver for v in pod["spec"].get("volumes", [])) and not cluster.owns(
            pod
        ):
            yield describe(pod)
    for node in [] if is_installed else api.select("storage.k8s.io/v1/CSINode"):
        if driver in [each["name"] for each in node["spec"].get("drivers") or []]:
            yield f"the node {name_of(node)}, where it runs already"


def give_up(cluster: Cluster, departing: Sequence[Object]) -> set[str]:
    """Give a new driver a while to release what the old one left. Return the ids of what it does not."""
    with suppress(ComponentFailure):
        removing.wait_until_gone(cluster.api, departing, RELEASE_SECONDS)
    left = [now for obj in departing if (now := cluster.api.remaining(obj))]
    pods = [obj for obj in left if obj["kind"] == "Pod"]
    stuck_pods.abandon(cluster, pods)
    volumes = [obj for obj in left if obj["kind"] == "PersistentVolume" and "csi" in obj["spec"]]
    for volume in volumes:
        made_volumes.give_up(cluster.api, volume)
    claims = [obj for obj in left if obj["kind"] == "PersistentVolumeClaim"]
    uids = {obj["metadata"]["uid"] for obj in (*pods, *claims)}
    return uids | {volume["spec"]["csi"]["volumeHandle"] for volume in volumes}


def _name(cluster: Cluster, obj: Object) -> str:
    """A step's namespace is given to each of its objects, also to those whose kind has none."""
    with suppress(ApiError):
        if not cluster.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced:
            return str(obj["metadata"].get("name", ""))
    return describe(obj).partition(" ")[2]
