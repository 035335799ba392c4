"""Whether a pod gets the node selector, and the patch that gives it."""

import logging
from dataclasses import dataclass
from typing import Protocol

from driverlab.kube import KubeError, Object

PROVISIONER = ("volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
log = logging.getLogger(__name__)


class Lookup(Protocol):
    def get(self, name: str, namespace: str | None = None) -> Object | None: ...

    def all(self) -> list[Object]: ...


@dataclass(frozen=True)
class Policy:
    driver: str
    own_pods: tuple[str, str]
    """The label that the driver's own pods have: they must run before their node can be ready."""
    claims: Lookup
    volumes: Lookup
    classes: Lookup

    @property
    def label(self) -> str:
        return f"{self.driver}/driver-ready"

    def patch_for(self, pod: Object, namespace: str) -> list[Object]:
        spec = pod.get("spec") or {}
        labels = (pod.get("metadata") or {}).get("labels") or {}
        exempt = namespace == "kube-system" or spec.get("nodeName") or self.own_pods in labels.items()
        if exempt or self._mentions_label(spec) or not self._uses_driver(spec.get("volumes") or [], namespace):
            return []
        # A key cannot be added to a map that is absent, and the API server may drop an empty one.
        if not spec.get("nodeSelector"):
            return [{"op": "add", "path": "/spec/nodeSelector", "value": {self.label: "true"}}]
        key = self.label.replace("~", "~0").replace("/", "~1")
        return [{"op": "add", "path": f"/spec/nodeSelector/{key}", "value": "true"}]

    def _mentions_label(self, spec: Object) -> bool:
        affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
        required = (affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}).get("nodeSelectorTerms") or []
        preferred = [
            term.get("preference") or {}
            for term in affinity.get("preferredDuringSchedulingIgnoredDuringExecution") or []
        ]
        keys = [rule.get("key") for term in (*required, *preferred) for rule in term.get("matchExpressions") or []]
        return self.label in keys or self.label in (spec.get("nodeSelector") or {})

    def _uses_driver(self, volumes: list[Object], namespace: str) -> bool:
        if any((volume.get("csi") or {}).get("driver") == self.driver for volume in volumes):
            return True
        for volume in volumes:
            try:
                if self._serves(self._claim_of(volume, namespace)):
                    return True
            except KubeError as error:
                log.warning("passing over the volume %s: %s", volume.get("name"), error)
        return False

    def _claim_of(self, volume: Object, namespace: str) -> Object | None:
        if name := (volume.get("persistentVolumeClaim") or {}).get("claimName"):
            return self.claims.get(name, namespace)
        template: Object | None = (volume.get("ephemeral") or {}).get("volumeClaimTemplate")
        return template

    def _serves(self, claim: Object | None) -> bool:
        if not claim:
            return False
        annotations, spec = (claim.get("metadata") or {}).get("annotations") or {}, claim.get("spec") or {}
        if self.driver in map(annotations.get, PROVISIONER):
            return True
        if spec.get("volumeName"):
            volume = self.volumes.get(spec["volumeName"]) or {"spec": {}}
            return bool(volume["spec"].get("csi", {}).get("driver") == self.driver)
        return bool((self._class_of(spec.get("storageClassName")) or {}).get("provisioner") == self.driver)

    def _class_of(self, name: str | None) -> Object | None:
        """No name means the newest default class; an empty one means no class."""
        if name is not None:
            return self.classes.get(name) if name else None
        defaults = [c for c in self.classes.all() if c["metadata"].get("annotations", {}).get(DEFAULT_CLASS) == "true"]
        return max(defaults, key=lambda each: each["metadata"]["creationTimestamp"], default=None)
