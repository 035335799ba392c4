"""Running driverlab's own sidecars in place of the stock ones, where those cannot be pulled."""

import copy
import re
from collections.abc import Collection

from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.sidecars import Sidecar, stock_sidecar
from driverlab.images.references import Reference
from driverlab.kube import Object, name_of, namespace_of, pod_spec

SETTING = "standInSidecars"
ROLES = ("provisioner", "attacher", "resizer", "registrar", "livenessprobe")
_PROVISIONER_DEFAULTS = {2: "--default-fstype=ext4", 5: "--feature-gates=Topology=false"}
_RIGHTS = (
    ("", "persistentvolumes", "get list watch create patch delete"),
    ("", "persistentvolumeclaims persistentvolumeclaims/status", "get list watch update patch"),
    ("", "nodes", "list"),
    ("", "events", "create"),
    ("storage.k8s.io", "storageclasses csinodes", "get list"),
    ("storage.k8s.io", "volumeattachments volumeattachments/status", "get list watch patch"),
    ("snapshot.storage.k8s.io", "volumesnapshots volumesnapshotcontents", "get"),
    ("coordination.k8s.io", "leases", "get create update"),
)
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")


def with_stand_ins(objects: list[Object], namespace: str | None, built: Collection[Reference] = ()) -> list[Object]:
    """A sidecar that has no stand-in is left out, and so is a workload that has nothing else.

    One whose image the component builds needs no pull, and stays.
    """

    def to_replace(container: Object) -> Sidecar | None:
        sidecar = stock_sidecar(container)
        return sidecar if sidecar and Reference.parse(container["image"]) not in built else None

    objects, rights = copy.deepcopy(objects), list[Object]()
    for obj in objects:
        if spec := pod_spec(obj):
            if any((sidecar := to_replace(each)) and sidecar.name in ROLES[:3] for each in spec["containers"]):
                rights += _rights(obj, namespace_of(obj) or namespace or "default")
            spec["containers"] = list(filter(None, (_replaced(each, to_replace(each)) for each in spec["containers"])))
        elif obj["kind"] == "CSIDriver" and (obj.get("spec") or {}).get("storageCapacity"):
            # No stand-in publishes capacities, without which no pod would be scheduled.
            obj["spec"]["storageCapacity"] = False
    return [*(obj for obj in objects if (pod_spec(obj) or {}).get("containers") != []), *rights]


def _rights(workload: Object, namespace: str) -> list[Object]:
    """A deployment's own roles fit one release of each sidecar. Secrets are left to those."""
    spec, version = pod_spec(workload) or {}, "rbac.authorization.k8s.io/v1"
    account = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    metadata = {"name": f"driverlab-stand-ins-{namespace}-{name_of(workload)}"}
    rules = [
        {"apiGroups": [group], "resources": names.split(), "verbs": verbs.split()} for group, names, verbs in _RIGHTS
    ]
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **metadata},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    }
    return [
        {"apiVersion": version, "kind": "ClusterRole", "metadata": dict(metadata), "rules": rules},
        {"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": dict(metadata), **binding},
    ]


def _replaced(container: Object, sidecar: Sidecar | None) -> Object | None:
    if not sidecar:
        return container
    if sidecar.name not in ROLES:
        return None
    # Its limits and its exec probes were meant for another program.
    kept = {key: value for key, value in container.items() if key != "resources"}
    kept = {key: value for key, value in kept.items() if not (key in _PROBES and "exec" in (value or {}))}
    security = container.get("securityContext") or {}
    if security.get("runAsNonRoot"):
        kept["securityContext"] = {"runAsUser": 65534, **security}
    flags = [
        *_older_defaults(container["image"], sidecar.name),
        *(container.get("command") or [])[1:],
        *(container.get("args") or []),
    ]
    return kept | {"image": AGENT_IMAGE, "command": ["python", "-m", "runtime.sidecars", sidecar.name], "args": flags}


def _older_defaults(image: str, role: str) -> list[str]:
    """Return flags for what was a default in the release that the image's tag names."""
    found = re.search(r":v?(\d+)\.\d+\.\d+", image) if role == "provisioner" else None
    return [flag for changed_in, flag in _PROVISIONER_DEFAULTS.items() if found and int(found[1]) < changed_in]
