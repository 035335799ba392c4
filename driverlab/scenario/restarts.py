"""Distinguishing a container that ended because of a fault from one that ended unprovoked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime

from driverlab.csi import proxy_patch
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, Object, name_of
from driverlab.overload import overload
from driverlab.reports.results import Failure
from driverlab.scenario.checks.checker import Checker
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.checks.record import Fact, Record, Violation, rule
from driverlab.scenario.checks.rules import STAYS_UP
from driverlab.scenario.deployed import Deployed
from driverlab.waiting import scaled

# After a fault, or a pod's start, a program may exit because one that it needs is not up yet.
GRACE_SECONDS = 30
KILLED, TERMINATED, LOST = 137, 143, 255
LOG_LINES = 8


@dataclass(frozen=True)
class Termination:
    finished: float
    """In whole seconds, as Kubernetes gives it."""
    exit_code: int
    reason: str
    pod_created: float
    had_served: bool
    """It had answered a call, so it did not end for lack of something at its start."""


def is_provoked(ended: Termination, faults: Sequence[tuple[float, float]], grace: float) -> bool:
    """`faults` are the times at which each provoking fault began and ended."""
    killed = ended.exit_code in (KILLED, LOST) and ended.reason != "OOMKilled"
    for began, over in faults:
        if began - 1 <= ended.finished <= over + grace and (ended.finished <= over or killed or not ended.had_served):
            return True
    return ended.finished <= ended.pod_created + grace and not ended.had_served


def may_have_missed_its_probe(pod: Object, container: str, ended: Termination) -> bool:
    """The kubelet then sends SIGTERM, and at last SIGKILL."""
    spec = next(each for each in pod["spec"]["containers"] if each["name"] == container)
    has_probe = "livenessProbe" in spec or "startupProbe" in spec
    return has_probe and ended.exit_code in (0, KILLED, TERMINATED) and ended.reason != "OOMKilled"


@rule(STAYS_UP, on="termination")
def stays_up(fact: Fact, _: Record) -> Violation | None:
    if not fact.value or is_provoked(Termination(**fact.value), fact["faults"], fact["grace"]):
        return None
    cause = f"The container {fact['container']} of {fact['component']} died, although nothing was done to it."
    return Violation(cause, fact["seen"])


class RestartWatch:
    """Records each end of one of a component's containers."""

    def __init__(self, component: Deployed, checker: Checker) -> None:
        self._component, self._checker, self._place = component, checker, component.place
        api = self._place.api
        workloads = filter(None, (api.current(piece.reference()) for piece in component.pieces if piece.kind != "Job"))
        self._selectors = [(each["metadata"]["namespace"], _labels_of(each)) for each in workloads]
        self._judged = {ended.get("containerID") for pod in self._pods() for _, ended in _terminations(pod)}
        self._first_pods = {pod["metadata"]["uid"] for pod in self._pods()}
        checker.judge.include([stays_up])

    def finish(self) -> None:
        """Record that no other container has ended."""
        self._checker.submit(Fact("termination", None, {"component": self._component.name}))

    def examine(self) -> None:
        for pod in self._pods():
            for container, ended in _terminations(pod):
                if ended.get("containerID") not in self._judged and ended.get("finishedAt"):
                    self._judged.add(ended.get("containerID"))
                    self._record(pod, container, ended)

    def _pods(self) -> Iterator[Object]:
        for namespace, labels in self._selectors:
            mirror = self._place.mirrors.get(("v1/Pod", namespace, None))
            for pod in mirror.current() if mirror else ():
                ours = labels and labels.items() <= pod["metadata"].get("labels", {}).items()
                lasting = pod["spec"].get("restartPolicy") == "Always" and not pod["metadata"].get("deletionTimestamp")
                if (ours or _labels_of(pod) == labels) and lasting:
                    yield pod

    def _record(self, pod: Object, container: str, ended: Object) -> None:
        history, finished, grace = self._place.history, _seconds(ended["finishedAt"]), scaled(GRACE_SECONDS)
        faults = [
            (history.began + entry.time, history.began + (history.now() if entry.end is None else entry.end))
            for entry in self._place.context.provocations
        ]
        created = 0 if pod["metadata"]["uid"] in self._first_pods else _seconds(pod["metadata"]["creationTimestamp"])
        served = self._had_served(pod, container, ended)
        termination = Termination(finished, ended["exitCode"], ended.get("reason", ""), created, served)
        seen = f"{container} of {name_of(pod)} ended with status {ended['exitCode']} ({ended.get('reason')})"
        if not is_provoked(termination, faults, grace):
            if container == proxy_patch.CONTAINER:
                raise EnvironmentFailure(f"driverlab's own CSI proxy has failed: {seen}.")
            if may_have_missed_its_probe(pod, container, termination) and (reason := overload()):
                raise CannotObserve(f"{seen}, as it would after a late answer to its probe; {reason}")

        def explain(_: Fact, failure: Failure) -> None:
            failure.log = self._last_lines(pod, container)

        about = {"component": self._component.name, "container": container, "seen": seen}
        fact = Fact("termination", asdict(termination), {**about, "faults": faults, "grace": grace})
        self._checker.submit(fact, explain)

    def _had_served(self, pod: Object, container: str, ended: Object) -> bool:
        csi = self._component.component.file.csi
        plugins = (csi.node_plugin, csi.controller) if csi else ()
        if not (ended.get("startedAt") and any(plugin and plugin.container == container for plugin in plugins)):
            return False
        self._component.proxies.flush()
        started, finished = _seconds(ended["startedAt"]), _seconds(ended["finishedAt"])
        return any(
            call["node"] == pod["spec"]["nodeName"] and answer["code"] == "OK"
            for call in self._component.proxies.recorded()
            for answer in call.get("answers", [])
            if started <= call["began"] <= finished + 1
        )

    def _last_lines(self, pod: Object, container: str) -> list[str]:
        status = next(each for each in pod["status"]["containerStatuses"] if each["name"] == container)
        previous = "false" if "terminated" in status["state"] else "true"
        with suppress(KubeError):
            return self._place.api.logs(pod, container, previous=previous, tailLines=LOG_LINES).splitlines()
        return []


def _labels_of(workload: Object) -> dict[str, str]:
    """Return what its pods have. A bare pod is known by its name."""
    if workload["kind"] == "Pod":
        return {"metadata.name": name_of(workload)}
    return dict(workload["spec"]["template"]["metadata"].get("labels") or {})


def _terminations(pod: Object) -> Iterator[tuple[str, Object]]:
    for status in (pod.get("status") or {}).get("containerStatuses") or []:
        for state in (status["lastState"], status["state"]):
            if ended := state.get("terminated"):
                yield status["name"], ended


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
