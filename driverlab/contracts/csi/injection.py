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
from driverlab.scenario.cluster.workloads import wait_for_restart
from driverlab.scenario.faults.tracing import Action, Trace, Trap, tracer_on
from driverlab.waiting import poll, scaled

CRASHES, RESTART_SECONDS, OVERTAKING_SECONDS = 4, 120, 15
TRAPS: dict[str, Action] = {
    "kill": "kill",
    "fail": "fail",
    "kill-program": "kill-program",
    "fail-program": "fail-program",
    "stall": "stall-before",
    "power-cut": "stall-after",
    "overtake": "stall-after",
}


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
            tracer_on(self.target.lab, self.target.node.name)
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
                if injection.step:
                    self._inside(injection, call, hold)
                else:
                    self._between(injection, call, hold)
                self.target.paused = True

    def _between(self, injection: Injection, call: Call, hold: CallFault) -> None:
        """The call stays held until the driver is back, so that Kubernetes has no cause to back off."""
        self._took_effect(injection)
        pod, container = self._container_of(call)
        before = _restarts(pod, container)
        if injection.fault == "power-cut":
            self._cut_power(call)
        else:
            pod.kill(container)
        self._wait_until_back(call, before)
        hold.release()

    def _inside(self, injection: Injection, call: Call, hold: CallFault) -> None:
        assert injection.step
        step, action = injection.step, TRAPS[injection.fault]
        trap = Trap(action=action, verb=step.verb, subject=step.of, nth=step.nth, errno=getattr(errno, injection.errno))
        pod, container = self._container_of(call)
        before = _restarts(pod, container)
        # Another call's changes would be taken for this one's, and a retry would find the driver down.
        barriers = [self._hold(CHANGING, times=None)]
        if injection.fault == "kill":
            # The kubelet asks this before each call.
            barriers.append(self.driver.hold("NodeGetCapabilities", times=None, optional=True))
        with Trace(pod, container, str(injection), trap) as trace:
            hold.release()
            # A call that never ends is the driver's fault, which the wait around this one will name.
            self._give_a_moment(
                lambda: _is_over(hold.caught()[0]) or (action.startswith("stall") and trace.sprung),
                self.target.deadline,
            )
            if reached := trace.sprung:
                self._took_effect(injection)
                self._while_stalled(injection, call, barriers[0])
        began = self.target.lab.history.began
        self.target.traced += [{**change, "time": change["time"] - began} for change in trace.changes()]
        if reached and injection.fault in ("kill", "power-cut"):
            self._wait_until_back(call, before)
        for barrier in barriers:
            barrier.release()

    def _took_effect(self, injection: Injection) -> None:
        self.target.did(str(injection))
        self.target.injected[injection] = self.target.lab.history.now()

    def _while_stalled(self, injection: Injection, call: Call, barrier: CallFault) -> None:
        if injection.fault == "power-cut":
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

    def _container_of(self, call: Call) -> tuple[Pod, str]:
        pod = Pod(self.target.lab, self.driver.proxies.agent_of(call).pod)
        return pod, self.driver.plugin(call["role"]).container

    def _wait_until_back(self, call: Call, restarts: int) -> None:
        pod, container = self._container_of(call)

        def answers() -> bool:
            count = _restarts(pod, container)
            if count >= restarts + CRASHES:
                self.target.record("restart", False, last_words=logs.last_words(pod, container), call=call)
            try:
                agent = self.driver.proxies.agent_of(call)
                return count > restarts and agent.call("send", method="GetPluginInfo", request={})["code"] == "OK"
            except CannotObserve:
                return False

        try:
            wait_for_restart(pod, answers, RESTART_SECONDS)
        except EnvironmentFailure:
            if _restarts(pod, container) == restarts:
                raise
            self.target.record("restart", False, silent=True, last_words=logs.last_words(pod, container), call=call)
        self.target.record("restart", True)


def _is_over(call: Call) -> bool:
    return "answers" in call or "ended" in call


def _restarts(pod: Pod, container: str) -> int:
    current = pod.state().convert(pod.place.mirror(pod.kind, pod.namespace).current())
    return next((status["restartCount"] for status in statuses(current) if status["name"] == container), 0)
