"""Every object in a cluster, to see what something has left there."""

from contextlib import suppress

from driverlab.kube import ApiError, Client, Object, describe

# Records of what is going on, which come and go by themselves.
PASSING = (
    *["Event", "Lease", "Endpoints", "EndpointSlice", "IPAddress", "ComponentStatus"],
    *["CertificateSigningRequest", "CSINode", "CSIStorageCapacity", "APIService", "FlowSchema"],
)


def take(api: Client) -> dict[str, Object]:
    """By kind, namespace and name."""
    groups = api.request("GET", "/apis")["groups"]
    found: dict[str, Object] = {}
    for base in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
        # A group may be on its way out, or be served by a pod that is down.
        with suppress(ApiError):
            listing = api.request("GET", base)
            for resource in listing["resources"]:
                if "list" in resource["verbs"] and resource["kind"] not in PASSING:
                    found |= {describe(obj): obj for obj in api.select(f"{listing['groupVersion']}/{resource['kind']}")}
    return found
