"""A scenario's view of a component that was deployed for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from driverlab.components import health, removing
from driverlab.components.catalogue import Component
from driverlab.components.installation import Installation
from driverlab.components.model import Csi, Plugin
from driverlab.errors import UsageError
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve
from driverlab.scenario.story import DEADLINE

Role = Literal["node", "controller"]


class Deployed:
    def __init__(self, place: Place, component: Component, installation: Installation) -> None:
        self.place, self.component, self.installation = place, component, installation
        self.name, self.settings = component.name, component.settings

    def deadline(self, name: str, usual: float = DEADLINE) -> float:
        """How long this implementation says that it may take over something, or the usual deadline."""
        return self.component.file.deadlines.get(name, usual)

    @property
    def csi(self) -> Csi:
        if not self.component.file.csi:
            raise UsageError(f"{self.component.path} has no csi section.", "Add one that says where the plugin runs.")
        return self.component.file.csi

    def plugin(self, role: Role = "node") -> Plugin:
        if not (plugin := self.csi.node_plugin if role == "node" else self.csi.controller):
            raise UsageError(f"{self.component.path} has no csi.controller.")
        return plugin

    def plugin_pods(self, role: Role = "node") -> list[Pod]:
        return self.place.pods(self.plugin(role).selector, self.plugin(role).namespace)

    def plugin_pod(self, node: str) -> Pod:
        for pod in self.plugin_pods():
            if pod.manifest["spec"].get("nodeName") == node:
                return pod
        raise CannotObserve(f"{self.name} has no plugin pod on {node}")

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Take the node plugin's pods away for the block; new ones are ready when it has ended."""
        place, pods = self.place, self.plugin_pods()
        owners = {owner["name"] for pod in pods for owner in pod.manifest["metadata"].get("ownerReferences", [])}
        sets = [place.object("apps/v1/DaemonSet", name, self.plugin().namespace) for name in sorted(owners)]

        def select(value: str | None) -> None:
            for each in sets:
                each.patch({"spec": {"template": {"spec": {"nodeSelector": {"driverlab/stopped": value}}}}})

        with place.history.span("fault", "faults", f"{self.name} is stopped"):
            try:
                select("true")
                removing.wait_until_gone(place.api, [pod.manifest for pod in pods])
                yield
            finally:
                select(None)
        self.wait_until_ready()

    def restart(self) -> None:
        """Replace the node plugin's pods."""
        with self.stopped():
            pass

    def wait_until_ready(self) -> None:
        workloads = [piece.reference() for piece in self.installation.workloads]
        seconds = self.component.file.deadlines.get("ready", 2 * DEADLINE)
        health.wait_until_ready(self.place.cluster, self.name, workloads, self.component.file.csi, seconds)
