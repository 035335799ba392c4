"""What is saved after a failure: objects and logs, with nothing secret in them."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import yaml

from driverlab.errors import DriverlabError
from driverlab.kube import KubeError, Object, name_of, namespace_of, statuses
from driverlab.providers.protocol import Capability
from driverlab.scenario.history import History
from driverlab.scenario.place import Place

LOG_LINES = 2000
MOST_EVENTS = 10


def learn_secrets(place: Place) -> None:
    for namespace in _followed(place):
        with suppress(KubeError):
            for secret in place.api.select("v1/Secret", namespace, fields="type!=helm.sh/release.v1"):
                place.history.redactor.learn_from(secret)


def machine_logs(place: Place) -> dict[str, str]:
    """Of the control plane and the nodes. These need no API server."""
    cluster = place.cluster
    logs = {f"control-plane/{name}.log": text for name, text in cluster.logs().items()}
    nodes = place.mirrors.get(("v1/Node", None, None))
    for node in nodes.watch.items() if nodes and not cluster.lack(Capability.NODE_ACCESS) else []:
        with suppress(DriverlabError):
            logs |= {f"nodes/{name_of(node)}/{n}.log": text for n, text in cluster.node(name_of(node)).logs().items()}
    return {name: "\n".join(text.splitlines()[-LOG_LINES:]) for name, text in logs.items()}


def cluster_state(place: Place) -> dict[str, str]:
    """The objects that the scenario made or followed, and their pods' logs."""
    objects = {obj["metadata"]["uid"]: obj for mirror in place.mirrors.values() for obj in mirror.watch.items()}
    with suppress(KubeError):
        objects |= {obj["metadata"]["uid"]: obj for made in place.made if (obj := place.api.current(made.manifest))}
    saved = {"objects.yaml": yaml.safe_dump_all(place.history.redactor.value(list(objects.values())))}
    with ThreadPoolExecutor(8) as pool:
        for logs in pool.map(
            lambda pod: dict(_pod_logs(place, pod)), [o for o in objects.values() if o["kind"] == "Pod"]
        ):
            saved |= logs
    return saved


def related_events(history: History, subjects: str) -> list[str]:
    """Warnings, and whatever happened to an object that a failed check names."""
    named = set(re.findall(r"[a-z]+/[\w.-]+", subjects))
    related = {
        f"{entry.lane}: {entry.text}": entry.time
        for entry in list(history.entries)
        if entry.kind == "event" and (entry.data["type"] == "Warning" or entry.lane in named)
    }
    latest = sorted(related.items(), key=lambda pair: pair[1])[-MOST_EVENTS:]
    return [history.redactor.text(f"{seconds:5.1f} s  {text}") for text, seconds in latest]


def _followed(place: Place) -> set[str]:
    return {namespace for _, namespace, _ in place.mirrors if namespace}


def _pod_logs(place: Place, pod: Object) -> Iterator[tuple[str, str]]:
    for status in statuses(pod):
        for previous in (False, True) if status["restartCount"] else (False,):
            name = f"pods/{namespace_of(pod)}/{name_of(pod)}/{status['name']}{'.previous' * previous}.log"
            options = {"previous": str(previous).lower(), "timestamps": "true", "tailLines": LOG_LINES}
            try:
                yield name, place.api.logs(pod, status["name"], **options)
            except KubeError as error:
                yield name, f"(no log: {error})"
