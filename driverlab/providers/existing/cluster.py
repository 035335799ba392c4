"""Somebody else's cluster: what can be done there, and the guards on every write."""

import copy
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property

from driverlab.images import registries
from driverlab.images.image import Image
from driverlab.images.references import Reference
from driverlab.kube import Object, describe, name_of, pod_spec
from driverlab.progress import say
from driverlab.providers import gateway, marking
from driverlab.providers.existing.node import AgentNode
from driverlab.providers.existing.tunnels import LEASE_SECONDS, Tunnels
from driverlab.providers.ownership import LABEL, NotOurs, Ownership, comes_with_namespace, is_release
from driverlab.providers.protocol import DISTRIBUTION_CAPABILITIES, Access, Capability, Cluster, Machine, Offer
from driverlab.waiting import scaled

# The user knows their own nodes, and has brought a driver that is meant for them.
ASSUMED = (
    *[Capability.FUSE, Capability.LOOP, Capability.EXT4, Capability.XFS, Capability.BTRFS, Capability.OUTBOUND],
    *DISTRIBUTION_CAPABILITIES,
)


class ExistingCluster(Cluster):
    is_borrowed = True

    @cached_property
    def architecture(self) -> str:
        """Of a mixed cluster, this machine's if it has such nodes, since the user's own builds are likely that."""
        nodes = self.api.select("v1/Node", labels="kubernetes.io/os=linux")
        counts = Counter(str(node["status"]["nodeInfo"]["architecture"]) for node in nodes)
        own = super().architecture
        return own if own in counts or not counts else counts.most_common(1)[0][0]

    def lack(self, capability: Capability) -> str | None:
        if capability in (Capability.NODE_ACCESS, *ASSUMED):
            return None
        if capability == Capability.NODE_RESTART:
            return None if self.record.spec.disruptive else "other workloads would notice; add --disruptive"
        return "driverlab does not do that to a cluster that it did not make; use --provider local or kind"

    def agent_variables(self) -> list[Object]:
        return [*super().agent_variables(), {"name": "CONTROL_LEASE_SECONDS", "value": f"{scaled(LEASE_SECONDS):g}"}]

    def ask(self, pod: Object, port: int, operation: str, arguments: Object, seconds: float) -> tuple[int, bytes]:
        return self._tunnels.ask(pod, port, operation, arguments, seconds)

    def node(self, name: str) -> Machine:
        return self._nodes.setdefault(name, AgentNode(self, name))

    def breakdown(self) -> str | None:
        return self._tunnels.lapse

    def offer(self, name: str, image: Image) -> Offer:
        if not (registry := self.record.spec.registry):
            remedy = f"Give --registry HOST/PATH, which the nodes can pull from, or --image {name}=A_PUSHED_COPY."
            return Offer(name, obstacle=f"The image {name} is built here, and has to be pushed. {remedy}")
        target = f"{registry.rstrip('/')}/{Reference.parse(name).repository.rpartition('/')[2]}:{image.tag}"
        self.once(target, lambda: registries.push(image, target))
        return Offer(target)

    def takes_images(self) -> bool:
        return bool(self.record.spec.registry)

    def apply(self, obj: Object) -> Object:
        current = self.api.current(obj)
        if current and not self.owns(current):
            raise NotOurs(current)
        obj = copy.deepcopy(obj)
        for part in (obj, *([obj["spec"]["template"]] if pod_spec(obj) and "template" in obj["spec"] else [])):
            metadata = part.setdefault("metadata", {})
            metadata["labels"] = {**(metadata.get("labels") or {}), LABEL: self.record.id}
        if not current:
            self.ownership.note(obj)
        return self.api.apply(obj)

    def patch(self, obj: Object, change: Object | list[Object], subresource: str = "") -> Object:
        if (current := self.api.current(obj)) and not self.owns(current):
            raise NotOurs(current)
        return super().patch(obj, change, subresource)

    def delete(self, obj: Object, *, grace: int | None = None) -> bool:
        current = self.api.current(obj)
        return not current or (self.owns(current) and super().delete(obj, grace=grace))

    def owns(self, current: Object) -> bool:
        return self.ownership.is_marked(current) or self.ownership.lies_in_own_namespace(current)

    def had_namespace(self, name: str | None) -> bool:
        return any((each["kind"], name_of(each)) == ("Namespace", name) for each in self.ownership.made())

    def require_own(self, objects: Iterable[Object]) -> None:
        named = (obj for obj in objects if obj["metadata"].get("name"))
        present = filter(None, (obj if is_release(obj) else self.api.remaining(obj) for obj in named))
        if foreign := list(filter(self._is_foreign, present)):
            raise NotOurs(*foreign)

    def access(self, *, removing: bool = False) -> AbstractContextManager[Access]:
        if removing and not self._has_uids:
            # Nothing says what its scripts and hooks made, so only their own way of removing it can.
            return super().access()
        guard = gateway.Guard(self.api, self._is_foreign, self.ownership.note, removing)
        return gateway.serving(guard, self.name, self.folder)

    def may_remove(self, obj: Object) -> bool:
        if self._is_foreign(obj):
            say(f"{describe(obj)} is left alone: this environment did not make it.")
            return False
        if not self._is_shared or obj["metadata"].get("deletionTimestamp"):
            return True
        if others := list(dict.fromkeys(map(describe, self.ownership.others_in(obj)))):
            say(f"{describe(obj)} is left, since it holds what driverlab did not make: {', '.join(others[:5])}.")
        return not others

    def _is_foreign(self, current: Object) -> bool:
        """Judge an object or a release for an install or a removal, which is stricter than a scenario's `owns`."""
        if is_release(current):
            return not self.ownership.has_release(current) and any(
                map(self._is_foreign, self.ownership.revisions(current))
            )
        if self._is_shared and not comes_with_namespace(current):
            return not self.ownership.is_marked(current)
        return not self.owns(current)

    @property
    def _is_shared(self) -> bool:
        """Whether people may have put things of their own into its namespaces, as they may while it stands."""
        return self._has_uids and not self.record.throwaway

    @property
    def _has_uids(self) -> bool:
        return (self.record.folder / marking.MARK).exists()

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.api, self.folder, self.record.id, has_uids=self._has_uids)

    @cached_property
    def _tunnels(self) -> Tunnels:
        return Tunnels(self.api, self.control_token)

    @cached_property
    def _nodes(self) -> dict[str, Machine]:
        return {}
