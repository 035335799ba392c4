"""All that is done to a component's objects on the way in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from driverlab.components import images, rendering, slowing
from driverlab.components.confining import Confinement
from driverlab.components.model import Patch
from driverlab.components.proxying import Proxying
from driverlab.components.stand_ins import with_stand_ins
from driverlab.images.references import Reference
from driverlab.kube import Object
from driverlab.providers.protocol import Offer


@dataclass(frozen=True)
class Adapter:
    """Plain data, since Helm's post-renderer gets it in another process."""

    patches: Sequence[Patch]
    settings: Mapping[str, str]
    proxying: Proxying | None
    offers: Mapping[Reference, Offer]
    namespace: str | None
    kubectl: Path
    slowdown: float = 1
    stand_ins: bool = False
    confinement: Confinement | None = None
    built: frozenset[Reference] = frozenset()
    """The images that the component builds."""

    def __call__(self, objects: list[Object]) -> list[Object]:
        objects = rendering.with_settings(rendering.patched(objects, self.patches, self.kubectl), self.settings)
        if self.stand_ins:
            objects = with_stand_ins(objects, self.namespace, self.built)
        if self.confinement:
            objects = list(map(self.confinement, objects))
        if self.proxying:
            objects = [self.proxying(obj, self.namespace) for obj in objects]
        objects = [slowing.slowed(obj, self.slowdown) for obj in objects]
        return [
            images.rewritten(obj, lambda name: self.offers.get(Reference.parse(name), Offer(name))) for obj in objects
        ]
