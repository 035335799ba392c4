"""Which objects of somebody else's cluster an environment made."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.kube import ApiError, Client, Object, describe, name_of, namespace_of, unless_absent

LABEL = "driverlab/environment"
LEDGER = "made.jsonl"
# What Kubernetes and any controller leave in a namespace, and nobody would miss.
PASSING_KINDS = ("Event", "Lease", "Endpoints", "EndpointSlice")
IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


class NotOurs(UsageError):
    def __init__(self, *objects: Object) -> None:
        lines = (f"{describe(obj)} exists already, and this environment did not make it." for obj in objects)
        super().__init__(
            "\n".join(dict.fromkeys(lines)), "driverlab leaves it alone. Remove it yourself, or use another cluster."
        )


def release(name: str, namespace: str) -> Object:
    """Return a reference to a Helm release, which the ledger lists like an object."""
    return {"apiVersion": "helm", "kind": "Release", "metadata": {"name": name, "namespace": namespace}}


def is_release(obj: Object) -> bool:
    return bool(obj["apiVersion"] == "helm")


class Ownership:
    """What driverlab applies has its label. What Helm or a script creates is in the ledger with its uid."""

    def __init__(self, api: Client, directory: Path, identifier: str, *, has_uids: bool) -> None:
        """An environment from before the ledger had uids knows its releases by their names alone."""
        self._api, self._ledger, self._identifier, self._has_uids = api, directory / LEDGER, identifier, has_uids

    def note(self, obj: Object, uid: str | None = None) -> None:
        metadata = {"name": name_of(obj), "namespace": namespace_of(obj), **({"uid": uid} if uid else {})}
        with self._ledger.open("a") as ledger:
            ledger.write(
                json.dumps({"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}) + "\n"
            )

    def made(self) -> list[Object]:
        lines = self._ledger.read_text().split("\n")[:-1] if self._ledger.exists() else []
        return [json.loads(line) for line in lines]

    def is_marked(self, current: Object) -> bool:
        """Return whether the environment made the object, or the release or the owner that it belongs to."""
        metadata, labels = current["metadata"], current["metadata"].get("labels") or {}
        if self._is_directly_marked(current):
            return True
        annotations = metadata.get("annotations") or {}
        if name := annotations.get("meta.helm.sh/release-name"):
            return self.has_release(release(name, annotations.get("meta.helm.sh/release-namespace", "")))
        if current["kind"] == "Secret" and labels.get("owner") == "helm":
            return self.has_release(release(labels.get("name", ""), metadata["namespace"]))
        return any(map(self._is_directly_marked, self._owners(current)))

    def lies_in_own_namespace(self, current: Object) -> bool:
        namespace = namespace_of(current) and self._api.get("v1/Namespace", str(namespace_of(current)))
        return bool(namespace and self.is_marked(namespace))

    def has_release(self, reference: Object) -> bool:
        if reference not in self.made():
            return False
        return not self._has_uids or any(map(self._is_directly_marked, self.revisions(reference)))

    def revisions(self, reference: Object) -> list[Object]:
        return self._api.select("v1/Secret", namespace_of(reference), labels=f"owner=helm,name={name_of(reference)}")

    def others_in(self, current: Object) -> list[Object]:
        """Return the objects of other people that would be deleted along with a namespace or a definition."""
        return [
            obj
            for obj in self._contents(current)
            if obj["metadata"].get("uid")
            and not (obj["metadata"].get("ownerReferences") or obj["metadata"].get("deletionTimestamp"))
            and not (comes_with_namespace(obj) or self.is_marked(obj))
        ]

    def _contents(self, current: Object) -> Iterator[Object]:
        kinds, namespace = [], None
        if current["kind"] == "CustomResourceDefinition":
            spec = current["spec"]
            kinds = [f"{spec['group']}/{v['name']}/{spec['names']['kind']}" for v in spec["versions"] if v["served"]]
        elif current["kind"] == "Namespace":
            # A kind begins with a capital, and a version does not.
            served = [each for each in self._api.api_versions() if each.rpartition("/")[2][0].isupper()]
            kinds, namespace = [kind for kind in served if self._api.resource(kind).namespaced], name_of(current)
        for kind in kinds:
            # Some kinds, such as Binding, cannot be listed.
            with suppress(ApiError):
                yield from self._api.select(kind, namespace)

    def _is_directly_marked(self, current: Object) -> bool:
        metadata = current["metadata"]
        if (metadata.get("labels") or {}).get(LABEL) == self._identifier:
            return True
        return "uid" in metadata and any(each["metadata"].get("uid") == metadata["uid"] for each in self.made())

    def _owners(self, current: Object) -> Iterator[Object]:
        """Yield its owners, their owners, and so on."""
        waiting, seen = [current], set[str]()
        while waiting:
            for named in waiting.pop()["metadata"].get("ownerReferences") or []:
                owner = None
                with unless_absent():
                    kind = f"{named['apiVersion']}/{named['kind']}"
                    owner = self._api.get(kind, named["name"], namespace_of(current))
                if owner and owner["metadata"]["uid"] == named["uid"] and named["uid"] not in seen:
                    seen.add(named["uid"])
                    waiting.append(owner)
                    yield owner


def comes_with_namespace(obj: Object) -> bool:
    return obj["kind"] in PASSING_KINDS or (obj["kind"], name_of(obj)) in IN_EVERY_NAMESPACE
