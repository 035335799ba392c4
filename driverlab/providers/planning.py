"""What a run needs to know of environments before it makes any."""

from collections.abc import Sequence
from typing import Any

from driverlab.errors import EnvironmentFailure
from driverlab.providers import choosing
from driverlab.providers.spec import EnvironmentSpec, NodeSpec
from driverlab.toolchain import conda, kcp


class CannotGrow(Exception):
    """The environment cannot be given what a scenario needs."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def is_borrowed(spec: EnvironmentSpec) -> bool:
    """Say whether the cluster is somebody else's, so that there is only the one."""
    return bool(spec.cluster_provider and choosing.provider_class(spec.cluster_provider).borrows)


def most_environments(spec: EnvironmentSpec) -> int:
    """Return how many such environments this machine can run at once, with the provider that would make them."""
    try:
        name, _ = choosing.choose(spec)
    except EnvironmentFailure:
        # Making the first one says what is wrong.
        return 1
    return max(choosing.provider_class(name).most_environments(spec), 1)


def has_room_for_a_spare(spec: EnvironmentSpec) -> bool:
    """Say whether each worker can keep a second environment like this one, which has been made."""
    return choosing.provider_class(spec.cluster_provider or "local").has_room_for_a_spare(spec)


def grown(spec: EnvironmentSpec, *, clusters: Sequence[str], nodes: int, hub: bool, kcp: bool) -> EnvironmentSpec:
    """Return what the user asked for, with what a scenario needs beyond it.

    `nodes` is for each of the scenario's clusters, unless the user gave a number. Any hub meets `hub`.
    """
    changes: dict[str, Any] = {}
    if not set(clusters) <= set(spec.clusters):
        changes |= {"clusters": list(clusters), "components": []}
        if "nodes" not in spec.model_fields_set:
            changes["nodes"] = [NodeSpec()] * nodes
    needs_hub = (hub or kcp) and not spec.has_kcp
    if (changes or needs_hub) and is_borrowed(spec):
        raise CannotGrow(f"it needs more than one cluster; use --provider {' or '.join(choosing.makers())}")
    if needs_hub:
        missing = _why_no_kcp(spec)
        if missing and kcp:
            raise CannotGrow(f"it needs kcp: {missing}")
        changes |= {"plain_hub": True} if missing else {"hub": "kcp"}
    return spec.model_copy(update=changes)


def server_names(spec: EnvironmentSpec) -> list[str]:
    """Return every API server of the environment: its clusters, then its hub."""
    return [*spec.servers, "kcp"] if spec.has_kcp else spec.servers


def _why_no_kcp(spec: EnvironmentSpec) -> str | None:
    return "the environment has a plain hub" if spec.plain_hub else kcp.lack(conda.host_architecture())
