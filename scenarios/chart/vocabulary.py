"""Declaring a scenario of the chart contract."""

from collections.abc import Callable
from typing import Any

from driverlab.scenario import CHECKED, component, scenario

INSTALLING = ("exclusive", "node-access")


def chart_scenario(name: str, title: str, *, needs: tuple[str, ...] = INSTALLING, **more: Any) -> Callable[..., Any]:
    return scenario(f"chart/{name}", title, components=[component(CHECKED, deploy=False)], needs=needs, **more)
