"""Which objects of a cluster a run made. Where others use the cluster too, evidence holds no more than these."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from driverlab.components.installation import Release, installed
from driverlab.kube import KubeError, Object, name_of, namespace_of
from driverlab.providers import planning
from driverlab.providers.ownership import LABEL
from driverlab.providers.protocol import Cluster

Key = tuple[str, str | None, str]
"""An object's kind, namespace and name."""
LONGEST_CHAIN = 6


class Ownership:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._made: set[Key] = set()
        self._uids: set[str] = set()
        self._fetched: dict[tuple[Key, str | None], Object | None] = {}

    @cached_property
    def is_shared(self) -> bool:
        """The cluster may hold somebody else's objects if it is standing or existing."""
        return not self._cluster.record.throwaway or planning.is_borrowed(self._cluster.record.spec)

    def add(self, obj: Object) -> None:
        """Count an object that the run is about to create."""
        self._made.add(_key(obj))

    def includes(self, obj: Object, depth: int = 0) -> bool:
        """Return whether the run made the object, or something that the run made gave rise to it."""
        if not self.is_shared or obj["metadata"].get("uid") in self._uids:
            return True
        found = self._is_made(obj) or any(self._leads_to_own(each, obj, depth) for each in _origins(obj))
        if found and obj["metadata"].get("uid"):
            self._uids.add(obj["metadata"]["uid"])
        return found

    def own_lines(self, log: str, objects: list[Object]) -> str:
        """Return the lines of a node's or the control plane's log that speak of these objects."""
        if not self.is_shared:
            return log
        words = {obj["metadata"]["uid"] for obj in objects}
        words |= {f"{namespace_of(obj)}/{name_of(obj)}" for obj in objects if namespace_of(obj)}
        words |= {name_of(obj) for obj in objects if obj["kind"] == "PersistentVolume"}
        named = re.compile(rf"(?<![a-z0-9-])({'|'.join(map(re.escape, words))})(?![a-z0-9-])")
        return "\n".join(line for line in log.splitlines() if words and named.search(line))

    def _is_made(self, obj: Object) -> bool:
        metadata, namespace = obj["metadata"], namespace_of(obj)
        labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
        home = annotations.get("meta.helm.sh/release-namespace", namespace)
        if labels.get(LABEL) == self._cluster.record.id or {_key(obj), ("Namespace", None, home)} & self._made:
            return True
        # Helm does not mark hooks, but charts do.
        hook_of = labels.get("app.kubernetes.io/instance") if "helm.sh/hook" in annotations else None
        release = Release(name=annotations.get("meta.helm.sh/release-name") or hook_of or "", namespace=home)
        pieces = [piece for each in installed(self._cluster).values() for piece in (*each.pieces, *each.workloads)]
        keys = {(piece.kind, piece.namespace, piece.name) for piece in pieces}
        # In a standing environment, a component's namespace was open to others before the run began.
        in_own_namespace = self._cluster.record.throwaway and ("Namespace", None, namespace) in keys
        return in_own_namespace or release in pieces or (obj["kind"] != "Namespace" and _key(obj) in keys)

    def _leads_to_own(self, reference: Object, obj: Object, depth: int) -> bool:
        key = (reference.get("kind", ""), reference.get("namespace", namespace_of(obj)), reference.get("name", ""))
        uid = reference.get("uid")
        if uid in self._uids or {key, ("Namespace", None, key[1])} & self._made:
            return True
        if (key, uid) not in self._fetched:
            with suppress(KubeError):
                kind = f"{reference.get('apiVersion') or 'v1'}/{key[0]}"
                self._fetched[key, uid] = self._cluster.api.get(kind, key[2], key[1]) if key[2] else None
        origin = self._fetched.get((key, uid))
        if not origin or depth == LONGEST_CHAIN or uid not in (None, origin["metadata"]["uid"]):
            return False
        return self.includes(origin, depth + 1)


def _key(obj: Object) -> Key:
    return obj["kind"], namespace_of(obj), name_of(obj)


def _origins(obj: Object) -> Iterator[Object]:
    """Yield a reference to each object for whose sake this one exists."""
    spec = obj.get("spec") or {}
    yield from obj["metadata"].get("ownerReferences") or []
    if obj["kind"] == "Event":
        yield obj.get("involvedObject") or obj.get("regarding") or {}
    elif obj["kind"] == "PersistentVolume" and spec.get("claimRef"):
        yield {"kind": "PersistentVolumeClaim", **spec["claimRef"]}
    elif obj["kind"] == "VolumeAttachment":
        yield {"kind": "PersistentVolume", "name": spec["source"].get("persistentVolumeName", "")}
    elif obj["kind"] == "VolumeSnapshotContent":
        yield spec["volumeSnapshotRef"]
