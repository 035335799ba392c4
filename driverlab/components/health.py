"""Whether a component's objects are ready, and if not, whether waiting can help."""

import time
from collections import defaultdict

from driverlab.components import troubles
from driverlab.components.model import Csi
from driverlab.components.troubles import Cause, Outlook, Trouble
from driverlab.csi.proxy_patch import CONTAINER
from driverlab.errors import ComponentFailure, DriverlabError, EnvironmentFailure, ImageFailure
from driverlab.kube import Client, Object, condition, describe, namespace_of, statuses, unless_absent
from driverlab.progress import say
from driverlab.providers.hubs import HubWorkspace
from driverlab.providers.protocol import Cluster
from driverlab.waiting import poll, scaled, slowdown

WORKLOADS = ("DaemonSet", "Deployment", "StatefulSet", "Job", "Pod")
# For how long a trouble that can pass by itself must last before we give up.
PERSISTENCE = 20
# Pulling and Kubernetes' own back-off are not the component's time, up to this much.
EXCUSED_SECONDS = 900
# The kubelet looks at its containers once a second.
STEADY_SECONDS = 1.3
TELLING_EVENTS = ",".join(f"reason!={reason}" for reason in ("Scheduled", "Created", "Started", "Killing"))


def is_ready(obj: Object) -> bool:
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    current = status.get("observedGeneration") == obj["metadata"].get("generation")
    match obj["kind"]:
        case "CustomResourceDefinition":
            return condition(obj, "Established")
        case "DaemonSet":
            counts = {status.get(key, 0) for key in ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady")}
            return current and len(counts) == 1
        case "Deployment" | "StatefulSet":
            counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas")}
            return current and counts == {spec.get("replicas", 1)}
        case "Job":
            return condition(obj, "Complete")
        case "Pod":
            return condition(obj, "Ready") or status.get("phase") == "Succeeded"
    return True


def wait_until_ready(
    cluster: Cluster,
    name: str,
    objects: list[Object],
    csi: Csi | None,
    seconds: float,
    *,
    steadily: bool = False,
    failure: type[DriverlabError] = ComponentFailure,
) -> None:
    """With `steadily` they must stay ready for a moment: a container that crashes at its start is Ready meanwhile.

    `failure` says whose fault it is if they do not. A fault of the proxy in their pods is always the harness's.
    """
    unready_at = time.monotonic()
    api, deadline = cluster.api, Deadline(cluster, name, seconds, failure)
    pending = [obj for obj in objects if obj["kind"] in (*WORKLOADS, "CustomResourceDefinition")]

    def ready() -> bool:
        nonlocal unready_at
        current = [(obj, api.current(obj)) for obj in pending]
        unready = [now or obj for obj, now in current if not (now and is_ready(now))]
        waiting_for = ", ".join(map(describe, unready)) or _unregistered(api, csi)
        deadline.look(unready, waiting_for)
        unready_at = time.monotonic() if waiting_for else unready_at
        return not waiting_for and time.monotonic() - unready_at >= STEADY_SECONDS * slowdown() * steadily

    poll(ready, seconds + EXCUSED_SECONDS, deadline.missed, every=0.2)


class Deadline:
    """The time that some workloads have to become ready. It ends early when waiting cannot help."""

    def __init__(
        self, cluster: Cluster, name: str, seconds: float, failure: type[DriverlabError] = ComponentFailure
    ) -> None:
        self.cluster, self.name, self.seconds, self.failure = cluster, name, scaled(seconds), failure
        self._spent, self._looked_at = 0.0, time.monotonic()
        self._waiting_for = ""
        self._pods: list[tuple[Client, Object]] = []
        self._troubles: list[Trouble] = []
        self._first_seen: dict[Trouble, float] = {}
        self._restarts: dict[str, dict[str, int]] = {}
        self._told: set[str] = set()

    def look(self, unready: list[Object], waiting_for: str) -> None:
        """Raises if these are past hope, or if the time is up while anything is waited for."""
        if breakdown := self.cluster.breakdown():
            raise EnvironmentFailure(breakdown)
        excused, now = self._examine(unready), time.monotonic()
        self._spent += 0 if excused else now - self._looked_at
        self._looked_at, self._waiting_for = now, waiting_for
        for trouble in self._troubles:
            lasted = now - self._first_seen.setdefault(trouble, now) > scaled(PERSISTENCE)
            if trouble.outlook == Outlook.HOPELESS or (trouble.outlook == Outlook.DOUBTFUL and lasted):
                raise self._blamed("cannot become ready", trouble)
            if trouble.remedy and trouble.remedy not in self._told:
                self._told.add(trouble.remedy)
                say(f"Waiting, since {trouble.text}\n  {trouble.remedy}")
        if waiting_for and self._spent > self.seconds:
            raise self.missed()

    def missed(self) -> DriverlabError:
        trouble = next(iter(self._troubles), None) or Trouble(self._waiting_for, remedy=self._rights())
        return self._blamed(f"was not ready after {self.seconds:g} s", trouble)

    def _blamed(self, what: str, trouble: Trouble) -> DriverlabError:
        # Without the proxy the containers beside it fail too, so its trouble comes first.
        ours = [each for each in self._troubles if (each.container or "").startswith(CONTAINER)]
        if ours:
            return EnvironmentFailure(f"driverlab's CSI proxy for {self.name} does not run: {ours[0].text}")
        image = trouble.cause == Cause.IMAGE and self.failure is ComponentFailure
        return (ImageFailure if image else self.failure)(f"{self.name} {what}: {trouble.text}", trouble.remedy)

    def _examine(self, unready: list[Object]) -> bool:
        """Find the troubles. True if Kubernetes itself is taking the time."""
        self._troubles, self._pods = [], []
        workloads = [obj for obj in unready if obj["kind"] in WORKLOADS]
        if not isinstance(self.cluster, HubWorkspace):
            return self._examine_in(self.cluster, workloads)
        copies = [pair for obj in workloads for pair in self.cluster.copies(obj)]
        excuses = [self._examine_in(cluster, [copy]) for cluster, copy in copies]
        return any(excuses)

    def _examine_in(self, cluster: Cluster, workloads: list[Object]) -> bool:
        api, excused = cluster.api, False
        events: dict[str | None, dict[str, list[Object]]] = {}
        for obj in workloads:
            pods = [pod for pod in pods_of(api, obj) if not pod["metadata"].get("deletionTimestamp")]
            starting = not pods or any(troubles.is_unstarted(status) for pod in pods for status in statuses(pod))
            if starting and namespace_of(obj) not in events:
                events[namespace_of(obj)] = _events(api, namespace_of(obj))
            by_uid = events.get(namespace_of(obj), {})
            if obj["kind"] == "Job" and condition(obj, "Failed"):
                log = "".join(troubles.log_end(api, pod, None) for pod in pods[:1])
                self._troubles.append(Trouble(f"{describe(obj)} failed.{log}", Outlook.HOPELESS))
            if not pods:
                self._troubles += troubles.of_podless(obj, [event for each in by_uid.values() for event in each])
            for pod in pods:
                uid = pod["metadata"].get("uid", "")
                pulling = troubles.is_pulling(pod, by_uid.get(uid, []))
                # A sidecar may crash for as long as the program beside it is still being pulled.
                if pulling or uid not in self._restarts:
                    self._restarts[uid] = {status["name"]: status["restartCount"] for status in statuses(pod)}
                self._troubles += troubles.of_pod(cluster, pod, by_uid.get(uid, []), self._restarts[uid])
                excused = excused or pulling or troubles.is_backing_off(pod)
            self._pods += [(api, pod) for pod in pods]
        return excused

    def _rights(self) -> str:
        logs = "".join(
            troubles.log_end(api, pod, status["name"])
            for api, pod in self._pods[:3]
            for status in statuses(pod)
            if not status["ready"]
        )
        return "\n".join(troubles.missing_rights(logs))


def _events(api: Client, namespace: str | None) -> dict[str, list[Object]]:
    """By the UID of what they are about, in the order in which they last happened."""
    found = defaultdict(list)
    events = api.select("v1/Event", namespace, fields=TELLING_EVENTS)
    for event in sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"])):
        found[event["involvedObject"].get("uid", "")].append(event)
    return found


def _unregistered(api: Client, csi: Csi | None) -> str:
    if not csi:
        return ""
    plugin = csi.node_plugin
    pods = [p for p in api.select("v1/Pod", plugin.namespace, labels=plugin.selector) if p["spec"].get("nodeName")]
    if not pods:
        raise ComponentFailure(
            f"No pod in {plugin.namespace} matches {plugin.selector}.",
            "Check csi.nodePlugin, and that the plugin's node selector fits a node.",
        )
    for pod in pods:
        node = api.get("storage.k8s.io/v1/CSINode", pod["spec"]["nodeName"]) or {"spec": {}}
        if not condition(pod, "Ready") or pod["metadata"].get("deletionTimestamp"):
            return describe(pod)
        if csi.driver not in [driver["name"] for driver in node["spec"].get("drivers") or []]:
            return f"{csi.driver} has not registered with the kubelet of {pod['spec']['nodeName']}"
    return ""


def pods_of(api: Client, obj: Object) -> list[Object]:
    if obj["kind"] == "Pod":
        return [obj]
    labels = ((obj.get("spec") or {}).get("selector") or {}).get("matchLabels") if obj["kind"] in WORKLOADS else None
    with unless_absent():  # A kcp workspace has no pods.
        return api.select("v1/Pod", namespace_of(obj), labels=labels) if labels else []
    return []
