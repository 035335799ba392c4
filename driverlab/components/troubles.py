"""What keeps a workload from running: whether waiting can help, and the line that fixes it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from driverlab.files import tail
from driverlab.images.references import Reference
from driverlab.kube import Client, KubeError, Object, containers, describe, name_of, namespace_of, statuses
from driverlab.providers.protocol import Cluster
from driverlab.waiting import slowdown

NOT_PULLED = ("ErrImagePull", "ImagePullBackOff")
NEVER_PULLED = ("InvalidImageName", "ErrImageNeverPull")
CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
BACKING_OFF = ("CrashLoopBackOff", *NOT_PULLED)
# A sidecar may exit a few times while the program beside it starts.
CRASHES = 4
PULLS = 2
REPEATS = 4
FORBIDDEN = re.compile(
    r'User \\*"system:serviceaccount:([\w.-]+):([\w.-]+)\\*" cannot (\w+) resource \\*"([\w./-]+)\\*"'
    r' in API group \\*"([\w.-]*)\\*"'
)


class Cause(Enum):
    IMAGE = auto()
    CRASH = auto()
    OTHER = auto()


class Outlook(Enum):
    HOPELESS = auto()
    DOUBTFUL = auto()
    """It counts as hopeless once it has lasted."""
    RETRIED = auto()
    """Kubernetes tries again, and the outcome of that decides."""


@dataclass(frozen=True)
class Trouble:
    text: str
    outlook: Outlook = Outlook.DOUBTFUL
    cause: Cause = Cause.OTHER
    container: str | None = None
    remedy: str = ""


def of_pod(cluster: Cluster, pod: Object, events: list[Object], restarts_before: dict[str, int]) -> Iterator[Trouble]:
    """`events` are the pod's own, oldest first. Restarts from before the wait may have been provoked."""
    for status in statuses(pod):
        restarts = status["restartCount"] - restarts_before.get(status["name"], 0)
        yield from _of_container(cluster, pod, status, events, restarts)
    for state in (pod.get("status") or {}).get("conditions") or []:
        if state.get("reason") == "Unschedulable":
            yield Trouble(f"{describe(pod)} cannot be scheduled: {state.get('message')}")
    warnings = [event for event in events if event.get("type") == "Warning"]
    if warnings and any(map(is_unstarted, statuses(pod))):
        yield from _absent_objects(cluster.api, pod)
    # A pod that has been started has left its early warnings behind, and one that came once or twice may have passed.
    for event in warnings if all(map(is_unstarted, statuses(pod))) else []:
        remedy = _host_path_remedy(pod, event)
        if not _container_of(event) and (remedy or (event.get("count") or 1) >= REPEATS):
            yield Trouble(_told(event), remedy=remedy)


def of_podless(workload: Object, events: list[Object]) -> Iterator[Trouble]:
    for event in events:
        refused = event["reason"] == "FailedCreate" and event["involvedObject"]["name"].startswith(name_of(workload))
        if refused and (event.get("count") or 1) >= REPEATS:
            yield Trouble(_told(event))


def missing_images(cluster: Cluster, pod: Object) -> list[Trouble]:
    """Return the images of a pod that more waiting will not bring."""
    if not any(
        status["state"].get("waiting", {}).get("reason") in NOT_PULLED + NEVER_PULLED for status in statuses(pod)
    ):
        return []
    events = cluster.api.select("v1/Event", namespace_of(pod), fields=f"involvedObject.uid={pod['metadata']['uid']}")
    found = of_pod(cluster, pod, sorted(events, key=lambda event: event.get("lastTimestamp") or ""), {})
    return [trouble for trouble in found if (trouble.cause, trouble.outlook) == (Cause.IMAGE, Outlook.HOPELESS)]


def is_unstarted(status: Object) -> bool:
    return "containerID" not in status


def is_pulling(pod: Object, events: list[Object]) -> bool:
    latest = {_container_of(event): event["reason"] for event in events}
    return any(is_unstarted(status) and latest.get(status["name"]) == "Pulling" for status in statuses(pod))


def is_backing_off(pod: Object) -> bool:
    return any(status["state"].get("waiting", {}).get("reason") in BACKING_OFF for status in statuses(pod))


def missing_rights(log: str) -> list[str]:
    """For each request that the API server refused in this log, the rule that would allow it."""
    return [
        f"The service account {namespace}/{account} lacks a right. Add to its role: "
        f'{{apiGroups: ["{group}"], resources: [{resource}], verbs: [{verb}]}}'
        for namespace, account, verb, resource, group in dict.fromkeys(FORBIDDEN.findall(log))
    ]


def log_end(api: Client, pod: Object, container: str | None) -> str:
    for previous in ("false", "true"):
        with suppress(KubeError):
            if (text := api.logs(pod, container, previous=previous, tailLines=15)) and "unable to retrieve" not in text:
                return "\n".join([f" Its log ends:\n{tail(text)}", *missing_rights(text)])
    return ""


def _of_container(
    cluster: Cluster, pod: Object, status: Object, events: list[Object], restarts: int
) -> Iterator[Trouble]:
    name, waiting = status["name"], status["state"].get("waiting", {})
    subject = f"container {name} of {describe(pod)}"
    ended = status["state"].get("terminated") or status["lastState"].get("terminated") or {}
    done = "terminated" in status["state"] and not ended.get("exitCode")
    if waiting.get("reason") in (*NOT_PULLED, *NEVER_PULLED):
        own = [event for event in events if _container_of(event) == name]
        pulls = sum(event.get("count") or 1 for event in own if event["reason"] == "Pulling")
        # The names under .invalid are reserved, and never resolve.
        never = waiting["reason"] in NEVER_PULLED or Reference.parse(status["image"]).host.endswith(".invalid")
        failed_again = pulls >= PULLS and own[-1]["reason"] in ("Failed", "BackOff")
        cause = (cluster.pull_failure(status["image"]) or waiting.get("message", "")).partition("\n")[0]
        yield Trouble(
            f"the image {status['image']} of {subject} cannot be pulled: {cause}",
            Outlook.HOPELESS if never or failed_again else Outlook.RETRIED,
            Cause.IMAGE,
            name,
            f"Fix the name, or build it: `images: {{{status['image']}: {{binary: PATH}}}}` in component.yaml,"
            f" or --image {status['image']}=./PATH.",
        )
    elif restarts >= CRASHES * slowdown() and ended and not done and "running" not in status["state"]:
        cause = ended.get("message") or f"exit status {ended['exitCode']}"
        text = f"{subject} keeps crashing ({cause}).{log_end(cluster.api, pod, name)}"
        yield Trouble(text, Outlook.HOPELESS, Cause.CRASH, name)
    elif waiting.get("reason") in CANNOT_START:
        yield Trouble(f"{subject} cannot start: {waiting.get('message')}", container=name)
    elif restarts and not done and "running" not in status["state"]:
        yield Trouble(
            f"{subject} has crashed (exit status {ended.get('exitCode')})", Outlook.RETRIED, Cause.CRASH, name
        )


def required_objects(spec: Object) -> list[tuple[str, str]]:
    """Return the kind and name of each Secret and ConfigMap without which these pods cannot start."""
    references: list[tuple[str, Object | None]] = []
    # The kubelet leaves out a volume that no container uses.
    uses = [
        use for each in containers(spec) for key in ("volumeMounts", "volumeDevices") for use in each.get(key) or []
    ]
    for volume in (each for each in spec.get("volumes") or [] if each.get("name") in [use.get("name") for use in uses]):
        for source in (volume, *((volume.get("projected") or {}).get("sources") or [])):
            references += [("Secret", source.get("secret")), ("ConfigMap", source.get("configMap"))]
    for container in containers(spec):
        for source in container.get("envFrom") or []:
            references += [("Secret", source.get("secretRef")), ("ConfigMap", source.get("configMapRef"))]
        for source in (variable.get("valueFrom") or {} for variable in container.get("env") or []):
            references += [("Secret", source.get("secretKeyRef")), ("ConfigMap", source.get("configMapKeyRef"))]
    named = [(kind, to.get("name") or to.get("secretName")) for kind, to in references if to and not to.get("optional")]
    return list(dict.fromkeys((kind, name) for kind, name in named if name and name != "kube-root-ca.crt"))


def _absent_objects(api: Client, pod: Object) -> Iterator[Trouble]:
    for kind, name in required_objects(pod["spec"]):
        if not api.get(f"v1/{kind}", name, namespace_of(pod)):
            yield Trouble(
                f"{describe(pod)} needs the {kind} {name}, which does not exist",
                remedy=f"Begin `install` with its file: {{manifests: [FILE], namespace: {namespace_of(pod)}}}",
            )


def _host_path_remedy(pod: Object, event: Object) -> str:
    for volume in pod["spec"].get("volumes") or [] if event["reason"] == "FailedMount" else []:
        if "hostPath" in volume and f'"{volume["name"]}"' in event.get("message", ""):
            return (
                f"The node has no {volume['hostPath']['path']}. If the driver can do without its content, patch the"
                f" pod's volumes with: {{name: {volume['name']}, hostPath: {{type: DirectoryOrCreate}}}}"
            )
    return ""


def _container_of(event: Object) -> str:
    return str(event["involvedObject"].get("fieldPath", "")).partition("{")[2].removesuffix("}")


def _told(event: Object) -> str:
    about = event["involvedObject"]
    return f"{about['kind']} {about['name']}: {event['reason']}: {event.get('message')}"
