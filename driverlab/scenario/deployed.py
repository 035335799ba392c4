"""A scenario's view of a component that it asked for."""

from collections.abc import Sequence
from typing import Any, Literal

from driverlab.components import health, removing
from driverlab.components.deploying import Deployment
from driverlab.components.installation import installed
from driverlab.components.model import Csi, Plugin
from driverlab.errors import UsageError, suggestion
from driverlab.kube import Object
from driverlab.scenario.calls import CallFault, Proxies, known
from driverlab.scenario.faults import Fault
from driverlab.scenario.helm import Release
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve, Probe, sampled
from driverlab.scenario.story import DEADLINE

Role = Literal["node", "controller"]
Methods = str | Sequence[str]


class Deployed:
    def __init__(self, place: Place, deployment: Deployment, *, running: bool) -> None:
        self.place, self.deployment, self.component = place, deployment, deployment.component
        self.name, self.settings = self.component.name, self.component.settings
        self._workloads = installed(place.cluster)[self.name].workloads if running else []
        self._proxies = Proxies(place, self.csi) if self.component.file.csi and running else None
        for namespace in {piece.namespace for piece in self._workloads if piece.namespace}:
            place.follow(namespace)

    def deadline(self, name: str, usual: float = DEADLINE) -> float:
        """How long this implementation says that it may take over something, or else the usual deadline."""
        return self.component.file.deadlines.get(name, usual)

    def wait_until_ready(self) -> None:
        workloads = [piece.reference() for piece in self._workloads]
        health.wait_until_ready(
            self.place.cluster, self.name, workloads, self.component.file.csi, self.deployment.seconds
        )

    def release(self) -> Release:
        """Its Helm chart, to install into the scenario's namespace."""
        if not (chart := next((step.helm for step in self.component.file.install if step.helm), None)):
            raise UsageError(f"{self.component.path} installs no Helm chart.")
        files = list(map(str, chart.values_files))
        return Release(self.place, chart.release, str(chart.chart), files, self.deployment.values(chart))

    @property
    def csi(self) -> Csi:
        if not self.component.file.csi:
            raise UsageError(f"{self.component.path} has no csi section.", "Add one that says where the plugin runs.")
        return self.component.file.csi

    @property
    def proxies(self) -> Proxies:
        if not self._proxies:
            raise UsageError(f"{self.name} has no CSI proxy.", "It must be deployed, and have a csi section.")
        return self._proxies

    def plugin(self, role: Role = "node") -> Plugin:
        if not (plugin := self.csi.node_plugin if role == "node" else self.csi.controller):
            raise UsageError(f"{self.component.path} has no csi.controller.")
        return plugin

    def plugin_pods(self, role: Role = "node") -> list[Pod]:
        return self.place.pods(self.plugin(role).selector, self.plugin(role).namespace)

    def plugin_pod(self, node: str | None = None, role: Role = "node") -> Pod:
        for pod in self.plugin_pods(role):
            if node in (None, pod.manifest["spec"].get("nodeName")):
                return pod
        raise CannotObserve(f"{self.name} has no {role} plugin" + (f" on {node}" if node else ""))

    def kill(self, node: str | None = None, role: Role = "node") -> None:
        """SIGKILL the driver's container. Its proxy lives on."""
        self.plugin_pod(node, role).kill(self.plugin(role).container)

    def stop(self) -> Fault:
        """Take the node plugin's pods away. When the fault has been undone, new ones are ready."""
        place, pods = self.place, [pod.manifest for pod in self.plugin_pods()]
        owners = {(o["kind"], o["name"]) for pod in pods for o in pod["metadata"].get("ownerReferences", [])}
        sets = [place.object(f"apps/v1/{kind}", name, self.plugin().namespace) for kind, name in sorted(owners)]
        if not sets or {kind for kind, _ in owners} != {"DaemonSet"}:
            raise CannotObserve(f"Only a DaemonSet's pods can be kept away, and those of {self.name} have none.")

        def select(value: str | None) -> None:
            for each in sets:
                each.patch({"spec": {"template": {"spec": {"nodeSelector": {"driverlab/stopped": value}}}}})

        def stop() -> None:
            select("true")
            removing.wait_until_gone(place.api, pods)

        def start() -> None:
            select(None)
            self.wait_until_ready()

        return Fault(place, f"{self.name} is stopped", stop, start)

    def restart(self) -> None:
        """Replace the node plugin's pods."""
        self.place.setting.flush()
        pods = self.plugin_pods()
        self.place.delete(*pods)
        removing.wait_until_gone(self.place.api, [pod.manifest for pod in pods])
        self.wait_until_ready()

    def calls(self, methods: Methods | None = None) -> Probe[list[Object]]:
        """The CSI calls since the scenario began: each one's method, node, request, code, message and answers."""
        names, proxies = known(methods) if methods else None, self.proxies
        description = f"the {' and '.join(names or ['CSI'])} calls to {self.name}"
        return sampled(description, lambda: [c for c in proxies.calls() if not names or c["method"] in names])

    def hold(self, methods: Methods, *, after: bool = False, **scope: Any) -> CallFault:
        """Hold a call before the driver sees it, or its reply after the driver has answered."""
        action = "hold-after" if after else "hold-before"
        return self._rule(methods, action, f"is held {'after' if after else 'before'} the driver", **scope)

    def fail(self, methods: Methods, code: str = "UNAVAILABLE", **scope: Any) -> CallFault:
        """Answer a call with an error; the driver does not see it."""
        import grpc

        if code not in (codes := [each.name for each in grpc.StatusCode if each.name != "OK"]):
            raise UsageError(f"{code} is not a gRPC error code.", suggestion(code, codes))
        return self._rule(methods, "fail", f"fails with {code}", code=code, **scope)

    def lose_reply(self, methods: Methods, **scope: Any) -> CallFault:
        """The driver does the work, but its caller sees a timeout."""
        return self._rule(methods, "lose", "loses its reply", code="DEADLINE_EXCEEDED", **scope)

    def repeat(self, methods: Methods, **scope: Any) -> CallFault:
        """Send a call twice. Its caller gets the second answer."""
        return self._rule(methods, "repeat", "is sent twice", **scope)

    def _rule(
        self,
        methods: Methods,
        action: str,
        wording: str,
        *,
        node: str | None = None,
        matching: str = "",
        times: int | None = 1,
        distinct: bool = False,
        code: str = "UNAVAILABLE",
    ) -> CallFault:
        """`matching` is text that the request's JSON must contain; `times` counts for each proxy, None without end."""
        names = known(methods)
        rule = {"methods": names, "action": action, "matching": matching, "times": times, "distinct": distinct}
        return CallFault(
            self.proxies, f"{names[0] if len(names) == 1 else 'each call'} {wording}", node, code=code, **rule
        )
