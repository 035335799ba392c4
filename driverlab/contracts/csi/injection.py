"""Injecting faults at chosen points of a volume's calls."""

import errno
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from driverlab.contracts.csi import logs
from driverlab.contracts.csi.calls import CHANGING, OPPOSITES, volumes_of
from driverlab.contracts.csi.target import CsiTarget
from driverlab.errors import EnvironmentFailure
from driverlab.kube import statuses
from driverlab.plans.plan import Injection
from driverlab.scenario import Call, CallFault, CannotObserve, Pod, Probe, sampled
from driverlab.scenario.cluster.back_off import wait_for_restart
from driverlab.scenario.faults.agents import node_agent
from driverlab.scenario.faults.tracing import Action, Trace, Trap
from driverlab.waiting import poll, scaled

CRASHES, RESTART_SECONDS, OVERTAKING_SECONDS = 4, 120, 15
OUTAGE_SECONDS, MOST_REQUESTS = 2, 16
TRAPS: dict[str, Action] = {
    "kill": "kill",
    "fail": "fail",
    "kill-program": "kill-program",
    "fail-program": "fail-program",
    "stall": "stall-before",
    "power-cut": "stall-after",
    "overtake": "stall-after",
    "refuse": "refuse",
    "hang": "hang",
    "cut": "cut",
}
LASTING = ("stall", "power-cut", "overtake", "refuse", "hang")


class Injector:
    """Injects each fault when its call comes, from inside whatever wait is going on. A call takes one fault."""

    def __init__(
        self,
        target: CsiTarget,
        injections: Sequence[Injection],
        matching: Sequence[str] = ("",),
        meanwhile: Callable[[], object] = lambda: None,
        sparing: Sequence[str] = (),
    ) -> None:
        """`meanwhile` is called during a stall, while the kubelet is stopped; or to bring the call that overtakes."""
        self._meanwhile, self._sparing = meanwhile, [*target.bystander_ids, *sparing]
        self.target, self.driver, self._matching = target, target.driver, list(matching)
        self.begun: list[Injection] = []
        """Those whose call has come, whether or not it then reached the step."""
        self._injections, self._holds = injections, dict[Injection, CallFault]()
        self._faults = ExitStack()

    def __enter__(self) -> "Injector":
        if any(injection.step for injection in self._injections):
            node_agent(self.target.lab, self.target.node.name)
        for injection in self._injections:
            after = injection.when == "after" and not injection.step
            self._holds[injection] = self._hold(
                [injection.call],
                sparing=[f'"{each}"' for each in self._sparing],
                after=after,
                then="UNAVAILABLE" if after else None,
            )
        self.target.lab.checker.invariants.append(self._inject_into_held)
        return self

    def __exit__(self, *_: object) -> None:
        self.target.lab.checker.invariants.remove(self._inject_into_held)
        self._faults.close()

    def has_begun(self) -> Probe[bool]:
        return sampled("whether the fault's call has come", lambda: bool(self.begun), every=0.05)

    def _hold(self, methods: Sequence[str], **options: object) -> CallFault:
        hold = self.driver.hold(methods, matching=self._matching, optional=True, **options)  # type: ignore[arg-type]
        return self._faults.enter_context(hold)

    def _inject_into_held(self) -> None:
        for injection, hold in list(self._holds.items()):
            if call := next((call for call in hold.caught() if "held" in call), None):
                del self._holds[injection]
                self.target.record_answers()
                self.begun.append(injection)
                if injection.onwards:
                    self._at_each_request(injection, call, hold)
                elif injection.step:
                    self._inside(injection, call, hold)
                else:
                    self._between(injection, call, hold)
                self.target.paused = True

    def _between(self, injection: Injection, call: Call, hold: CallFault) -> None:
        """The call stays held until the driver is back, so that Kubernetes has no cause to back off."""
        self.target.took_effect(injection)
        pod, container = container_of(self.target, call)
        before = restarts_of(pod, container)
        if injection.fault == "power-cut":
            self._cut_power(call)
        else:
            pod.kill(container)
        self._wait_until_back(call, pod, before)
        hold.release()

    def _inside(self, injection: Injection, call: Call, hold: CallFault) -> None:
        pod, container = container_of(self.target, call)
        before, barriers = restarts_of(pod, container), self._barriers(injection)
        lasts = injection.fault in LASTING
        with self._trace(injection, call) as trace:
            hold.release()
            # A call that never ends is the driver's fault, which the wait around this one will name.
            self._give_a_moment(lambda: _is_over(hold.caught()[0]) or (lasts and trace.sprung), self.target.deadline)
            if reached := trace.sprung:
                self.target.took_effect(injection)
                self._while_it_lasts(injection, hold, barriers[0])
        began = self.target.lab.history.began
        self.target.traced += [{**change, "time": change["time"] - began} for change in trace.changes()]
        if reached and injection.fault in ("kill", "power-cut"):
            self._wait_until_back(call, pod, before)
        for barrier in barriers:
            barrier.release()

    def _at_each_request(self, injection: Injection, call: Call, hold: CallFault) -> None:
        """Which request changes the backend cannot be seen under TLS. This way each meets the fault when first sent.

        The tries are sent from here, while Kubernetes' own is held, so that it has no cause to back off.
        """
        barriers, (pod, container) = self._barriers(injection), container_of(self.target, call)
        for later in range(MOST_REQUESTS):
            before = restarts_of(pod, container)
            with self._trace(injection, call, later) as trace:
                self._retry(call, self.target.deadline)
                if not trace.sprung:
                    break
            if injection not in self.target.injected:
                self.target.took_effect(injection)
            if injection.fault == "kill":
                self._wait_until_back(call, pod, before)
        else:
            self.target.not_checked(f"faults after the first {MOST_REQUESTS} requests of {injection.call}")
        for each in (hold, *barriers):
            each.release()

    def _barriers(self, injection: Injection) -> list[CallFault]:
        """Another call's changes would be taken for this one's, and a retry would find the driver down."""
        barriers = [self._hold(CHANGING, times=None)]
        if injection.fault == "kill":
            # The kubelet asks this before each call.
            barriers.append(self.driver.hold("NodeGetCapabilities", times=None, optional=True))
        return barriers

    def _trace(self, injection: Injection, call: Call, later: int = 0) -> Trace:
        # A driver that sends a cut request again by itself gets on to the next ones in this very try.
        more = range(0, MOST_REQUESTS, 2) if injection.onwards and injection.fault == "cut" else [0]
        traps, backend = [trap_for(injection, later + each) for each in more], backend_for(self.target, injection)
        return Trace(*container_of(self.target, call), str(injection), *traps, backend=backend)

    def _retry(self, call: Call, seconds: float) -> None:
        timeout = scaled(seconds)
        self.driver.proxies.agent_of(call).call("resend", call_id=call["id"], timeout=timeout, record=True)

    def _while_it_lasts(self, injection: Injection, hold: CallFault, barrier: CallFault) -> None:
        call = hold.caught()[0]
        if injection.fault == "refuse":
            self._give_a_moment(lambda: _is_over(hold.caught()[0]), OUTAGE_SECONDS)
        elif injection.fault == "hang":
            self._retry(call, OUTAGE_SECONDS)
        elif injection.fault == "power-cut":
            self._cut_power(call)
        elif injection.fault == "stall":
            # The kubelet gives the stalled call up as it stops, and what it sends next goes in beside that one.
            with self.target.lab.node(call["node"]).stop_kubelet():
                self._meanwhile()
            poll(barrier.caught, self.target.deadline, lambda: CannotObserve("no call followed the stall"))
            barrier.release()
            self._give_a_moment(lambda: self._has_overtaken(call), OVERTAKING_SECONDS)
            sent = dict.fromkeys(each["method"] for each in self._changing_since(call))
            self.target.did(f"{' and '.join(sent)} came meanwhile")
        elif injection.fault == "overtake":
            barrier.release()
            self._meanwhile()
            self._give_a_moment(lambda: self._has_overtaken(call), OVERTAKING_SECONDS)

    def _has_overtaken(self, stalled: Call) -> bool:
        """A call like the stalled one, or its opposite, is over; or the driver makes calls wait, or refuses them."""
        rivals = (stalled["method"], OPPOSITES[stalled["method"]])
        return any(
            (call["method"] in rivals or call.get("code", "OK") != "OK")
            if _is_over(call)
            else time.time() - call.get("released", call["began"]) > scaled(1)
            for call in self._changing_since(stalled)
        )

    def _changing_since(self, stalled: Call) -> list[Call]:
        calls = self.driver.proxies.recorded()
        return [
            call
            for call in calls
            if call["began"] > stalled["began"]
            and call["method"] in CHANGING
            and not volumes_of(call) & set(self._sparing)
        ]

    def _give_a_moment(self, done: Callable[[], bool], seconds: float) -> None:
        """Wait for something that need not happen. No rule is judged meanwhile, as this runs inside a wait."""
        until = time.monotonic() + scaled(seconds)
        while time.monotonic() < until and not done():
            time.sleep(0.03)

    def _cut_power(self, call: Call) -> None:
        self.target.boots += 1
        self.target.lab.node(call["node"]).cut_power().undo()

    def _wait_until_back(self, call: Call, pod: Pod, restarts: int) -> None:
        """The pod is given, since for a moment after a boot it has no proxy by which to find it."""
        container = self.driver.plugin(call["role"]).container

        def answers() -> bool:
            count = restarts_of(pod, container)
            if count >= restarts + CRASHES:
                self.target.record("restart", False, last_words=logs.last_words(pod, container), call=call)
            return count > restarts and self.driver.proxies.reach_driver(call)

        try:
            wait_for_restart(pod, answers, RESTART_SECONDS)
        except EnvironmentFailure:
            if restarts_of(pod, container) == restarts:
                raise
            self.target.record("restart", False, silent=True, last_words=logs.last_words(pod, container), call=call)
        self.target.record("restart", True)


def trap_for(injection: Injection, later: int = 0) -> Trap:
    assert injection.step
    step, number = injection.step, getattr(errno, injection.errno)
    return Trap(action=TRAPS[injection.fault], verb=step.verb, subject=step.of, nth=step.nth + later, errno=number)


def backend_for(target: CsiTarget, injection: Injection) -> list[str] | None:
    return target.driver.csi.backend.addresses if injection.step and injection.step.verb == "request" else None


def container_of(target: CsiTarget, call: Call) -> tuple[Pod, str]:
    return Pod(target.lab, target.driver.proxies.agent_of(call).pod), target.driver.plugin(call["role"]).container


def _is_over(call: Call) -> bool:
    return "answers" in call or "ended" in call


def restarts_of(pod: Pod, container: str) -> int:
    current = pod.state().convert(pod.place.mirror(pod.kind, pod.namespace).current())
    return next((status["restartCount"] for status in statuses(current) if status["name"] == container), 0)
