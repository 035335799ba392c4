"""Valid objects of shapes that a webhook's author may not have thought of."""

import copy
from collections.abc import Iterator
from typing import Any

from driverlab.contracts.admission.samples import CLAIM, CONTAINER
from driverlab.kube import Object, containers, pod_spec

FIELD = {"path": "name", "fieldRef": {"fieldPath": "metadata.name"}}
# These are only ever sent as dry runs, so nothing that they name is reached.
VOLUMES: dict[str, Object] = {
    "emptyDir": {},
    "hostPath": {"path": "/unusual"},
    "secret": {"secretName": "unusual"},
    "configMap": {"name": "unusual"},
    "downwardAPI": {"items": [FIELD]},
    "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}, {"downwardAPI": {"items": [FIELD]}}]},
    "persistentVolumeClaim": {"claimName": "unusual"},
    "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}},
    "csi": {"driver": "unusual.driverlab.invalid"},
    "image": {"reference": "busybox"},
    "nfs": {"server": "driverlab.invalid", "path": "/"},
    "iscsi": {"targetPortal": "driverlab.invalid", "iqn": "iqn.2001-04.invalid.driverlab:disk", "lun": 0},
    "fc": {"wwids": ["unusual"]},
    "flexVolume": {"driver": "driverlab/unusual"},
    "gitRepo": {"repository": "driverlab.invalid/unusual"},
    "cephfs": {"monitors": ["driverlab.invalid"]},
    "rbd": {"monitors": ["driverlab.invalid"], "image": "unusual"},
    "glusterfs": {"endpoints": "unusual", "path": "unusual"},
    "awsElasticBlockStore": {"volumeID": "unusual"},
    "gcePersistentDisk": {"pdName": "unusual"},
    "azureFile": {"secretName": "unusual", "shareName": "unusual"},
    "azureDisk": {"diskName": "unusual", "diskURI": "https://driverlab.invalid/unusual.vhd"},
    "cinder": {"volumeID": "unusual"},
    "vsphereVolume": {"volumePath": "unusual"},
    "portworxVolume": {"volumeID": "unusual"},
}
# Just under the limit of an object's annotations; with the variables, a pod comes to about a megabyte.
ANNOTATION_BYTES, CONTAINERS, VARIABLES = 200_000, 20, 40


def variants(obj: Object, needed_labels: dict[str, str]) -> Iterator[tuple[str, Object]]:
    """Return each with the words that say what it has. Without the needed labels the webhook would not be called."""
    metadata = obj["metadata"]
    nameless = {key: value for key, value in metadata.items() if key != "name"}
    bare = {key: value for key, value in metadata.items() if key not in ("labels", "annotations")}
    odd = {"driverlab.invalid/odd": 'ü "quoted"\n~/', "driverlab.invalid/empty": ""}
    large = _annotated(obj, {"driverlab.invalid/large": "x" * ANNOTATION_BYTES})
    yield "generateName and no name", {**obj, "metadata": {**nameless, "generateName": "unusual-"}}
    yield "no labels or annotations", {**obj, "metadata": bare | ({"labels": needed_labels} if needed_labels else {})}
    yield "the longest name", {**obj, "metadata": {**metadata, "name": ".".join(["n" * 63] * 4)[:253]}}
    yield "odd annotations", _annotated(obj, odd)
    if not pod_spec(obj):
        yield "a very large size", large
        return
    variables = [{"name": f"V{number}", "value": "x" * 1000} for number in range(VARIABLES)]
    many = [{**CONTAINER, "name": f"large-{number}", "env": variables} for number in range(CONTAINERS)]
    from_field = {"name": "UNUSUAL", "valueFrom": {"fieldRef": FIELD["fieldRef"]}}
    yield "a very large size", _with(large, containers=many)
    yield "an init container", _with(obj, initContainers=[{**CONTAINER, "name": "unusual"}])
    yield "a sidecar", _with(obj, initContainers=[{**CONTAINER, "name": "unusual", "restartPolicy": "Always"}])
    yield "a variable from a field", _with(obj, containers=[{**CONTAINER, "name": "unusual", "env": [from_field]}])
    yield "a node selector", _with(obj, nodeSelector={"driverlab.invalid/unusual": "yes"})
    yield "a node's name", _with(obj, nodeName="unusual")
    yield "no token", _with(obj, automountServiceAccountToken=False)
    yield "the host's network", _with(obj, hostNetwork=True)
    for field in sorted((pod_spec(obj) or {}).keys() - {"containers"}):
        without = copy.deepcopy(obj)
        del (pod_spec(without) or {})[field]
        yield f"no {field}", without
    for form, source in VOLUMES.items():
        yield f"a volume of the form {form}", _with(obj, volumes=[{"name": "unusual", form: source}])


def crowded(obj: Object) -> Object:
    """With an entry of somebody else's in each list and map that webhooks add to."""
    obj, key, name = copy.deepcopy(obj), "driverlab.invalid/own", "driverlab-own"
    template = obj.get("spec", {}).get("template") if pod_spec(obj) else None
    for part in filter(None, (obj, template)):
        _extend(part.setdefault("metadata", {}), labels={key: "kept"}, annotations={key: "kept"})
    _extend(obj["metadata"], finalizers=[key])
    if not (spec := pod_spec(obj)):
        return obj
    own = [{**CONTAINER, "name": name}], [{**CONTAINER, "name": f"{name}-init"}]
    _extend(spec, containers=own[0], initContainers=own[1], volumes=[{"name": name, "emptyDir": {}}])
    _extend(spec, nodeSelector={key: "kept"}, tolerations=[{"key": key, "operator": "Exists"}])
    _extend(spec, imagePullSecrets=[{"name": name}], readinessGates=[{"conditionType": key}])
    _extend(spec, hostAliases=[{"ip": "192.0.2.1", "hostnames": ["driverlab.invalid"]}])
    for container in containers(spec):
        _extend(container, env=[{"name": "DRIVERLAB_OWN", "value": "kept"}])
        _extend(container, envFrom=[{"configMapRef": {"name": name, "optional": True}}])
        _extend(container, volumeMounts=[{"name": name, "mountPath": f"/{name}"}])
    return obj


def _extend(part: Object, **more: Any) -> None:
    for field, entries in more.items():
        had = part.get(field) or type(entries)()
        part[field] = had | entries if isinstance(entries, dict) else had + entries


def from_the_future(obj: Object) -> Object:
    """With fields that a later Kubernetes might have."""
    obj = copy.deepcopy(obj)
    spec = pod_spec(obj)
    for part in [spec, *containers(spec)] if spec else [obj.get("spec", obj)]:
        part["futureField"] = {"kept": True}
    return obj


def future_fields(value: object) -> int:
    if isinstance(value, dict):
        return int("futureField" in value) + sum(map(future_fields, value.values()))
    return sum(map(future_fields, value)) if isinstance(value, list) else 0


def _annotated(obj: Object, more: dict[str, str]) -> Object:
    return {**obj, "metadata": {**obj["metadata"], "annotations": (obj["metadata"].get("annotations") or {}) | more}}


def _with(obj: Object, **fields: object) -> Object:
    obj = copy.deepcopy(obj)
    spec = pod_spec(obj) or {}
    for key, value in fields.items():
        spec[key] = [*(spec.get(key) or []), *value] if isinstance(value, list) else value
    return obj
