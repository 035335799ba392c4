"""The proxies in front of a CSI driver, and the record of calls that they keep."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import cast

from driverlab.components import proxying
from driverlab.components.model import Csi
from driverlab.csi import proxy_patch
from driverlab.kube import KubeError, Object, condition
from driverlab.providers import made_volumes
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.csi.calls import CHATTER, Answer, Call, Role, summary
from driverlab.scenario.faults.agents import Agent
from driverlab.scenario.history.entries import CallData, Entry
from driverlab.scenario.scope import Scope

ROLES = {port: cast(Role, role) for role, port in proxying.PORTS.items()}


class Proxies:
    def __init__(self, place: Scope, csi: Csi) -> None:
        self.place, self.csi = place, csi
        self._calls: dict[str, Call] = {}
        self._revisions: dict[str, int] = {}
        self._earlier: set[str] = set()
        self._entries: dict[str, Entry[CallData]] = {}
        self._cursors: dict[str, Object] = {}
        self._lock = threading.Lock()
        place.context.flushers.append(self.flush)

    def begin(self) -> None:
        """Set aside the calls from before the scenario: by their ids, since a node's clock may differ from ours."""
        for agent in self.agents():
            changes = agent.insist("changes")
            self._earlier |= {call["id"] for call in changes.pop("calls")}
            self._cursors[agent.pod["metadata"]["uid"]] = changes

    def agents(self, node: str | None = None, role: Role | None = None, *, ending: bool = False) -> list[Agent]:
        """Return those whose pods have started. With `ending`, also those whose pods are being deleted."""
        found = {}
        plugins = {"node": self.csi.node_plugin, "controller": self.csi.controller or self.csi.node_plugin}
        for plugin in [plugins[role]] if role else plugins.values():
            for pod in self.place.mirror("v1/Pod", plugin.namespace).current():
                proxy = next((c for c in pod["spec"]["containers"] if c["name"] == proxy_patch.CONTAINER), None)
                here = node in (None, pod["spec"].get("nodeName")) and condition(pod, "PodReadyToStartContainers")
                wanted = here and (ending or not pod["metadata"].get("deletionTimestamp"))
                if proxy and wanted and proxying.selects(plugin.selector, pod["metadata"].get("labels", {})):
                    found[pod["metadata"]["uid"]] = Agent(self.place.cluster, pod, proxy["ports"][0]["containerPort"])
        return list(found.values())

    def flush(self) -> None:
        """Fetch what can be fetched. A proxy's record dies with its pod, so this comes before every fault."""
        for agent in self.agents(ending=True):
            with suppress(CannotObserve, KubeError):
                self.fetch(agent)

    def calls(self) -> list[Call]:
        for agent in self.agents():
            self.fetch(agent)
        return self.recorded()

    def recorded(self) -> list[Call]:
        """Return the calls that have been fetched so far."""
        with self._lock:
            return sorted(self._calls.values(), key=lambda call: call["began"])

    def fetch(self, agent: Agent, **options: float) -> str:
        """Return a name for this run of the proxy, which changes when it loses its rules."""
        uid, node = agent.pod["metadata"]["uid"], agent.pod["spec"]["nodeName"]
        changes = agent.call("changes", **self._cursors.get(uid, {}), **options)
        with self._lock:
            for call in changes.pop("calls"):
                # Several threads fetch, so an older state of a call may arrive after a newer one.
                if call["id"] not in self._earlier and call["revision"] > self._revisions.get(call["id"], 0):
                    self._revisions[call["id"]] = call["revision"]
                    self._record(cast(Call, {**call, "node": node, "role": ROLES[agent.port]}))
            self._cursors[uid] = changes
        return str(changes["life"])

    def is_through(self, call: Call, agent: Agent) -> bool:
        return (call["node"], call["role"]) == (agent.pod["spec"]["nodeName"], ROLES[agent.port])

    def agent_of(self, call: Call) -> Agent:
        """Return the proxy that a call went through, or its successor."""
        # A controller's successor may be on another node.
        elsewhere = self.agents(None, "controller") if call["role"] == "controller" else []
        for agent in (*self.agents(call["node"], call["role"]), *elsewhere):
            return agent
        raise CannotObserve(f"the proxy on {call['node']} is gone")

    def reach_driver(self, call: Call) -> bool:
        """Say whether the driver answers, behind the proxy that a call went through."""
        with suppress(CannotObserve):
            return bool(self.agent_of(call).call("send", method="GetPluginInfo", request={})["code"] == "OK")
        return False

    def _record(self, call: Call) -> None:
        history = self.place.history
        if self.place.cluster.is_borrowed:
            self._note_made(call)
        self._calls[call["id"]] = call
        if call["id"] not in self._entries:
            if call["method"] in CHATTER and call.get("code", "OK") == "OK":
                return
            lane = self.place.lane("csi", call["node"])
            self._entries[call["id"]] = history.add(Entry(max(call["began"] - history.began, 0), "csi", lane, ""))
        entry = self._entries[call["id"]]
        entry.text, entry.end = summary(call), call["ended"] - history.began if "ended" in call else None
        entry.data = cast(CallData, {key: call.get(key) for key in CallData.__annotations__ if call.get(key)})

    def _note_made(self, call: Call) -> None:
        earlier = len(self._calls[call["id"]].get("answers", [])) if call["id"] in self._calls else 0
        for answer in call.get("answers", [])[earlier:]:
            note_made(self.place.cluster.folder, call["method"], call["request"], answer)


def note_made(directory: Path, method: str, request: Object, answer: Answer) -> None:
    """Keep track of what may cost money."""
    if answer["code"] == "OK" and method in ("CreateVolume", "CreateSnapshot"):
        kind = method.removeprefix("Create").lower()
        made_volumes.note(
            directory, answer["reply"].get(kind, {}).get(f"{kind}Id", ""), f"the {kind} {request.get('name')}"
        )
    elif answer["code"] == "OK" and method in ("DeleteVolume", "DeleteSnapshot"):
        made_volumes.note(directory, request.get("volumeId") or request.get("snapshotId", ""), None)
