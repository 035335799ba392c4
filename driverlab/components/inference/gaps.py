"""What a deployment leaves to its install script or its reader: namespaces, roles and Secrets."""

from collections.abc import Sequence

from driverlab.components import troubles
from driverlab.kube import Object, describe, name_of, namespace_of, pod_spec

PRESENT_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
PRESENT_ROLES = ("cluster-admin", "admin", "edit", "view", "extension-apiserver-authentication-reader")
READING = ["get", "list", "watch"]
WRITING = [*READING, "create", "update", "patch", "delete"]
STORAGE_GROUPS = ["storage.k8s.io", "snapshot.storage.k8s.io", "groupsnapshot.storage.k8s.io"]
# What the CSI sidecars do between them.
SIDECAR_RULES = [
    {"apiGroups": STORAGE_GROUPS, "resources": ["*"], "verbs": WRITING},
    {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": WRITING},
    {
        "apiGroups": ["", "events.k8s.io"],
        "resources": ["persistentvolumes", "persistentvolumeclaims", "persistentvolumeclaims/status", "events"],
        "verbs": WRITING,
    },
    {"apiGroups": ["", "apps"], "resources": ["nodes", "pods", "replicasets"], "verbs": READING},
    {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]},
]


def namespaces(objects: Sequence[Object], made: Sequence[str]) -> list[Object]:
    defined = {*PRESENT_NAMESPACES, *made, *(name_of(obj) for obj in objects if obj["kind"] == "Namespace")}
    absent = sorted({namespace for obj in objects if (namespace := namespace_of(obj))} - defined)
    return [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in absent]


def roles(objects: Sequence[Object], accounts: Sequence[str]) -> list[Object]:
    """Return a stand-in for each role that one of these service accounts is bound to, and that nothing defines."""
    defined = {(obj["kind"], name_of(obj)) for obj in objects if obj["kind"] in ("Role", "ClusterRole")}
    absent = {}
    for binding in (obj for obj in objects if obj["kind"] in ("RoleBinding", "ClusterRoleBinding")):
        kind, name = ((binding.get("roleRef") or {}).get(key, "") for key in ("kind", "name"))
        ours = any(subject.get("name") in accounts for subject in binding.get("subjects") or [])
        if ours and (kind, name) not in defined and name not in PRESENT_ROLES and not name.startswith("system:"):
            metadata = {"name": name, **({"namespace": namespace_of(binding)} if kind == "Role" else {})}
            role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata}
            absent[describe(role)] = {**role, "rules": SIDECAR_RULES}
    return list(absent.values())


def absent_objects(objects: Sequence[Object]) -> list[str]:
    """Return a sentence for each Secret or ConfigMap that a pod needs, and that neither is there nor is issued."""
    present = {(obj["kind"], obj["metadata"].get("name")) for obj in objects}
    present |= {("Secret", (obj.get("spec") or {}).get("secretName")) for obj in objects if not pod_spec(obj)}
    wanted = {
        (kind, name): obj
        for obj in objects
        for kind, name in troubles.required_objects(pod_spec(obj) or {})
        if (kind, name) not in present
    }
    return [
        f"{describe(obj)} needs the {kind} {name}. Add its file to install." for (kind, name), obj in wanted.items()
    ]
