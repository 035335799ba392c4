"""What is saved after a failure: objects and logs, with nothing secret in them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from driverlab.components.deployer import Deployer
from driverlab.errors import DriverlabError
from driverlab.kube import KubeError, Object, name_of, namespace_of, statuses
from driverlab.providers.protocol import Capability
from driverlab.redaction import Redactor
from driverlab.reports import clusterstate
from driverlab.reports import folder as report_folder
from driverlab.reports.results import Result
from driverlab.runner.options import Options
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.history import History
from driverlab.yamlfiles import dump_all

LOG_LINES = 2000
MOST_EVENTS = 10
Source = Callable[[Place], dict[str, str]]


def learn_secrets(place: Place) -> None:
    for namespace in _followed(place):
        clusterstate.learn_secrets(place.api, place.history.redactor, namespace)


def learn_all_secrets(places: Sequence[Place]) -> None:
    for place in places:
        learn_secrets(place)


def learn_inputs(redactor: Redactor, options: Options, deployers: Sequence[Deployer]) -> None:
    """The secrets among the flags and in the components, which an error may show before any cluster has them."""
    for key, _, value in (setting.partition("=") for setting in options.set):
        redactor.learn_setting(key, value)
    for deployer in deployers:
        for secret in deployer.secret_values():
            redactor.learn(secret)


def save(report: Path, result: Result, history: History, files: Mapping[str, str], clean: Mapping[str, str]) -> None:
    """Save the history, `files` once they are redacted, and those that are `clean` already."""
    result.folder = report_folder.subfolder(result.id, result.run)
    redacted = {name: history.redactor.text(text) for name, text in files.items()}
    try:
        report_folder.save_evidence(
            report, result.folder, {**redacted, **clean, "history.json": json.dumps(history.export())}
        )
    except OSError as error:
        history.note(f"The evidence could not be saved: {error}")


def machine_logs(place: Place) -> dict[str, str]:
    """Of the control plane and the nodes. These need no API server."""
    cluster = place.cluster
    logs = {f"control-plane/{name}.log": text for name, text in cluster.logs().items()}
    nodes = place.mirrors.get(("v1/Node", None, None))
    for node in nodes.watch.items() if nodes and not cluster.lack(Capability.NODE_ACCESS) else []:
        with suppress(DriverlabError):
            logs |= {f"nodes/{name_of(node)}/{n}.log": text for n, text in cluster.node(name_of(node)).logs().items()}
    objects = list(_watched(place).values())
    own = {name: place.ownership.own_lines(text, objects) for name, text in logs.items()}
    return {name: "\n".join(text.splitlines()[-LOG_LINES:]) for name, text in own.items()}


def cluster_state(place: Place) -> dict[str, str]:
    """Return the objects that the scenario followed, as far as the run made them, and their pods' logs."""
    objects = _watched(place)
    objects |= {obj["metadata"]["uid"]: obj for made in place.created if (obj := place.api.remaining(made))}
    saved = {"objects.yaml": dump_all(place.history.redactor.value(list(objects.values())))}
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


def _watched(place: Place) -> dict[str, Object]:
    objects = (obj for mirror in place.mirrors.values() for obj in mirror.watch.items())
    return {obj["metadata"]["uid"]: obj for obj in objects if place.ownership.includes(obj)}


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
