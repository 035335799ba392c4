"""Choosing the nodes that components need, before any cluster is made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from driverlab.components.catalogue import Component
from driverlab.errors import EnvironmentFailure
from driverlab.progress import say
from driverlab.providers import choosing
from driverlab.providers.protocol import DISK_CAPABILITIES, VM_CAPABILITIES, Capability, Cluster
from driverlab.providers.spec import EnvironmentSpec, bytes_of

OF_NODES = (*DISK_CAPABILITIES, *VM_CAPABILITIES, Capability.LOOP, Capability.FUSE)
SPARE_DISK = "2Gi"


@dataclass(frozen=True)
class Fit:
    spec: EnvironmentSpec
    reason: str = ""
    """Why the nodes are not the default ones."""
    missing: str = ""
    """What a component cannot be deployed without, and no node here has."""


def fit(spec: EnvironmentSpec, components: Sequence[Component], more: Iterable[Capability] = ()) -> Fit:
    """`more` is what a scenario needs. What the user has asked for stands."""
    required = {need: each.name for each in components for need in _to_deploy(each)}
    wanted = dict.fromkeys(more, "a scenario") | {need: each.name for each in components for need in _to_use(each)}
    wanted = {need: who for need, who in (wanted | required).items() if need in OF_NODES}
    if not wanted:
        return Fit(spec)
    provider = choosing.provider_class(choosing.choose(spec)[0])
    fitted = provider.fit(spec, wanted)
    lacks = {need: why for need in wanted if (why := provider.foreseen_lack(fitted, need))}
    changes: dict[str, object] = {}
    if fitted.machine == "vm" and (packages := [name for each in components for name in each.file.nodes.packages]):
        changes["packages"] = sorted({*spec.packages, *packages})
    if Capability.SPARE_DISK in wanted.keys() - lacks.keys() and not (provider.borrows or spec.spare_disks):
        asked = zip_longest(*(each.file.nodes.spare_disks for each in components))
        changes["spare_disks"] = [max(filter(None, sizes), key=bytes_of) for sizes in asked] or [SPARE_DISK]
    reasons = [
        f"{who} needs {need}, so the nodes are virtual machines."
        for need, who in wanted.items()
        if fitted.machine != spec.machine and provider.foreseen_lack(spec, need)
    ]
    missing = [f"{who} needs {need}: {lacks[need]}" for need, who in required.items() if need in lacks]
    return Fit(fitted.model_copy(update=changes), next(iter(reasons), ""), next(iter(missing), ""))


def required_spec(spec: EnvironmentSpec, components: Sequence[Component]) -> EnvironmentSpec:
    """Return the spec that fits, and say why; or refuse, if a component could not be deployed."""
    found = fit(spec, components)
    if found.missing:
        raise EnvironmentFailure(f"{found.missing}.")
    if found.reason:
        say(found.reason)
    return found.spec


def lack(cluster: Cluster, component: Component) -> str | None:
    """Say what keeps a component from being deployed into a cluster that exists."""
    nodes, spec = component.file.nodes, cluster.record.spec
    # Somebody else's nodes are taken to have been prepared.
    for need in component.file.needs if cluster.is_borrowed else _to_deploy(component):
        if missing := cluster.lack(need):
            return f"{need}: {missing}"
    if not cluster.is_borrowed and (absent := [name for name in nodes.packages if name not in spec.packages]):
        return f"{', '.join(absent)} on its nodes: list it under `components` in the --environment file of `up`"
    return None


def _to_deploy(component: Component) -> list[Capability]:
    nodes = component.file.nodes
    implied = {Capability.OWN_KERNEL: nodes.packages, Capability.SPARE_DISK: nodes.spare_disks}
    return [*component.file.needs, *(need for need, asked in implied.items() if asked)]


def _to_use(component: Component) -> list[Capability]:
    csi = component.file.csi
    return [*csi.needs, *(need for volume in csi.volumes for need in volume.needs)] if csi else []
