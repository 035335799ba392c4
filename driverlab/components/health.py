"""Whether a component's objects are ready, and if not, whether waiting can help."""

import time
from collections.abc import Iterator
from contextlib import suppress

from driverlab.components.model import Csi
from driverlab.errors import ComponentFailure, EnvironmentFailure, ImageFailure
from driverlab.files import tail
from driverlab.kube import (
    Client,
    KubeError,
    Object,
    condition,
    describe,
    name_of,
    namespace_of,
    statuses,
    unless_absent,
)
from driverlab.providers.protocol import Cluster
from driverlab.waiting import poll, scaled

WORKLOADS = ("DaemonSet", "Deployment", "StatefulSet", "Job", "Pod")
NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
# A sidecar may exit a few times while the program beside it starts.
CRASHES = 4
REPEATS = 4
# For how long a trouble that can pass by itself must last before we give up.
PERSISTENCE = 20
# The kubelet looks at its containers once a second.
STEADY_SECONDS = 1.3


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
    cluster: Cluster, name: str, objects: list[Object], csi: Csi | None, seconds: float, *, steadily: bool = False
) -> None:
    """With `steadily` they must stay ready for a moment: a container that crashes at its start is Ready meanwhile."""
    unready_at = time.monotonic()
    api, waiting_for = cluster.api, ""
    pending = [obj for obj in objects if obj["kind"] in (*WORKLOADS, "CustomResourceDefinition")]
    first_seen: dict[str, float] = {}

    def ready() -> bool:
        nonlocal waiting_for, unready_at
        if breakdown := cluster.breakdown():
            raise EnvironmentFailure(breakdown)
        current = [(obj, api.current(obj)) for obj in pending]
        unready = [now or obj for obj, now in current if not (now and is_ready(now))]
        troubles = dict(trouble for obj in unready for trouble in _troubles(cluster, obj))
        for trouble, hopeless in troubles.items():
            since = first_seen.setdefault(trouble, time.monotonic())
            if hopeless or time.monotonic() - since > scaled(PERSISTENCE):
                raise (ImageFailure if trouble.startswith("the image ") else ComponentFailure)(
                    f"{name} cannot become ready: {trouble}"
                )
        waiting_for = next(iter(troubles), None) or ", ".join(map(describe, unready)) or _unregistered(api, csi)
        unready_at = time.monotonic() if waiting_for else unready_at
        return not waiting_for and time.monotonic() - unready_at >= STEADY_SECONDS * steadily

    poll(
        ready,
        seconds,
        lambda: ComponentFailure(f"{name} was not ready after {scaled(seconds):g} s: {waiting_for}"),
        every=0.2,
    )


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
    selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
    with unless_absent():  # A kcp workspace has no pods.
        return api.select("v1/Pod", namespace_of(obj), labels=selector) if labels else []
    return []


def _troubles(cluster: Cluster, obj: Object) -> Iterator[tuple[str, bool]]:
    """Each thing that keeps a workload from running, and whether it is hopeless."""
    if obj["kind"] not in WORKLOADS:
        return
    api = cluster.api
    pods = [pod for pod in pods_of(api, obj) if not pod["metadata"].get("deletionTimestamp")]
    if obj["kind"] == "Job" and condition(obj, "Failed"):
        yield f"{describe(obj)} failed." + "".join(_log(api, pod, None) for pod in pods[:1]), True
    for pod in pods:
        yield from _container_troubles(cluster, pod)
        for state in (pod.get("status") or {}).get("conditions") or []:
            if state.get("reason") == "Unschedulable":
                yield f"{describe(pod)} cannot be scheduled: {state.get('message')}", False
    # A pod that has been started has left its early warnings behind, and one that came once or twice may have passed.
    stuck = [pod["metadata"].get("uid") for pod in pods if not any("containerID" in s for s in statuses(pod))]
    for event in api.select("v1/Event", namespace_of(obj), fields="type=Warning") if stuck or not pods else []:
        about = event["involvedObject"]
        refused = not pods and event["reason"] == "FailedCreate" and about["name"].startswith(name_of(obj))
        if (refused or about.get("uid") in stuck) and (event.get("count") or 1) >= REPEATS:
            yield f"{about['kind']} {about['name']}: {event['reason']}: {event.get('message')}", False


def _container_troubles(cluster: Cluster, pod: Object) -> Iterator[tuple[str, bool]]:
    for status in statuses(pod):
        subject = f"container {status['name']} of {describe(pod)}"
        waiting = status["state"].get("waiting", {})
        ended = status["state"].get("terminated") or status["lastState"].get("terminated") or {}
        if waiting.get("reason") in NO_IMAGE:
            cause = cluster.pull_failure(status["image"]) or waiting.get("message", "")
            remedy = "Mend the name, or build the image under `images:` in component.yaml."
            yield (
                f"the image {status['image']} of {subject} cannot be pulled: {cause.partition(chr(10))[0]}\n{remedy}",
                True,
            )
        elif status["restartCount"] >= CRASHES and ended.get("exitCode") and "running" not in status["state"]:
            cause = ended.get("message") or f"exit status {ended['exitCode']}"
            yield f"{subject} keeps crashing ({cause}).{_log(cluster.api, pod, status['name'])}", True
        elif waiting.get("reason") in CANNOT_START:
            yield f"{subject} cannot start: {waiting.get('message')}", False


def _log(api: Client, pod: Object, container: str | None) -> str:
    for previous in ("false", "true"):
        with suppress(KubeError):
            if (text := api.logs(pod, container, previous=previous, tailLines=15)) and "unable to retrieve" not in text:
                return f" Its log ends:\n{tail(text)}"
    return ""
