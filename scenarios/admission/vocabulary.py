"""Declaring a scenario of the admission contract."""

from collections.abc import Callable
from typing import Any

from driverlab.scenario import CHECKED, scenario


def admission(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return scenario(f"admission/{name}", title, components=[CHECKED], needs=("exclusive", *needs), **more)
