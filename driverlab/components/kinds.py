"""Which kinds a cluster has before anything is installed, for rendering and checking without one."""

import re
from collections.abc import Sequence

from driverlab.kube import Object

API_VERSION = re.compile(r"([a-z0-9.-]+/)?[a-z][a-z0-9-]*")
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
# The versions and kinds that charts ask about.
SERVED = {
    "v1": "ConfigMap Namespace PersistentVolume PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": (
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingWebhookConfiguration"
    ),
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "resource.k8s.io/v1": "DeviceClass",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment",
}


def group_of(obj: Object) -> str:
    return str(obj["apiVersion"]).rpartition("/")[0]


def api_versions(installed: Sequence[Object] = ()) -> list[str]:
    """As Helm's capabilities list them, once these objects are there."""
    pairs = [(version, kind) for version, kinds in SERVED.items() for kind in kinds.split()]
    for spec in _definitions(installed):
        pairs += [(f"{spec['group']}/{version.get('name')}", spec["names"]["kind"]) for version in spec["versions"]]
    return sorted({each for version, kind in pairs for each in (version, f"{version}/{kind}")})


def undefined(objects: Sequence[Object]) -> list[Object]:
    """Return those whose kind is neither Kubernetes' own nor defined among them."""
    groups = {version.rpartition("/")[0] for version in SERVED}
    defined = {(spec["group"], spec["names"]["kind"]) for spec in _definitions(objects)}
    return [obj for obj in objects if group_of(obj) not in groups and (group_of(obj), obj["kind"]) not in defined]


def defined_only_by(others: Sequence[Object], objects: Sequence[Object]) -> list[Object]:
    """Return those of the objects whose kind the others define, and they themselves do not."""
    lacking = undefined([*objects, *others])
    return [obj for obj in undefined(objects) if obj not in lacking]


def _definitions(objects: Sequence[Object]) -> list[Object]:
    specs = [obj.get("spec") or {} for obj in objects if obj["kind"] == "CustomResourceDefinition"]
    return [spec for spec in specs if spec.get("group") and spec.get("versions") and "kind" in spec.get("names", {})]
