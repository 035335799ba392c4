"""Released functions that driverlab itself no longer calls. `driverlab.moved` offers them under their old paths."""

from typing import Any

from driverlab.flags import flag
from driverlab.scenario.cluster.handles import Handle
from driverlab.scenario.faults.agents import Agent


def call(pod: Handle, port: int, operation: str, **arguments: Any) -> Any:
    return Agent(pod.place.cluster, pod.manifest, port).call(operation, **arguments)


def insist(pod: Handle, port: int, operation: str, **arguments: Any) -> Any:
    return Agent(pod.place.cluster, pod.manifest, port).insist(operation, **arguments)


def option(default: Any = None, *, repeats: bool = False) -> Any:
    return flag("", default, again=repeats)
