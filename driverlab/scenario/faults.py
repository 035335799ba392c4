"""Faults: recorded in the history, and undone when their scenario ends at the latest."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

import pytest

from driverlab.providers.protocol import Capability

if TYPE_CHECKING:
    from driverlab.scenario.place import Place


def require(place: "Place", capability: Capability) -> None:
    """Skip a scenario that needs more than it declared."""
    if lack := place.cluster.lack(capability):
        pytest.skip(f"it needs {capability}: {lack}")


class Fault:
    """In force from its making until `undo`, the end of its `with` block, or the end of the scenario."""

    def __init__(self, place: "Place", text: str, begin: Callable[[], object], end: Callable[[], object]) -> None:
        place.setting.flush()
        self._history, self._end = place.history, end
        self._entry = place.history.record("fault", "faults", text)
        # Registered first: a fault that was only half made must be undone too.
        place.setting.undo.callback(self.undo)
        begin()

    def undo(self) -> None:
        if self._entry.end is None:
            self._history.action(f"end the fault: {self._entry.text}")
            try:
                self._end()
            finally:
                self._entry.end = self._history.now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()
