"""Holding, failing and repeating a CSI driver's calls."""

import secrets
from contextlib import suppress
from typing import Any

from driverlab.kube import KubeError
from driverlab.providers.recovery import Recovery, reference_to
from driverlab.scenario.checks.probes import CannotObserve, Probe, sampled
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.proxies import Proxies
from driverlab.scenario.faults.base import Fault

# A sidecar that cannot get these answers exits, or has the driver restarted.
VITAL = {"Probe", "GetPluginInfo", "GetPluginCapabilities", "NodeGetInfo", "ControllerGetCapabilities"}


class CallFault(Fault):
    """A rule in the proxies that are running now. Undoing it lets go of any call that it holds."""

    def __init__(self, proxies: Proxies, text: str, node: str | None, *, optional: bool = False, **rule: Any) -> None:
        self._proxies, self._name = proxies, secrets.token_hex(4)
        agents = proxies.agents(node)
        if not agents:
            raise CannotObserve(f"No pod of {proxies.csi.driver}{f' on {node}' if node else ''} has the CSI proxy.")

        def add() -> None:
            for agent in agents:
                agent.insist("add_rule", name=self._name, **rule)

        def drop() -> None:
            for agent in agents:
                # A proxy that is gone has taken its rules along.
                with suppress(CannotObserve):
                    agent.call("drop_rule", name=self._name)
            with suppress(CannotObserve, KubeError):
                if not (optional or self.calls().now()):
                    self._note_unfired()

        super().__init__(
            proxies.place,
            text + (f" on {node}" if node else ""),
            add,
            drop,
            provokes=bool(VITAL & set(rule["methods"])),
            recovery=[Recovery(action="drop-rules", target=reference_to(each.pod), port=each.port) for each in agents],
        )

    def calls(self) -> Probe[list[Call]]:
        """Probe the calls that it has caught."""
        description = f"the calls caught by: {self._entry.text}"
        return sampled(description, lambda: [call for call in self._proxies.calls() if call["rule"] == self._name])

    def caught(self) -> list[Call]:
        """@private Return the calls that it is known to have caught, without asking a proxy."""
        return [call for call in self._proxies.recorded() if call["rule"] == self._name]

    def reached(self) -> Probe[bool]:
        """Probe whether a call is being held, or has been made to fail."""
        return self.calls().map(
            lambda calls: any("held" in call or "ended" in call for call in calls),
            f"whether it happened that {self._entry.text}",
        )

    def release(self) -> None:
        """Let the held calls go on, and catch no more."""
        self.undo()
