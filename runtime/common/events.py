"""Reporting to a user about an object, by a Kubernetes event."""

from contextlib import suppress

from driverlab.kube import Client, KubeError, Object, name_of, namespace_of


def warn(api: Client, about: Object, reason: str, message: str) -> None:
    subject = {
        "kind": about["kind"],
        "name": name_of(about),
        "namespace": namespace_of(about),
        "uid": about["metadata"]["uid"],
    }
    metadata = {"namespace": namespace_of(about) or "default", "generateName": f"{name_of(about)[:200]}."}
    event = {"involvedObject": subject, "type": "Warning", "reason": reason, "message": message}
    with suppress(KubeError):
        api.create({"apiVersion": "v1", "kind": "Event", "metadata": metadata, **event})
