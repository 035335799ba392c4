"""The driver under check, and how its findings are told."""

import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import pytest

from driverlab.components import troubles
from driverlab.components.model import CsiVolume
from driverlab.contracts.csi import logs, model, rules
from driverlab.contracts.csi.capabilities import Capabilities
from driverlab.contracts.csi.model import Breach
from driverlab.contracts.csi.monitor import Monitor
from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object, namespace_of
from driverlab.reports.results import UNMOUNTABLE, Failure
from driverlab.scenario import Call, Lab, Matcher, Probe, Rule
from driverlab.scenario.csi.calls import CHATTER, Answer
from driverlab.scenario.csi.checked import Checked
from driverlab.scenario.faults.agents import Agent
from driverlab.waiting import scaled

T = TypeVar("T")
Calls = Callable[[], list[Call]]
MOST_CALLS, MOST_FAULTS = 10, 3
# Kubernetes' longest back-off, after which it is no excuse.
LONGEST_BACK_OFF = 320
IMAGE_SECONDS = 5


class Subject:
    """Making one applies the driver's set-up, and from then on every call is judged."""

    def __init__(self, lab: Lab, volume: CsiVolume, asked: Checked) -> None:
        if why := asked.unusable.get(volume.name):
            pytest.skip(f"{UNMOUNTABLE}: {why}")
        self.asked = asked
        self.lab, self.component = lab, lab.component(asked.component.name)
        self.driver = self.component.driver
        lab.require(*self.driver.csi.needs, *volume.needs)
        self.volume = self.driver.filled(volume)
        self.inline = "csi" in (self.volume.volume or {})
        template = (self.volume.volume or {}).get("ephemeral", {}).get("volumeClaimTemplate", {}).get("spec", {})
        self.is_block = (self.volume.claim or template).get("volumeMode") == "Block"
        self.declared: Object = (lab.api.get("CSIDriver", self.driver.csi.driver) or {"spec": {}})["spec"]
        mode = "Ephemeral" if self.inline else "Persistent"
        if mode not in self.declared.get("volumeLifecycleModes", ["Persistent"]):
            pytest.skip(f"not offered: the CSIDriver object does not list the lifecycle mode {mode}")
        hosts = {pod.manifest["spec"]["nodeName"] for pod in self.driver.plugin_pods()}
        self.nodes = [name for name in lab.nodes if name in hosts]
        if not self.nodes:
            pytest.skip("the driver runs on no node that takes ordinary pods")
        self.node = lab.node(self.nodes[0])
        self.deadline = self.component.deadline("volume", 45)
        self.secrets = logs.SecretSearch(self.driver, self.driver.set_up())
        self.setup_secrets = [obj for obj in lab.created if obj["kind"] == "Secret"]
        self.done: list[str] = []
        """What has been done to the driver, for a finding to say."""
        self.numbers = itertools.count(1)
        self.ignored: list[str] = []
        """The ids of volumes whose failure has been told already."""
        self.clean_ends = self.boots = 0
        self.paused = False
        """Set by whatever spends time inside a wait, so that it does not count against the driver."""
        self._images_examined = self._settled = 0.0
        self._about: Rule | None = None
        self._explaining: tuple[str, Calls] | None = None
        self.monitor = Monitor(self.driver.proxies, model.VolumeModel(self.was_disturbed))
        self._begin()

    def did(self, text: str) -> None:
        self.done.append(text)

    def was_disturbed(self, since: float) -> bool:
        return self.calm_since() >= since

    def calm_since(self) -> float:
        """When the last provoking fault ended; the present, while one is in force."""
        history, faults = self.lab.history, self.lab.context.provocations
        ends = [each.end for each in faults if each.end is not None]
        ends += [self._settled if each.time <= self._settled else history.now() for each in faults if each.end is None]
        return history.began + max(ends, default=-history.began)

    def settle(self) -> None:
        """The faults in force, such as a lost node, are how things now stand: from here on they excuse no refusal."""
        self._settled = self.lab.history.now()

    @cached_property
    def offers(self) -> Capabilities:
        return Capabilities.ask(self.agent("node"), self.agent("controller"))

    def agent(self, role: str) -> Agent:
        """The proxy of the controller, or of the node plugin on the first node."""
        separate = role == "controller" and self.driver.csi.controller
        return self.driver.proxies.agents(*((None, "controller") if separate else (self.node.name, "node")))[0]

    def resend(self, call: Call, changes: Object | None = None, method: str | None = None) -> Answer:
        """Send a recorded call again, or another with the same fields. It is neither recorded nor judged."""
        agent = self.driver.proxies.agent_of(call)
        answer: Answer = agent.call("resend", call_id=call["id"], changes=changes, method=method)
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
    def about(self, rule: Rule) -> Iterator[None]:
        """In the block, a volume that cannot be had breaks this rule."""
        self._about = rule
        try:
            yield
        finally:
            self._about = None

    def expect(
        self, rule: Rule, cause: str, probe: Probe[T], matcher: Matcher, calls: Calls, *, within: float = 0, **more: Any
    ) -> T:
        """A check whose failure has this cause."""
        self._explaining = (cause, calls)
        try:
            with self.lab.rule(rule):
                return self.lab.eventually(probe, matcher, within=within, **more)
        finally:
            self._explaining = None

    def wait(self, rule: Rule, symptom: str, probe: Probe[T], matcher: Matcher, calls: Calls) -> T:
        """Wait for what these calls should bring about. Only the driver's own time counts."""
        rule = self._about if self._about and rule is rules.USABLE else rule
        began = time.time()

        def not_counting() -> bool:
            current, paused, self.paused = calls(), self.paused, False
            if time.time() - max(began, self._images_examined) > IMAGE_SECONDS:
                self._end_on_missing_image()
            self._end_on_lasting_refusal(rule, symptom, current, began)
            recent = any(time.time() - call["began"] < LONGEST_BACK_OFF for call in current)
            return paused or (recent and model.is_backing_off(current))

        cause = f"{symptom[0].upper()}{symptom[1:]}."
        return self.expect(rule, cause, probe, matcher, calls, within=self.deadline, not_counting=not_counting)

    def report(self, breach: Breach, calls: Sequence[Call] = ()) -> None:
        related = calls or (self.calls_like(breach.call) if breach.call else [])
        self.lab.report(
            breach.rule,
            breach.cause,
            seen=breach.seen,
            after=self._after(),
            symptom=breach.symptom,
            variety=breach.variety,
            calls=self._listed(related),
            log=logs.lines_around(self.driver, breach.call) if breach.call else (),
            carry_on=not breach.fatal,
        )
        if breach.fatal and self.lab.checker.is_known(breach.rule):
            self.lab.checker.give_up()

    def calls_about(self, identifiers: Sequence[str]) -> list[Call]:
        """The calls that name one of these, or a volume that such a call named or made."""
        calls = [call for call in self.driver.proxies.recorded() if call["method"] not in CHATTER]
        texts = {call["id"]: json.dumps([call["request"], call.get("answers")]) for call in calls}
        direct = [call for call in calls if any(each in texts[call["id"]] for each in identifiers)]
        volumes = {volume for call in direct for volume in volumes_of(call)}
        return [call for call in calls if call in direct or volumes & volumes_of(call)]

    def calls_like(self, call: Call) -> list[Call]:
        return self.calls_about([f'"{each}"' for each in volumes_of(call)]) or [call]

    def judge_pending(self) -> None:
        self.monitor.raise_own_mistake()
        while self.monitor.breaches:
            breach = self.monitor.breaches.popleft()
            if not (breach.call and volumes_of(breach.call) & set(self.ignored)):
                self.report(breach)

    def _begin(self) -> None:
        lab = self.lab
        lab.checker.pulse_seconds, lab.checker.explain = 0.1, self._explain
        lab.checker.invariants.append(self.judge_pending)
        lab.undo.callback(self.monitor.stop)
        self.monitor.start()

    def _end_on_missing_image(self) -> None:
        """Some drivers start pods of their own to serve a call. One that lacks its image proves nothing about them."""
        self._images_examined = time.time()
        namespaces = {self.lab.namespace, *(namespace_of(pod.manifest) for pod in self.driver.plugin_pods())}
        for pod in (pod for namespace in namespaces for pod in self.lab.api.select("v1/Pod", namespace)):
            # An older one serves no call of this scenario. Kubernetes gives the time in whole seconds.
            if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp() < self.lab.history.began - 1:
                continue
            for trouble in troubles.missing_images(self.lab.cluster, pod):
                raise EnvironmentFailure(f"While the driver was awaited, {trouble.text}", trouble.remedy)

    def _end_on_lasting_refusal(self, rule: Rule, symptom: str, calls: list[Call], began: float) -> None:
        now, deadline = time.time(), scaled(self.deadline)
        since = max(self.calm_since(), began - deadline)
        for call in calls:
            with_driver = "ended" not in call and "answers" not in call and ("held" not in call or "released" in call)
            if with_driver and now - max(call.get("released", call["began"]), since) > deadline * 0.9:
                self.report(Breach(rules.ANSWERS, f"{call['method']} is never answered.", call, symptom=symptom))
        if not (refused := model.lasting_refusal(calls, since, now, deadline)):
            return
        call, answer = refused
        if model.was_cut_short(call, answer):
            cause = f"{call['method']} is not answered before its caller gives up, however often it is retried."
            self.report(Breach(rules.ANSWERS, cause, call, symptom=symptom))
        if model.key_of(call) in self.monitor.model.succeeded and call["method"] != "NodePublishVolume":
            self.report(model.repeat_refused(call, answer))
        rule = rules.RETRY_SUCCEEDS if self.done and rule is rules.USABLE else rule
        cause = f"{call['method']} is answered {answer['code']}, however often it is retried."
        said = self.lab.history.redactor.text(f"{answer['code']}: {answer['message']}")
        if rule is rules.USABLE and self.volume.name not in self.asked.usable:
            self.asked.unusable[self.volume.name] = f"{call['method']}: {said}"
        self.report(Breach(rule, cause, call, said, symptom, variety=model.gist(said)))

    def _explain(self, failure: Failure) -> None:
        failure.after = failure.after or self._after()
        if self._explaining and not failure.cause and failure.verdict == "failed":
            failure.cause, calls = self._explaining[0], self._explaining[1]()
            failure.symptom = f"{failure.subject}: expected {failure.expected}"
            failure.calls = self._listed(calls)
            failure.log = logs.lines_around(self.driver, calls[-1]) if calls else []
        elif not failure.cause or failure.rule_id == "component.stays-up":
            self.lab.before_failure(failure)

    def _after(self) -> str | None:
        earlier = [f"{len(self.done) - MOST_FAULTS} earlier faults"] if len(self.done) > MOST_FAULTS else []
        return "; then ".join([*earlier, *self.done[-MOST_FAULTS:]]) or None

    def _listed(self, calls: Sequence[Call]) -> list[str]:
        lines = []
        for text, same in itertools.groupby(calls, _line):
            first, *rest = same
            times = f"  ({len(rest) + 1} times)" if rest else ""
            lines.append(f"{first['began'] - self.lab.history.began:5.1f} s  {text}{times}")
        return lines[-MOST_CALLS:]


def volumes_of(call: Call) -> set[str]:
    """The ids and names under which a call's own volume or snapshot goes."""
    request = call["request"]
    named = [request.get(field) for field in ("volumeId", "name", "snapshotId")]
    return set(filter(None, [*named, *map(model.made_by, call.get("answers", []))]))


def _line(call: Call) -> str:
    answers = [f"{answer['code']} {answer['message'][:160]}".strip() for answer in call.get("answers", [])]
    if answers and model.was_cut_short(call, call["answers"][-1]):
        return f"{call['method']} on {call['node']}: no answer before its caller gave up"
    told = ", then ".join(answers) or ("not delivered" if "ended" in call else "no answer yet")
    lost = answers and call.get("code") not in (None, call["answers"][-1]["code"])
    return f"{call['method']} on {call['node']}: {told}" + ("  (its caller never saw that)" if lost else "")
