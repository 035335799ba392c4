"""The objects that a webhook is sent: the component's own, or else plain ones that fit its configuration."""

import copy
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from driverlab.contracts.admission.registration import Hook
from driverlab.kube import Object

CONTAINER = {"name": "main", "image": "busybox"}
TEMPLATE = {"metadata": {"labels": {"app": "sample"}}, "spec": {"containers": [CONTAINER]}}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"app": "sample"}}, "template": TEMPLATE}}
JOB = {"spec": {"template": {"spec": {"containers": [CONTAINER], "restartPolicy": "Never"}}}}
BACKEND = {"service": {"name": "sample", "port": {"number": 80}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
PLAIN: dict[tuple[str, str, str], Object] = {
    ("v1", "Pod", "pods"): {"spec": {"containers": [CONTAINER]}},
    ("v1", "ConfigMap", "configmaps"): {"data": {"key": "value"}},
    ("v1", "Secret", "secrets"): {},
    ("v1", "ServiceAccount", "serviceaccounts"): {},
    ("v1", "Service", "services"): {"spec": {"clusterIP": "None", "ports": [{"port": 80}]}},
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"): {"spec": {**CLAIM, "storageClassName": ""}},
    ("v1", "Namespace", "namespaces"): {},
    ("apps/v1", "Deployment", "deployments"): WORKLOAD,
    ("apps/v1", "StatefulSet", "statefulsets"): WORKLOAD,
    ("apps/v1", "DaemonSet", "daemonsets"): WORKLOAD,
    ("apps/v1", "ReplicaSet", "replicasets"): WORKLOAD,
    ("batch/v1", "Job", "jobs"): JOB,
    ("batch/v1", "CronJob", "cronjobs"): {"spec": {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": JOB}},
    ("networking.k8s.io/v1", "Ingress", "ingresses"): {"spec": {"defaultBackend": BACKEND}},
    ("coordination.k8s.io/v1", "Lease", "leases"): {},
}


@dataclass(frozen=True)
class Sample:
    name: str
    object: Object
    expect: Object | None = None
    denied: bool = False


def plain(kind: str, name: str = "sample") -> Object:
    api_version, body = next((key[0], body) for key, body in PLAIN.items() if key[1] == kind)
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **copy.deepcopy(body)}


def inferred(hooks: Sequence[Hook]) -> list[Sample]:
    found: dict[str, Sample] = {}
    for hook in hooks:
        labels = labels_for(hook.spec.get("objectSelector") or {})
        for api_version, kind, plural in PLAIN:
            if hook.covers(api_version, plural) or hook.covers(api_version, plural, "UPDATE"):
                name = f"plain-{kind.lower()}"
                earlier = found[name].object if name in found else plain(kind, name)
                found[name] = Sample(name, labelled(earlier, labels))
    return list(found.values())


def unsampled(hooks: Sequence[Hook], plurals: Collection[str]) -> list[str]:
    """Return the resources that the webhook's rules name, and that are not among these."""
    named = {name for hook in hooks for rule in hook.spec.get("rules") or [] for name in rule.get("resources") or []}
    return sorted(name for name in named if name not in plurals and not {"*", "/"} & set(name))


def left_by_a_dry_run(message: str) -> tuple[str, str] | None:
    """Return the kind and the name of what a denial says exists already."""
    kinds = {plural: f"{api_version}/{kind}" for api_version, kind, plural in PLAIN}
    found = re.search(r'(\w+)[\w.]* "([^"]+)" already exists', message)
    return (kinds[found[1]], found[2]) if found and found[1] in kinds else None


def labels_for(selector: Object) -> dict[str, str]:
    """Return the fewest that the selector asks for."""
    wanted = [each for each in selector.get("matchExpressions") or [] if each["operator"] in ("In", "Exists")]
    return {each["key"]: (each.get("values") or ["true"])[0] for each in wanted} | (selector.get("matchLabels") or {})


def selects(selector: Object, labels: dict[str, str]) -> bool:
    def fits(expression: Object) -> bool:
        value, values = labels.get(expression["key"]), expression.get("values") or []
        outcomes = {"In": value in values, "NotIn": value not in values, "Exists": value is not None}
        return outcomes.get(expression["operator"], value is None)

    exact: dict[str, str] = selector.get("matchLabels") or {}
    return exact.items() <= labels.items() and all(map(fits, selector.get("matchExpressions") or []))


def labelled(obj: Object, labels: dict[str, str]) -> Object:
    merged = {**(obj["metadata"].get("labels") or {}), **labels}
    return {**obj, "metadata": {**obj["metadata"], **({"labels": merged} if merged else {})}}
