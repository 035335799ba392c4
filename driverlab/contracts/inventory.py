"""Every object in a cluster, to see what something has left there."""

from collections.abc import Callable
from contextlib import suppress

from driverlab.kube import ApiError, Object, describe, name_of, namespace_of
from driverlab.providers.protocol import AGENT_NAMESPACE
from driverlab.scenario import Lab

# Records of what is going on, which come and go by themselves.
PASSING = (
    *["Event", "Lease", "Endpoints", "EndpointSlice", "IPAddress", "ComponentStatus"],
    *["CertificateSigningRequest", "CSINode", "CSIStorageCapacity", "APIService", "FlowSchema"],
)
UNTOLD = "objects that cannot be told from other people's, such as a controller's in a namespace that it shares"


def take(lab: Lab) -> dict[str, Object]:
    """By kind, namespace and name. Of a borrowed cluster, the nodes and what this run has given rise to."""
    api, is_ours = lab.api, _attribution(lab)
    groups = api.request("GET", "/apis")["groups"]
    found: list[Object] = []
    for base in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
        # A group may be on its way out, or be served by a pod that is down.
        with suppress(ApiError):
            listing = api.request("GET", base)
            for resource in listing["resources"]:
                if "list" in resource["verbs"] and resource["kind"] not in PASSING:
                    found += api.select(f"{listing['groupVersion']}/{resource['kind']}")
    return {
        describe(obj): obj for obj in found if AGENT_NAMESPACE not in (namespace_of(obj), name_of(obj)) and is_ours(obj)
    }


def _attribution(lab: Lab) -> Callable[[Object], bool]:
    cluster = lab.cluster
    if not cluster.is_borrowed:
        return lambda _: True
    if f"Not checked: {UNTOLD}." not in lab.notes:
        lab.note(f"Not checked: {UNTOLD}.")
    namespaces = {name_of(each) for each in lab.api.select("v1/Namespace") if cluster.had_namespace(name_of(each))}
    definitions = filter(cluster.owns, lab.api.select("apiextensions.k8s.io/v1/CustomResourceDefinition"))
    kinds = {"Node", *(each["spec"]["names"]["kind"] for each in definitions)}
    # Only where the run installs is it worth asking for an object's owners.
    shared = {None, *(namespace_of(obj) for each in lab.components.values() for obj in each.deployment.placed())}

    def is_ours(obj: Object) -> bool:
        if obj["kind"] in kinds or namespace_of(obj) in namespaces:
            return True
        return (
            namespace_of(obj) in shared
            and "uid" in obj["metadata"]
            and (cluster.owns(obj) or lab.ownership.includes(obj))
        )

    return is_ours
