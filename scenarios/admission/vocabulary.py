"""Declaring a scenario of the admission contract."""

from collections.abc import Callable
from typing import Any

from driverlab.plans.declaring import contract_scenario
from driverlab.scenario import CHECKED


def admission(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return contract_scenario(f"admission/{name}", title, components=[CHECKED], needs=needs, **more)
