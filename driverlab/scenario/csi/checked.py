"""What `check` was asked to check, as the runner hands it down to the contracts."""

from dataclasses import dataclass, field

import pytest

from driverlab.components.catalogue import Component
from driverlab.components.model import CsiVolume


@dataclass(frozen=True)
class Checked:
    component: Component
    upgrade_from: str | None
    standing: bool = False
    """The environment outlives the run, so it may hold somebody's volumes."""
    malformed_requests: bool = False
    usable: set[str] = field(default_factory=set)
    """The sample volumes that a pod has had."""
    unusable: dict[str, str] = field(default_factory=dict)
    """The sample volumes that could not be mounted at all, each with the driver's error."""


KEY = pytest.StashKey[Checked]()


def checked(config: pytest.Config) -> Checked | None:
    """What `check` was given; None in any other run."""
    return config.stash.get(KEY, None)


def checked_volumes(config: pytest.Config) -> list[CsiVolume]:
    """The volumes of the component that `check` was given."""
    asked = checked(config)
    return asked.component.file.csi.volumes if asked and asked.component.file.csi else []
