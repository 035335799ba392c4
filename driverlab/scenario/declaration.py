"""Declaring a scenario: its id, its promise and what it needs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pytest

from driverlab.errors import UsageError, suggestion
from driverlab.providers.protocol import Capability
from driverlab.scenario.checks.rules import Rule

MARKER = "driverlab_scenario"
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class ComponentRequest:
    """A component as a scenario asks for it."""

    name: str
    settings: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    deploy: bool = True


def component(
    name_or_path: str | Path, *, cluster: str | None = None, deploy: bool = True, **settings: str
) -> ComponentRequest:
    """Ask for a component with settings, or in another cluster. A path is relative to the scenario's file.

    With deploy off only its images are made ready, for a scenario that installs its chart itself.
    """
    return ComponentRequest(str(name_or_path), settings, cluster, deploy)


@dataclass(frozen=True)
class Declaration:
    id: str
    title: str
    promise: str = ""
    components: tuple[ComponentRequest, ...] = ()
    needs: tuple[Capability, ...] = ()
    nodes: int = 1
    clusters: tuple[str, ...] = ()
    control: bool = False
    walkthrough: bool = False
    rules: tuple[Rule, ...] = ()

    @property
    def needs_hub(self) -> bool:
        return Capability.HUB in self.needs or Capability.KCP in self.needs

    def need_names(self) -> list[str]:
        counts = {"nodes": self.nodes, "clusters": len(self.clusters)}
        return [f"{count} {what}" for what, count in counts.items() if count > 1] + list(map(str, self.needs))


def scenario(
    id: str,
    title: str,
    *,
    promise: str = "",
    components: Sequence[str | Path | ComponentRequest] = (),
    needs: Sequence[str] = (),
    nodes: int = 1,
    clusters: Sequence[str] = (),
    control: bool = False,
    walkthrough: bool = False,
    rules: Sequence[Rule] = (),
) -> Callable[[F], F]:
    """Mark a pytest test as a scenario. A control tests the environment, so no planted defect has to fail it.

    A walk-through that runs alone is left standing by --keep even when it passes. `rules` are reported as not checked,
    with the reason, if the scenario is skipped.
    """
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", id):
        raise UsageError(f"{id!r} is not a scenario id.", "Write it as folder/name.")
    for argument, value in (("components", components), ("needs", needs), ("clusters", clusters)):
        if isinstance(value, str | Path):
            raise UsageError(f"{id}: {argument} must be a list.", f"Write {argument}=[{str(value)!r}].")
    for need in set(needs) - set(Capability):
        raise UsageError(f"{id}: there is no need called {need}.", suggestion(need, list(Capability)))
    wanted = tuple(item if isinstance(item, ComponentRequest) else ComponentRequest(str(item)) for item in components)
    capabilities = tuple(map(Capability, needs))
    declaration = Declaration(
        id, title, promise, wanted, capabilities, nodes, tuple(clusters), control, walkthrough, tuple(rules)
    )

    def mark(function: F) -> F:
        getattr(pytest.mark, MARKER)(declaration)(function)
        pytest.mark.usefixtures("lab")(function)
        return function

    return mark
