"""The Secrets that a StorageClass names for each call."""

import base64
import re

from driverlab.kube import Client, Object, name_of, namespace_of

RESERVED = "csi.storage.k8s.io/"
REFERENCES = {
    "controller-publish": "controllerPublishSecretRef",
    "controller-expand": "controllerExpandSecretRef",
    "node-stage": "nodeStageSecretRef",
    "node-publish": "nodePublishSecretRef",
    "node-expand": "nodeExpandSecretRef",
}
"""Each one's field in a PersistentVolume."""


def reference(parameters: dict[str, str], purpose: str, volume: str, claim: Object) -> Object | None:
    values = {"pv.name": volume, "pvc.name": name_of(claim), "pvc.namespace": namespace_of(claim)}
    values |= {f"pvc.annotations['{key}']": value for key, value in claim["metadata"].get("annotations", {}).items()}
    for prefix in (f"{RESERVED}{purpose}-secret-", f"{RESERVED}secret-"):
        if f"{prefix}name" in parameters:
            templates = {part: parameters[prefix + part] for part in ("name", "namespace")}
            return {part: re.sub(r"\$\{(.*?)\}", lambda m: str(values[m[1]]), text) for part, text in templates.items()}
    return None


def read(api: Client, named: Object | None) -> dict[str, str]:
    if not named:
        return {}
    if not (secret := api.get("v1/Secret", named["name"], named["namespace"])):
        raise LookupError(f"error getting secret {named['name']} in namespace {named['namespace']}: not found")
    return {key: base64.b64decode(value).decode() for key, value in (secret.get("data") or {}).items()}
