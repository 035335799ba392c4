"""Finding the workloads that make a driver's pods, to give those the CSI proxy."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.model import Csi, Plugin
from driverlab.csi.proxy_patch import NoPlace, Proxy, add_proxy
from driverlab.errors import UsageError
from driverlab.kube import Object, describe, namespace_of, pod_spec, selector

# Two ports, as both kinds of pod may use one node's network.
PORTS = {"node": 29707, "controller": 29708}
KEYS = {"node": "nodePlugin", "controller": "controller"}


def selects(selector: str, labels: dict[str, str]) -> bool:
    pairs = (term.replace("==", "=").partition("=") for term in selector.split(","))
    return all(
        labels.get(key.strip()) == value.strip() if equals else key.strip() in labels for key, equals, value in pairs
    )


def pod_labels(obj: Object) -> dict[str, str]:
    return (obj["spec"].get("template", obj).get("metadata") or {}).get("labels") or {}


def is_for_windows(obj: Object) -> bool:
    spec = pod_spec(obj) or {}
    systems = [value for key, value in (spec.get("nodeSelector") or {}).items() if key.endswith("kubernetes.io/os")]
    return "windows" in [*systems, (spec.get("os") or {}).get("name")]


def runs(plugin: Plugin, obj: Object, namespace: str | None) -> bool:
    """Say whether a workload makes this plugin's pods."""
    here = (namespace_of(obj) or namespace or "default") == plugin.namespace
    return here and selects(plugin.selector, pod_labels(obj)) and not is_for_windows(obj)


@dataclass(frozen=True)
class Proxying:
    csi: Csi
    variables: list[Object]

    def __call__(self, obj: Object, namespace: str | None) -> Object:
        if not pod_spec(obj):
            return obj
        roles = {role: plugin for role, plugin in self.plugins().items() if runs(plugin, obj, namespace)}
        if len({plugin.container for plugin in roles.values()}) > 1:
            raise UsageError(
                f"csi.nodePlugin and csi.controller name different containers of {describe(obj)}.",
                "A pod gets one proxy. Narrow a selector, or leave out csi.controller.",
            )
        for role in roles:
            return self._patched(copy.deepcopy(obj), role)
        return obj

    def plugins(self) -> dict[str, Plugin]:
        roles = {"node": self.csi.node_plugin, "controller": self.csi.controller}
        return {role: plugin for role, plugin in roles.items() if plugin}

    def missing_roles(self, placed: Sequence[tuple[Object, str | None]]) -> list[str]:
        """Return the roles that none of these objects, each with its default namespace, has."""
        workloads = [(obj, namespace) for obj, namespace in placed if pod_spec(obj)]
        return [role for role, plugin in self.plugins().items() if not any(runs(plugin, *each) for each in workloads)]

    def unmatched(self, placed: Sequence[tuple[Object, str | None]]) -> list[str]:
        """Return a sentence for each missing role."""
        workloads = [(obj, namespace) for obj, namespace in placed if pod_spec(obj)]
        choices = "; ".join(
            f"{obj['kind']} {namespace_of(obj) or namespace or 'default'}/{obj['metadata'].get('name')}"
            f" ({selector(pod_labels(obj)) or 'no labels'})"
            for obj, namespace in workloads
        )
        return [
            f"csi.{KEYS[role]}: no workload in {plugin.namespace} makes pods with {plugin.selector}."
            f" The workloads: {choices or 'none'}."
            for role, plugin in self.plugins().items()
            if role in self.missing_roles(placed)
        ]

    def proxy(self, role: str) -> Proxy:
        plugin = self.plugins()[role]
        return Proxy(plugin.container, plugin.socket, PORTS[role], AGENT_IMAGE, self.variables, role == "controller")

    def _patched(self, obj: Object, role: str) -> Object:
        try:
            add_proxy(pod_spec(obj) or {}, self.proxy(role))
        except NoPlace as error:
            raise UsageError(error.args[0].replace("{}", describe(obj)), error.args[1]) from None
        return obj
