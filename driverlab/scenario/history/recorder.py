"""Writing object changes and Kubernetes events into the history."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from driverlab.kube import Change, Object, Watch, condition, name_of
from driverlab.scenario.history.entries import Entry, EventData, ObjectData
from driverlab.scenario.history.timeline import History

NOISE = {"resourceVersion", "managedFields", "lastHeartbeatTime", "lastProbeTime", "images"}


def differences(before: Any, after: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted((before.keys() | after.keys()) - NOISE):
            yield from differences(before.get(key), after.get(key), f"{path}.{key}" if path else key)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif before != after:
        yield path, before, after


def state_of(obj: Object) -> str:
    """Return a few words on where a pod or a node stands."""
    status = obj.get("status") or {}
    if obj["kind"] == "Node":
        return "Ready" if condition(obj, "Ready") else "NotReady"
    if obj["kind"] != "Pod":
        return str(status.get("phase", "")) if isinstance(status, dict) else ""
    running = [f"init {s['name']}" for s in status.get("initContainerStatuses", []) if "running" in s["state"]]
    state = "Ready" if condition(obj, "Ready") else next(iter(running), status.get("phase", "Pending"))
    return f"Terminating ({state})" if obj["metadata"].get("deletionTimestamp") else str(state)


class Recorder:
    def __init__(self, history: History, prefix: str, is_own: Callable[[Object], bool] = lambda _: True) -> None:
        self.history, self.prefix, self._is_own = history, prefix, is_own
        self._last: dict[str, Object] = {}

    def __call__(self, change: Change, watch: Watch) -> None:
        if change.type == "GAP":
            self.history.record("note", "notes", "A watch had a gap, and listed its objects again")
        if change.object:
            self._record(change.object, change.type.lower())
        else:
            for obj in watch.objects.values():
                self._record(obj, "present")

    def _record(self, obj: Object, verb: str) -> None:
        uid = obj["metadata"]["uid"]
        before = self._last.get(uid)
        # Two watches may report the same object, and not in step.
        if before and int(before["metadata"]["resourceVersion"]) >= int(obj["metadata"]["resourceVersion"]):
            return
        self._last[uid] = obj
        if not self._is_own(obj):
            # Of somebody else's objects, only whether a node is ready bears on the run.
            if obj["kind"] == "Node" and (not before or verb == "deleted" or state_of(before) != state_of(obj)):
                state = "gone" if verb == "deleted" else state_of(obj)
                self.history.record("object", self.lane("Node", name_of(obj)), verb, state=state)
            return
        if obj["kind"] == "Event":
            if verb != "deleted" and not (verb == "present" and self._is_old(obj)):
                self._record_event(obj)
            return
        self.history.redactor.learn_from(obj)
        data: ObjectData = {"state": "gone" if verb == "deleted" else state_of(obj)}
        if obj["kind"] == "Pod":
            data["node"], data["namespace"] = obj["spec"].get("nodeName"), obj["metadata"]["namespace"]
        if before and verb != "deleted":
            if obj["kind"] == "Secret":
                before, obj = self.history.redactor.value(before), self.history.redactor.value(obj)
            data["changes"] = list(differences(before, obj))
            if not data["changes"] and obj["kind"] != "Secret":
                return
        elif verb == "added":
            data["object"] = obj
        self.history.add(Entry(self.history.now(), "object", self.lane(obj["kind"], name_of(obj)), verb, data=data))

    def _record_event(self, event: Object) -> None:
        """The core API and events.k8s.io name the same fields differently."""
        about = event.get("involvedObject") or event.get("regarding") or {}
        text = f"{event.get('reason')}: {event.get('message') or event.get('note', '')}"
        lane = self.lane(about.get("kind", ""), about.get("name", ""))
        data = EventData(type=event.get("type"), count=event.get("count", 1))
        self.history.add(Entry(self.history.now(), "event", lane, text, data=data))

    def _is_old(self, event: Object) -> bool:
        stamp = event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
        return datetime.fromisoformat(stamp).timestamp() < int(self.history.began)

    def lane(self, kind: str, name: str) -> str:
        return f"{kind.lower()}/{self.prefix}{name}"
