"""A CSI driver's calls as its proxies record them, and hold points on those calls."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from driverlab.components import proxying
from driverlab.components.model import Csi
from driverlab.errors import UsageError, suggestion
from driverlab.kube import KubeError, Object, condition
from driverlab.scenario import agents
from driverlab.scenario.faults import Fault
from driverlab.scenario.history import Entry
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve, Probe, sampled

METHODS = [
    *["GetPluginInfo", "GetPluginCapabilities", "Probe", "NodeGetInfo", "NodeGetCapabilities", "NodeGetVolumeStats"],
    *["NodeStageVolume", "NodePublishVolume", "NodeUnpublishVolume", "NodeUnstageVolume", "NodeExpandVolume"],
    *["CreateVolume", "DeleteVolume", "ControllerPublishVolume", "ControllerUnpublishVolume", "ListVolumes"],
    *["ValidateVolumeCapabilities", "GetCapacity", "ControllerGetCapabilities", "ControllerExpandVolume"],
    *["ControllerGetVolume", "ControllerModifyVolume", "CreateSnapshot", "DeleteSnapshot", "ListSnapshots"],
]
# Asked all the time; they would bury the calls that change something.
CHATTER = ("Probe", "NodeGetCapabilities", "NodeGetVolumeStats", "GetCapacity")


ROLES = {port: role for role, port in proxying.PORTS.items()}


def known(methods: str | Sequence[str]) -> list[str]:
    names = [methods] if isinstance(methods, str) else list(methods)
    for name in set(names) - set(METHODS):
        raise UsageError(f"CSI has no call {name}.", suggestion(name, METHODS))
    return names


class Proxies:
    def __init__(self, place: Place, csi: Csi) -> None:
        self.place, self.csi = place, csi
        self._calls: dict[str, Object] = {}
        self._entries: dict[str, Entry] = {}
        self._cursors: dict[str, Object] = {}
        self._lock = threading.Lock()
        place.setting.flushers.append(self.flush)

    def pods(self, node: str | None = None) -> list[tuple[Pod, int]]:
        found = {}
        for plugin in filter(None, (self.csi.node_plugin, self.csi.controller)):
            for pod in self.place.mirror("v1/Pod", plugin.namespace).current():
                proxy = next((c for c in pod["spec"]["containers"] if c["name"] == proxying.CONTAINER), None)
                here = node in (None, pod["spec"].get("nodeName"))
                if proxy and here and proxying.selects(plugin.selector, pod["metadata"].get("labels", {})):
                    found[pod["metadata"]["uid"]] = (Pod(self.place, pod), proxy["ports"][0]["containerPort"])
        return list(found.values())

    def flush(self) -> None:
        """Fetch what can be fetched. A proxy's record dies with its pod, so this comes before every fault."""
        for pod, port in self.pods():
            with suppress(CannotObserve, KubeError):
                if condition(pod.manifest, "PodReadyToStartContainers"):
                    self._fetch(pod, port)

    def calls(self) -> list[Object]:
        for pod, port in self.pods():
            if condition(pod.manifest, "PodReadyToStartContainers") and not pod.manifest["metadata"].get(
                "deletionTimestamp"
            ):
                self._fetch(pod, port)
        with self._lock:
            return sorted(self._calls.values(), key=lambda call: call["began"])

    def _fetch(self, pod: Pod, port: int) -> None:
        history, node = self.place.history, pod.manifest["spec"]["nodeName"]
        with self._lock:
            changes = agents.call(pod, port, "changes", **self._cursors.get(pod.name, {}))
            calls = [{**call, "node": node, "role": ROLES[port]} for call in changes.pop("calls")]
            self._cursors[pod.name] = changes
            for call in (call for call in calls if call["began"] >= history.began):
                self._calls[call["id"]] = call
                if call["method"] in CHATTER and call.get("code", "OK") == "OK" and call["id"] not in self._entries:
                    continue
                if call["id"] not in self._entries:
                    began = call["began"] - history.began
                    self._entries[call["id"]] = history.add(Entry(began, "csi", self.place.lane("csi", node), ""))
                entry = self._entries[call["id"]]
                entry.text, entry.end = summary(call), call["ended"] - history.began if "ended" in call else None
                entry.data = {
                    key: call[key] for key in ("request", "answers", "code", "message", "fault") if call.get(key)
                }


def summary(call: Object) -> str:
    fault = f" ({call['fault']})" if call["fault"] else ""
    return f"{call['method']}{fault}: {call.get('code', 'unanswered')} {call.get('message', '')}".strip()


class CallFault(Fault):
    """A rule in the proxies that are running now. Undoing it lets go of any call that it holds."""

    def __init__(self, proxies: Proxies, text: str, node: str | None, **rule: Any) -> None:
        self._proxies, self._name = proxies, secrets.token_hex(4)
        pods = [
            (pod, port) for pod, port in proxies.pods(node) if not pod.manifest["metadata"].get("deletionTimestamp")
        ]
        if not pods:
            raise CannotObserve(f"No pod of {proxies.csi.driver}{f' on {node}' if node else ''} has the CSI proxy.")

        def add() -> None:
            for pod, port in pods:
                agents.insist(pod, port, "add_rule", name=self._name, **rule)

        def drop() -> None:
            for pod, port in pods:
                # A proxy that is gone has taken its rules along.
                with suppress(CannotObserve):
                    agents.call(pod, port, "drop_rule", name=self._name)

        super().__init__(proxies.place, text + (f" on {node}" if node else ""), add, drop)

    def calls(self) -> Probe[list[Object]]:
        """The calls that it has caught."""
        description = f"the calls caught by: {self._entry.text}"
        return sampled(description, lambda: [call for call in self._proxies.calls() if call["rule"] == self._name])

    def reached(self) -> Probe[bool]:
        """Whether a call is being held, or has been spoilt."""
        return self.calls().map(
            lambda calls: any("held" in call or "ended" in call for call in calls),
            f"whether it happened that {self._entry.text}",
        )

    def release(self) -> None:
        self.undo()
