"""Giving a scenario its own copies of the Secrets that its volumes name, so that it may corrupt them."""

import copy
from collections.abc import Callable

from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import class_of
from driverlab.kube import Object, name_of, namespace_of

Reference = tuple[str, str]
"""A Secret's namespace and name."""


def redirected_parameters(parameters: Object, redirect: Callable[[Reference], Reference]) -> Object:
    """Return a StorageClass's parameters, with each Secret that they name replaced."""
    changed = dict(parameters)
    for key in parameters:
        if key.endswith("secret-name") and f"{key}space" in parameters:
            changed[f"{key}space"], changed[key] = redirect((parameters[f"{key}space"], parameters[key]))
    return changed


def redirected_source(source: Object, redirect: Callable[[Reference], Reference]) -> Object:
    """Return a PersistentVolume's `csi`, with each Secret that it names replaced."""
    changed = dict(source)
    for key, named in source.items():
        if key.endswith("SecretRef"):
            namespace, name = redirect((named.get("namespace", ""), named["name"]))
            changed[key] = {"namespace": namespace, "name": name}
    return changed


def use_copies(target: CsiTarget) -> list[Object]:
    """Have later volumes name copies of the Secrets that are not the set-up's, such as a chart's. Return the copies."""
    lab, sample = target.lab, copy.deepcopy(target.sample)
    own = {(namespace_of(obj), name_of(obj)) for obj in target.setup_secrets}
    copies: dict[Reference, Object] = {}

    def redirect(named: Reference) -> Reference:
        # A name with a template, such as ${pvc.name}, is no Secret's.
        if named in own or "$" in "".join(named) or not (secret := lab.api.get("v1/Secret", named[1], named[0])):
            return named
        if named not in copies:
            metadata = {"name": f"copy-{len(copies) + 1}", "labels": secret["metadata"].get("labels", {})}
            parts: Object = {key: secret[key] for key in ("type", "data") if key in secret}
            copies[named] = lab.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, **parts}).manifest
        return lab.namespace, name_of(copies[named])

    if sample.persistent_volume:
        sample.persistent_volume["csi"] = redirected_source(sample.persistent_volume.get("csi", {}), redirect)
    elif sample.claim and (storage_class := class_of(target)):
        parameters = redirected_parameters(storage_class.get("parameters", {}), redirect)
        if copies:
            changes = {"metadata": {"name": lab.unique("copies")}, "parameters": parameters}
            sample.claim["storageClassName"] = lab.apply({**storage_class, **changes}).name
    if copies:
        target.sample = sample
    return list(copies.values())
