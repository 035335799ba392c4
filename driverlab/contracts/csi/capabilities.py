"""What a driver says that it can do."""

from dataclasses import dataclass
from typing import Any

from driverlab.kube import Object
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.csi.calls import Answer
from driverlab.scenario.faults.agents import Agent


@dataclass(frozen=True)
class Capabilities:
    plugin: frozenset[str]
    """Its services, and ONLINE or OFFLINE for expansion."""
    controller: frozenset[str]
    node: frozenset[str]
    node_info: Object

    @classmethod
    def ask(cls, node: Agent, controller: Agent) -> "Capabilities":
        info = send(node, "NodeGetInfo")
        if info["code"] != "OK":
            raise CannotObserve(f"NodeGetInfo is answered {info['code']}: {info['message']}")
        return cls(
            _named(send(controller, "GetPluginCapabilities")),
            _named(send(controller, "ControllerGetCapabilities")),
            _named(send(node, "NodeGetCapabilities")),
            info["reply"],
        )


def send(agent: Agent, method: str, **request: Any) -> Answer:
    """Ask the driver directly. The call is not recorded."""
    answer: Answer = agent.insist("send", method=method, request=request)
    return answer


def _named(answer: Answer) -> frozenset[str]:
    sorts = (sort for capability in answer["reply"].get("capabilities", []) for sort in capability.values())
    return frozenset(str(sort["type"]) for sort in sorts if "type" in sort)
