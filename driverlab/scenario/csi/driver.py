"""A deployed CSI driver: its plugins, its calls, and faults in them."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from driverlab.components import rendering
from driverlab.components.catalogue import Component
from driverlab.components.model import Csi, CsiVolume, Plugin
from driverlab.errors import UsageError, suggestion
from driverlab.redaction import values_of
from driverlab.scenario.checks.probes import Probe, sampled
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.cluster.workloads import Workloads
from driverlab.scenario.csi.call_faults import CallFault
from driverlab.scenario.csi.calls import Call, Methods, Role, known
from driverlab.scenario.csi.proxies import Proxies
from driverlab.scenario.faults.mount_trap import MountTrap
from driverlab.spellings import SHORTEST_PART
from driverlab.yamlfiles import substitute


class CsiDriver:
    """The CSI side of a component. `component.driver` gives it."""

    def __init__(
        self, place: Place, component: Component, csi: Csi, wait_until_ready: Callable[[], None], *, running: bool
    ) -> None:
        self.place, self.component, self.csi, self.name = place, component, csi, component.name
        self._wait_until_ready = wait_until_ready
        self._proxies = Proxies(place, csi) if running else None

    @property
    def proxies(self) -> Proxies:
        """@private The proxies in its pods."""
        if not self._proxies:
            raise UsageError(f"{self.name} has no CSI proxy.", "It must be deployed, and have a csi section.")
        return self._proxies

    def plugin(self, role: Role = "node") -> Plugin:
        """Return where the node plugin or the controller runs, as component.yaml says."""
        if not (plugin := self.csi.node_plugin if role == "node" else self.csi.controller):
            raise UsageError(f"{self.component.path} has no csi.controller.")
        return plugin

    def workloads(self, role: Role = "node") -> Workloads:
        """Return the pods of the node plugin or of the controller."""
        plugin = self.plugin(role)
        return Workloads(
            self.place,
            self.name if role == "node" else f"the controller of {self.name}",
            lambda: self.place.pods(plugin.selector, plugin.namespace),
            self._wait_until_ready,
            plugin.container,
            node_bound=role == "node",
        )

    def plugin_pods(self, role: Role = "node") -> list[Pod]:
        """Return the pods of the node plugin or of the controller."""
        return self.workloads(role).pods()

    def plugin_pod(self, node: str | None = None, role: Role = "node") -> Pod:
        """Return the plugin's pod on `node`, or on the first node."""
        return self.workloads(role).pod(node)

    def kill_after_mount(self, node: str, nth: int = 1) -> MountTrap:
        """Kill the node plugin at the instant it has made its next mount, or its nth."""
        self._wait_until_ready()
        return MountTrap(self.plugin_pod(node), self.plugin().container, nth)

    def set_up(self) -> dict[str, str]:
        """Apply the files under csi.setup, and return the values of the Secrets in them, by name and key."""
        found: dict[str, str] = {}
        for path in self.csi.setup:
            for obj in rendering.read(path):
                secret = obj["kind"] == "Secret"
                obj = substitute(obj, {**(os.environ if secret else {}), **self._variables()}, path)
                name = self.place.apply(obj).name
                keys = [*(obj.get("stringData") or {}), *(obj.get("data") or {})] if secret else []
                values = [value.decode(errors="replace") for value in values_of(obj)] if secret else []
                # A short value, such as a user name, turns up in a log by chance.
                found |= {
                    f"{name}/{key}": value
                    for key, value in zip(keys, values, strict=True)
                    if len(value) >= SHORTEST_PART
                }
        return found

    def filled(self, volume: CsiVolume) -> CsiVolume:
        """Return the volume with its settings, ${NAMESPACE} and environment variables filled in."""
        variables = {**os.environ, **self._variables()}
        return CsiVolume.model_validate(substitute(volume.model_dump(), variables, self.component.path))

    def calls(self, methods: Methods | None = None) -> Probe[list[Call]]:
        """Probe the scenario's CSI calls: each one's method, node, request, code, message and answers."""
        names, proxies = known(methods) if methods else None, self.proxies
        description = f"the {' and '.join(names or ['CSI'])} calls to {self.name}"
        return sampled(description, lambda: [c for c in proxies.calls() if not names or c["method"] in names])

    def hold(self, /, methods: Methods, *, after: bool = False, then: str | None = None, **scope: Any) -> CallFault:
        """Hold a call before the driver sees it, or its reply after the driver has answered.

        `then` is an error code that the caller gets on release, in place of the driver's answer. `scope` may give
        `node`, for only the proxy there; `matching`, a text that the request's JSON must contain, or several of which
        one must; `sparing`, texts that it must not contain; `times`, how many calls each proxy catches (1, or None for
        all); `distinct`, to catch each different request once and not its retries; and `optional`, if it is no news
        that no call was caught.
        """
        action = "hold-after" if after else "hold-before"
        return self._rule(methods, action, f"is held {'after' if after else 'before'} the driver", code=then, **scope)

    def fail(self, /, methods: Methods, code: str = "UNAVAILABLE", **scope: Any) -> CallFault:
        """Answer a call with an error; the driver does not see it. `scope` is as for `hold`."""
        return self._rule(methods, "fail", f"fails with {code}", code=code, **scope)

    def lose_reply(self, /, methods: Methods, **scope: Any) -> CallFault:
        """The driver does the work, but its caller sees a timeout. `scope` is as for `hold`."""
        return self._rule(methods, "lose", "loses its reply", code="DEADLINE_EXCEEDED", **scope)

    def repeat(self, /, methods: Methods, **scope: Any) -> CallFault:
        """Send a call twice. Its caller gets the second answer. `scope` is as for `hold`."""
        return self._rule(methods, "repeat", "is sent twice", **scope)

    def overlap(self, /, methods: Methods, **scope: Any) -> CallFault:
        """Send a call twice at once, as a caller does that retries a slow one. `scope` is as for `hold`."""
        return self._rule(methods, "overlap", "is retried while it runs", **scope)

    def _rule(
        self,
        methods: Methods,
        action: str,
        wording: str,
        *,
        node: str | None = None,
        matching: str | Sequence[str] = "",
        sparing: Sequence[str] = (),
        times: int | None = 1,
        distinct: bool = False,
        optional: bool = False,
        code: str | None = None,
    ) -> CallFault:
        import grpc

        if code and code not in (codes := [each.name for each in grpc.StatusCode if each.name != "OK"]):
            raise UsageError(f"{code} is not a gRPC error code.", suggestion(code, codes))
        names = known(methods)
        rule = {"methods": names, "action": action, "matching": matching, "times": times, "distinct": distinct}
        return CallFault(
            self.proxies,
            f"{names[0] if len(names) == 1 else 'each call'} {wording}",
            node,
            optional=optional,
            sparing=list(sparing),
            code=code,
            **rule,
        )

    def _variables(self) -> dict[str, str]:
        return {**self.component.settings, "NAMESPACE": self.place.namespace}
