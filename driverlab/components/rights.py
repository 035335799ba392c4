"""Asking somebody else's cluster, beforehand, for every right that a run will need there."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from driverlab.kube import ApiError, Client, Object, namespace_of
from driverlab.providers.ownership import is_release

RBAC = "rbac.authorization.k8s.io"
READING, WRITING = ("get", "list", "watch"), ("get", "create", "patch", "delete")


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str = ""
    """Empty for all of them."""


def _rights(verbs: Iterable[str], group: str, *resources: str, namespace: str = "") -> list[Right]:
    return [Right(verb, group, resource, namespace) for resource in resources for verb in verbs]


# Each scenario's namespace has a new name, so these are needed in all.
FOR_SCENARIOS = [
    *_rights((*READING, *WRITING), "", "namespaces", "pods", "secrets", "configmaps", "serviceaccounts"),
    *_rights(READING, "", "nodes", "events"),
    *_rights(("get", "create"), "", "pods/exec", "pods/portforward"),
    *_rights(("get",), "", "pods/log"),
]
FOR_VOLUMES = [
    *_rights((*READING, *WRITING), "", "persistentvolumes", "persistentvolumeclaims"),
    *_rights((*READING, *WRITING), "storage.k8s.io", "storageclasses"),
    *_rights(READING, "storage.k8s.io", "csinodes", "csidrivers"),
]


def missing(api: Client, objects: list[Object], more: Iterable[Right]) -> list[str]:
    """Return a line for each resource on which a right is missing, to install these objects and for `more`."""
    if _has(api, Right("*", "*", "*")):
        return []
    wanted = list(dict.fromkeys([*more, *(right for obj in objects for right in _to_install(api, obj))]))
    with ThreadPoolExecutor(8) as pool:
        lacking = [
            right for right, has in zip(wanted, pool.map(lambda r: _has(api, r), wanted), strict=True) if not has
        ]
    verbs: dict[str, list[str]] = {}
    for right in lacking:
        if not (right.namespace and right._replace(namespace="") in lacking):
            name = ".".join(filter(None, [right.resource, right.group]))
            verbs.setdefault(f"{name} in {right.namespace}" if right.namespace else name, []).append(right.verb)
    return [f"{', '.join(each)} {name}" for name, each in verbs.items()]


def _to_install(api: Client, obj: Object) -> Iterator[Right]:
    if is_release(obj):
        return
    group = obj["apiVersion"].rpartition("/")[0]
    # Its definition may be part of the install.
    with suppress(ApiError):
        resource = api.resource(f"{obj['apiVersion']}/{obj['kind']}")
        namespace = (namespace_of(obj) or "") if resource.namespaced else ""
        yield from _rights(WRITING, group, resource.plural, namespace=namespace)
        is_role = obj["kind"] in ("Role", "ClusterRole")
        # Without both of these, Kubernetes lets a user grant only what the user has.
        if is_role and not all(_has(api, each) for each in _rights(("escalate", "bind"), RBAC, resource.plural)):
            for rule in obj.get("rules") or []:
                for each in product(*(rule.get(key) or [] for key in ("verbs", "apiGroups", "resources"))):
                    yield Right(each[0], each[1], each[2], namespace)


def _has(api: Client, right: Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    asked = {**right._asdict(), "resource": resource, "subresource": subresource}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "metadata": {}}
    return bool(api.create({**review, "spec": {"resourceAttributes": asked}})["status"]["allowed"])
