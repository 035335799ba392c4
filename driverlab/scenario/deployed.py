"""A scenario's view of a component that it asked for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from driverlab.components import health, removing, rendering
from driverlab.components.catalogue import Catalogue
from driverlab.components.installation import installed
from driverlab.components.installer import Installer
from driverlab.components.model import Csi, CsiVolume, Plugin
from driverlab.errors import ComponentFailure, UsageError, suggestion
from driverlab.kube import Object
from driverlab.reports.redaction import SHORTEST_PART, values_of
from driverlab.scenario.calls import CallFault, Proxies, known
from driverlab.scenario.faults import Fault
from driverlab.scenario.helm import Release
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve, Probe, sampled
from driverlab.scenario.story import DEADLINE
from driverlab.scenario.traps import MountTrap
from driverlab.waiting import poll
from driverlab.yamlfiles import substitute

Role = Literal["node", "controller"]
Methods = str | Sequence[str]


class Deployed:
    def __init__(self, place: Place, deployment: Installer, catalogue: Catalogue, *, running: bool) -> None:
        self.place, self.deployment, self.component = place, deployment, deployment.component
        self.name, self.settings = self.component.name, self.component.settings
        self._catalogue = catalogue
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

    @contextmanager
    def crashing(self, node: str | None = None, role: Role = "node") -> Iterator[None]:
        """Kill the driver, run the block, and then wait until the kubelet has started it again."""
        pod, container = self._started(node, role)
        before = pod.locate(container)[2]
        pod.kill(container)
        yield
        poll(
            lambda: pod.locate(container)[2] != before,
            DEADLINE,
            lambda: ComponentFailure(f"{self.name} was not restarted."),
        )

    def crash(self, node: str | None = None, role: Role = "node") -> None:
        with self.crashing(node, role):
            pass

    def kill_after_mount(self, node: str, nth: int = 1) -> MountTrap:
        """Kill the node plugin at the instant it has made its next mount, or its nth."""
        return MountTrap(*self._started(node, "node"), nth)

    def _started(self, node: str | None, role: Role) -> tuple[Pod, str]:
        self.wait_until_ready()
        return self.plugin_pod(node, role), self.plugin(role).container

    def replaced_by(self, path: str) -> Fault:
        """Run another version of the component in its place, until the fault is undone."""
        other = self._catalogue.find(path)
        other = replace(other, file=other.file.model_copy(update={"name": self.name}))
        older = Installer(other, self.place.cluster, helm=self.deployment.helm, proxy=True)
        return Fault(self.place, f"{self.name} is replaced by {path}", older.run, self.deployment.run)

    def set_up(self) -> dict[str, str]:
        """Apply the files under csi.setup. Returns the values of the Secrets in them, by name and key."""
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
        return CsiVolume.model_validate(substitute(volume.model_dump(), self._variables(), self.component.path))

    def _variables(self) -> dict[str, str]:
        return {**self.settings, "NAMESPACE": self.place.namespace}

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

    def hold(self, methods: Methods, *, after: bool = False, then: str | None = None, **scope: Any) -> CallFault:
        """Hold a call before the driver sees it, or its reply after the driver has answered.

        `then` is an error code that the caller gets on release, in place of the driver's answer.
        """
        action = "hold-after" if after else "hold-before"
        return self._rule(methods, action, f"is held {'after' if after else 'before'} the driver", code=then, **scope)

    def fail(self, methods: Methods, code: str = "UNAVAILABLE", **scope: Any) -> CallFault:
        """Answer a call with an error; the driver does not see it."""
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
        code: str | None = None,
    ) -> CallFault:
        """`matching` is text that the request's JSON must contain; `times` counts for each proxy, None without end."""
        import grpc

        if code and code not in (codes := [each.name for each in grpc.StatusCode if each.name != "OK"]):
            raise UsageError(f"{code} is not a gRPC error code.", suggestion(code, codes))
        names = known(methods)
        rule = {"methods": names, "action": action, "matching": matching, "times": times, "distinct": distinct}
        return CallFault(
            self.proxies, f"{names[0] if len(names) == 1 else 'each call'} {wording}", node, code=code, **rule
        )
