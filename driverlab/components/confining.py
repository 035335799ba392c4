"""Keeping what a run installs in somebody else's cluster away from the other workloads there."""

import copy
import json
from dataclasses import dataclass

from driverlab.components.kinds import WEBHOOKS
from driverlab.kube import Object, pod_spec
from driverlab.providers.protocol import SCENARIO_PREFIX, Cluster

CONDITION = "driverlab-own-requests"
DEFAULT_CLASS, WAS_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class", "driverlab/was-default-class"
ARCHITECTURE = "kubernetes.io/arch"


@dataclass(frozen=True)
class Confinement:
    user: str
    architecture: str | None
    """The one that the images are built for, if the cluster has others too."""

    @classmethod
    def of(cls, cluster: Cluster) -> "Confinement":
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {}}
        others = cluster.api.select("v1/Node", labels=f"kubernetes.io/os=linux,{ARCHITECTURE}!={cluster.architecture}")
        user = cluster.api.create(review)["status"]["userInfo"]["username"]
        return cls(user, cluster.architecture if others else None)

    def __call__(self, obj: Object) -> Object:
        obj = copy.deepcopy(obj)
        annotations = obj["metadata"].get("annotations") or {}
        if obj["kind"] == "StorageClass" and annotations.pop(DEFAULT_CLASS, None) == "true":
            annotations[WAS_DEFAULT_CLASS] = "true"
        for hook in (obj.get("webhooks") or []) if obj["kind"] in WEBHOOKS else []:
            if _covers_kubernetes_own_kinds(hook):
                hook["matchConditions"] = [*(hook.get("matchConditions") or []), self._own_requests()]
        if (spec := pod_spec(obj)) and self.architecture:
            spec["nodeSelector"] = {ARCHITECTURE: self.architecture, **(spec.get("nodeSelector") or {})}
        return obj

    def _own_requests(self) -> Object:
        in_scenario = f"has(request.namespace) && request.namespace.startsWith({json.dumps(SCENARIO_PREFIX)})"
        own_dry_run = f"has(request.dryRun) && request.dryRun && request.userInfo.username == {json.dumps(self.user)}"
        return {"name": CONDITION, "expression": f"({in_scenario}) || ({own_dry_run})"}


def is_confined(hook: Object) -> bool:
    names = [condition["name"] for condition in hook.get("matchConditions") or []]
    return CONDITION in names or not _covers_kubernetes_own_kinds(hook)


def _covers_kubernetes_own_kinds(hook: Object) -> bool:
    """A webhook for a driver's own resources is part of the driver, wherever those lie."""
    groups = [group for rule in hook.get("rules") or [] for group in rule.get("apiGroups") or []]
    return any("." not in group or group.endswith(".k8s.io") for group in groups)
