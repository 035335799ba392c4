"""Declaring a scenario of the CSI contract."""

from collections.abc import Callable
from typing import Any

from driverlab.scenario import CHECKED, scenario


def contract(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return scenario(f"contract/{name}", title, components=[CHECKED], needs=("node-access", *needs), **more)
