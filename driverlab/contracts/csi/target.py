"""The driver under test: waiting for it, recording its answers, and the evidence for a finding."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import pytest

from driverlab.components import troubles
from driverlab.components.model import CsiVolume
from driverlab.contracts.csi import calls as csi_calls
from driverlab.contracts.csi import logs, observe, rules
from driverlab.contracts.csi.calls import ENDING, MOUNTING, OPPOSITES, STARTING, TRANSIENT, key_of, path_of, volumes_of
from driverlab.contracts.csi.capabilities import Capabilities
from driverlab.contracts.csi.monitor import Answered, Monitor
from driverlab.errors import EnvironmentFailure, UsageError, suggestion
from driverlab.kube import Object, namespace_of
from driverlab.overload import overload
from driverlab.plans.pace import Pace
from driverlab.plans.target import Checked, Target
from driverlab.reports.results import UNMOUNTABLE, Failure
from driverlab.scenario import Call, CannotObserve, Lab, Matcher, Probe
from driverlab.scenario.checks.record import Fact
from driverlab.scenario.csi.calls import CHATTER, Answer
from driverlab.scenario.faults.agents import Agent
from driverlab.waiting import scaled, slowdown

MOST_CALLS, MOST_EVENTS = 10, 3
# Kubernetes' longest back-off, after which it is no excuse.
LONGEST_BACK_OFF = 320
FIRST_SECONDS = 300
"""For a step that has never been timed, on storage of which nothing is known."""
LOOK_SECONDS, RESENDS = 5, 5


def sample_of(asked: Checked, name: str | None) -> CsiVolume:
    csi = asked.component.file.csi
    samples = {each.name: each for each in csi.volumes} if csi else {}
    if name not in samples:
        missing = f"has no sample volume {name}" if name else "needs the name of a sample volume"
        raise UsageError(f"{asked.component.name} {missing}.", suggestion(name or "", list(samples)))
    return samples[name]


class CsiTarget(Target):
    """Making one applies the driver's set-up, and from then on every answer is recorded."""

    def __init__(self, lab: Lab, asked: Checked, name: str | None = None) -> None:
        sample = sample_of(asked, name)
        if why := asked.unusable.get(sample.name):
            pytest.skip(f"{UNMOUNTABLE}: {why}")
        super().__init__(lab, asked, name)
        self.driver = self.component.driver
        lab.require(*self.driver.csi.needs, *sample.needs)
        self.sample = self.driver.filled(sample)
        self.inline = "csi" in (self.sample.volume or {})
        template = (self.sample.volume or {}).get("ephemeral", {}).get("volumeClaimTemplate", {}).get("spec", {})
        self.is_block = (self.sample.claim or template).get("volumeMode") == "Block"
        self.declared: Object = (lab.api.get("CSIDriver", self.driver.csi.driver) or {"spec": {}})["spec"]
        mode = "Ephemeral" if self.inline else "Persistent"
        if mode not in self.declared.get("volumeLifecycleModes", ["Persistent"]):
            pytest.skip(f"not offered: the CSIDriver object does not list the lifecycle mode {mode}")
        hosts = {pod.manifest["spec"].get("nodeName") for pod in self.driver.plugin_pods()}
        self.nodes = [name for name in lab.nodes if name in hosts]
        if not self.nodes:
            pytest.skip("the driver runs on no node that takes ordinary pods")
        self.node = lab.node(self.nodes[0])
        self.pace = asked.paces.setdefault(sample.name, Pace())
        self.crowd = 1
        """How many volumes are started at once, which a driver may serve in turn."""
        self.secrets = logs.SecretSearch(self.driver, self.driver.set_up())
        self.setup_secrets = [obj for obj in lab.created if obj["kind"] == "Secret"]
        self.numbers = itertools.count(1)
        self.ignored: list[str] = []
        """The ids of volumes whose failure has been reported already."""
        self.clean_ends = self.boots = 0
        self.paused = False
        """Set by whatever spends time inside a wait, so that it does not count against the driver."""
        self.withheld_until = 0.0
        """Until then the driver is meant to refuse its volumes, as while a permission is revoked."""
        self.before_a_volume: Callable[[], None] = lambda: None
        self.on_made: Callable[[Call], None] = lambda _: None
        self.on_detached: Callable[[Sequence[str]], None] = lambda _: None
        self.before_any_volume: Callable[[], None] = lambda: None
        self.bystander_ids: list[str] = []
        self.traced: list[dict[str, Any]] = []
        """What the driver was seen to change while a fault was being injected."""
        self._settled = 0.0
        self._goal = "use"
        self._tried: set[tuple[str, ...]] = set()
        self.monitor = Monitor(self.driver.proxies, self.calm_since)
        lab.checker.pulse_seconds = 0.1
        lab.checker.invariants.append(self.record_answers)
        lab.undo.callback(self.monitor.stop)
        self.monitor.start()
        if abandoned := sorted(lab.context.abandoned):
            self.ignore(abandoned)

    @property
    def deadline(self) -> float:
        return self.pace.deadline(self.component.deadline("volume", 45), self.crowd)

    def ignore(self, identifiers: Sequence[str]) -> None:
        """Keep the calls that name these from the driver, from the rules, and from the holds of other volumes."""
        self.ignored += identifiers
        self.driver.fail([*STARTING, *ENDING], matching=identifiers, times=None, optional=True)

    def calm_since(self) -> float:
        """Return when the last provoking fault ended, or the present while one is in force."""
        history, faults = self.lab.history, self.lab.context.provocations
        ends = [each.end for each in faults if each.end is not None]
        ends += [self._settled if each.time <= self._settled else history.now() for each in faults if each.end is None]
        return max(history.began + max(ends, default=-history.began), min(self.withheld_until, time.time()))

    def settle(self) -> None:
        """The faults in force, such as a lost node, are how things now stand: from here on they excuse no refusal."""
        self._settled = self.lab.history.now()

    @cached_property
    def offers(self) -> Capabilities:
        return Capabilities.ask(self.agent("node"), self.agent("controller"))

    def agent(self, role: str) -> Agent:
        """Return the proxy of the controller, or of the node plugin on the first node."""
        separate = role == "controller" and self.driver.csi.controller
        return self.driver.proxies.agents(*((None, "controller") if separate else (self.node.name, "node")))[0]

    def resend(
        self, call: Call, changes: Object | None = None, method: str | None = None, expecting: Sequence[str] = ()
    ) -> Answer:
        """Send a recorded call again, or another with the same fields. It is not recorded.

        The kubelet's own calls go on meanwhile, so a code that means "try again" is taken at its word.
        """
        for _ in range(RESENDS):
            agent = self.driver.proxies.agent_of(call)
            answer: Answer = agent.call("resend", call_id=call["id"], changes=changes, method=method)
            if answer["code"] in expecting or answer["code"] not in TRANSIENT:
                return answer
            self.pause(1)
        self.not_checked(f"a direct {method or call['method']}, which is answered {answer['code']} each time")
        return answer

    def has_sidecar(self, name: str) -> bool:
        """Whether some container of the component is the stock sidecar of this name, or is called after it."""
        pods = [pod.manifest for pod in self.component.workloads().pods()]
        containers = [container for pod in pods for container in pod["spec"]["containers"]]
        return any(name in f"{each['name']} {each['image']} {each.get('command')}" for each in containers)

    def require_sidecar(self, name: str) -> None:
        if not self.has_sidecar(name):
            pytest.skip(f"the driver offers this, but its deployment has no {name}")

    @contextmanager
    def about(self, goal: str) -> Iterator[None]:
        """In the block, a volume is awaited for the sake of this feature."""
        before, self._goal = self._goal, goal
        try:
            yield
        finally:
            self._goal = before

    def wait(
        self, goal: str, symptom: str, probe: Probe[Any], matcher: Matcher, calls: Callable[[], list[Call]]
    ) -> None:
        """Wait for what these calls should bring about, and record how that ends. Only the driver's time counts."""
        is_unknown = self.lab.cluster.is_borrowed and not self.pace.knows(symptom)
        seconds = max(self.deadline, FIRST_SECONDS if is_unknown else 0)
        checker, began, deadline = self.lab.checker, time.time(), scaled(seconds)
        looked = began
        about: dict[str, Any] = {
            "goal": self._goal if goal == "use" else goal,
            "symptom": symptom,
            "deadline": deadline,
        }

        def context(current: list[Call]) -> dict[str, Any]:
            since = max(self.calm_since(), began - deadline)
            return {**about, "calls": current, "since": since, "now": time.time(), "faulted": bool(self.done)}

        def not_counting() -> bool:
            nonlocal looked
            current, paused, self.paused = calls(), self.paused, False
            if time.time() - looked > LOOK_SECONDS * slowdown():
                self._end_on_missing_image()
                dead, looked = self.dead_mounts(), time.time()
                about.update(dead=dead, dead_since=about["dead_since"] if about.get("dead") else looked)
            if checker.judge.would_object(Fact("wait", "waiting", so_far := context(current))):
                self._end_on_missing_loop_device(current, began)
                self.record("wait", "waiting", **so_far)
            recent = any(time.time() - call["began"] < LONGEST_BACK_OFF for call in current)
            if paused or (recent and csi_calls.is_backing_off(current)):
                return True
            return csi_calls.is_owed_a_try(current, self._warnings(), now=time.time(), due=began + deadline)

        check, judgement = checker.follow(probe, matcher, seconds, not_counting)
        check.record(self.lab.history, judgement)
        if judgement.verdict == "inconclusive":
            raise CannotObserve(f"{probe.description}: {judgement.evidence and judgement.evidence.blind}")
        if judgement.verdict == "passed":
            if not self.done and self.crowd == 1:
                self.pace.learn(symptom, (time.time() - began) / scaled(1))
            self.record("wait", "done", **context([]))
        else:
            self._end_on_overload(calls())
            self._end_on_missing_loop_device(calls(), began)
            was_called = any(call["method"] in OPPOSITES for call in self.driver.proxies.recorded())
            self.record(
                "wait", "expired", events=self._warnings_since(began), was_called=was_called, **context(calls())
            )

    def _end_on_overload(self, calls: list[Call]) -> None:
        """A node can be too slow to start or end a pod, although the driver has done its part."""
        if not all(call.get("code") == "OK" for call in calls):
            return
        if reason := overload():
            raise CannotObserve(reason)
        if slowdown() > 1:
            pressure = self.lab.cluster.node(self.node.name).check("cat", "/proc/pressure/cpu")
            if observe.is_overloaded(pressure):
                raise CannotObserve(f"{self.node.name} is overloaded. Free some cores, or set DRIVERLAB_PATIENCE=3")

    def _end_on_missing_loop_device(self, calls: list[Call], began: float) -> None:
        """A node that is a container, as kind's are, has only the device files that its host had when it started."""
        said = [answer["message"] for call in calls for answer in call.get("answers", [])]
        if not observe.mentions_loop_devices([*said, *self._warnings_since(began)]):
            return
        for node in sorted({call["node"] for call in calls if call["role"] == "node"}):
            if device := observe.missing_loop_device(self.lab.cluster.node(node)):
                raise CannotObserve(
                    f"{node} has run out of loop devices: its /dev lacks {device}. "
                    "Make more on its host before the node starts, or mount the host's /dev into it"
                )

    def dead_mounts(self) -> list[str]:
        """Return the staging and target paths that cannot be read, but for the bystander's."""
        others, dead = {*self.ignored, *self.bystander_ids}, []
        calls = [call for call in self.driver.proxies.recorded() if call["method"] in MOUNTING]
        for node in {call["node"] for call in calls}:
            paths = {path_of(call) for call in calls if call["node"] == node and not volumes_of(call) & others}
            # This only adds a cause to a wait that fails, and a fault may have taken the node down.
            with suppress(EnvironmentFailure):
                dead += observe.dead_mounts(self.lab.cluster.node(node), sorted(paths))
        return dead

    def calls_about(self, identifiers: Sequence[str]) -> list[Call]:
        """Return the calls that name one of these, or a volume that such a call named or made."""
        calls = [call for call in self.driver.proxies.recorded() if call["method"] not in CHATTER]
        texts = {call["id"]: csi_calls.naming_text(call) for call in calls}
        direct = [call for call in calls if any(each in texts[call["id"]] for each in identifiers)]
        volumes = {volume for call in direct for volume in volumes_of(call)}
        return [call for call in calls if call in direct or volumes & volumes_of(call)]

    def calls_like(self, call: Call) -> list[Call]:
        return self.calls_about([f'"{each}"' for each in volumes_of(call)]) or [call]

    def record_answers(self) -> None:
        self.monitor.raise_own_mistake()
        while self.monitor.pending:
            answered = self.monitor.pending.popleft()
            if not volumes_of(answered.call) & set(self.ignored):
                self._record_answer(answered)

    def explain(self, fact: Fact, failure: Failure) -> None:
        """Add the volume's calls, and the driver's log during the call in question."""
        call = fact.context.get("call")
        call = call and next((each for each in self.driver.proxies.recorded() if each["id"] == call["id"]), None)
        related = self.calls_like(call) if call else fact.context.get("calls") or []
        related = related or self.calls_about(fact.context.get("ids", []))
        failure.calls = self._listed(related)
        failure.log = logs.lines_around(self.driver, call or related[-1]) if related else []
        if (
            failure.rule_id == rules.USABLE.id
            and failure.variety is not None
            and self.sample.name not in self.asked.usable
        ):
            why = f"{related[-1]['method']}: {failure.seen}" if related else str(failure.cause)
            self.asked.unusable[self.sample.name] = why

    def _record_answer(self, answered: Answered) -> None:
        call, answer = answered.call, answered.call["answers"][answered.number]
        key = key_of(call)
        about = {
            "call": {name: call.get(name) for name in ("id", "method", "node", "request", "began", "fault")},
            "key": key,
            "opposite": key_of(call, OPPOSITES.get(call["method"], "none")),
        }
        is_drivers, first_try = not csi_calls.was_cut_short(call, answer), key not in self._tried
        self._tried.add(key)
        if answered.blind:
            self.record_blind("path", answered.blind)
        try:
            if answered.path and is_drivers:
                self.record("path", answered.path, answer=answer, first_try=first_try, inline=self.inline, **about)
        finally:
            circumstances = {"calm_since": self.calm_since(), "republished": self.declared.get("requiresRepublish")}
            self.record("answer", answer if is_drivers else None, **circumstances, **about)
        if (call["method"], answer["code"]) == ("CreateVolume", "OK"):
            self.on_made(call)

    def _warnings(self) -> list[tuple[float, str]]:
        history = self.lab.history
        events = [each for each in list(history.entries) if each.kind == "event" and each.data["type"] == "Warning"]
        return [(history.began + each.time, f"{each.lane}: {each.text}") for each in events]

    def _warnings_since(self, began: float) -> list[str]:
        return list(dict.fromkeys(text for when, text in self._warnings() if when >= began))[-MOST_EVENTS:]

    def _end_on_missing_image(self) -> None:
        """Some drivers start pods of their own to serve a call. One that lacks its image proves nothing about them."""
        namespaces = {self.lab.namespace, *(namespace_of(pod.manifest) for pod in self.driver.plugin_pods())}
        for pod in (pod for namespace in namespaces for pod in self.lab.api.select("v1/Pod", namespace)):
            # An older one serves no call of this scenario. Kubernetes gives the time in whole seconds.
            if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp() < self.lab.history.began - 1:
                continue
            for trouble in troubles.missing_images(self.lab.cluster, pod):
                raise EnvironmentFailure(f"While the driver was awaited, {trouble.text}", trouble.remedy)

    def _listed(self, calls: Sequence[Call]) -> list[str]:
        lines = []
        for text, same in itertools.groupby(calls, _line):
            first, *rest = same
            times = f"  ({len(rest) + 1} times)" if rest else ""
            lines.append(f"{first['began'] - self.lab.history.began:5.1f} s  {text}{times}")
        return lines[-MOST_CALLS:]


def _line(call: Call) -> str:
    answers = [f"{answer['code']} {answer['message'][:160]}".strip() for answer in call.get("answers", [])]
    if answers and csi_calls.was_cut_short(call, call["answers"][-1]):
        return f"{call['method']} on {call['node']}: no answer before its caller gave up"
    outcome = ", then ".join(answers) or ("not delivered" if "ended" in call else "no answer yet")
    lost = answers and call.get("code") not in (None, call["answers"][-1]["code"])
    return f"{call['method']} on {call['node']}: {outcome}" + ("  (its caller never saw that)" if lost else "")
