"""Faults at chosen points of a volume's calls. A strike is data, so it can be saved and done again."""

import errno
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal, Self

import pydantic

from driverlab.contracts.csi import logs, rules
from driverlab.contracts.csi.model import CHANGING, ENDING, OPPOSITES, STARTING, Breach
from driverlab.contracts.csi.subject import Subject
from driverlab.kube import statuses
from driverlab.redaction import PLACEHOLDER
from driverlab.scenario import Call, CallFault, CannotObserve, Pod, Probe, sampled
from driverlab.scenario.cluster.workloads import wait_for_restart
from driverlab.scenario.faults.tracing import Change, Trace, Trap, tracer_on
from driverlab.waiting import poll, scaled
from driverlab.yamlfiles import Model

CRASHES, RESTART_SECONDS, OVERTAKING_SECONDS = 4, 120, 15
TRAPS: dict[str, Literal["kill", "fail", "stall-before", "stall-after"]] = {
    "kill": "kill",
    "fail": "fail",
    "stall": "stall-before",
    "power-cut": "stall-after",
    "overtake": "stall-after",
}
ERRNOS = {"mount": "EIO", "unmount": "EBUSY", "run": "ENOMEM", "connect": "ECONNREFUSED", "sync": "EIO", "ioctl": "EIO"}
Verb = Literal[
    "mount", "remount", "unmount", "mkdir", "mknod", "remove", "rename", "link", "open", "write", "resize", "sync",
    "chmod", "chown", "ioctl", "run", "connect",
]  # fmt: skip
# What a glob would misread, what a terminal would obey, and what redaction has hidden.
UNWRITABLE = re.compile(rf"{PLACEHOLDER}|[\[\]?\x00-\x1f\x7f-\x9f]")
VARYING = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*|\d+(?:[._]\d+)*")


class Step(Model):
    """A change that the driver makes inside a call, named by what it does."""

    verb: Verb
    of: str = "*"
    """A glob for the end of its path."""
    nth: pydantic.PositiveInt = 1

    def __str__(self) -> str:
        subject = "" if self.of == "*" else f" of {self.of}"
        return f"the {self.verb}{subject}" + (f" (number {self.nth})" if self.nth > 1 or not subject else "")


class Strike(Model):
    """With a step, it comes inside the call; otherwise before the driver gets it, or after it has answered."""

    fault: Literal["kill", "power-cut", "fail", "stall", "overtake"]
    call: str
    when: Literal["before", "after"] = "after"
    step: Step | None = None

    @property
    def errno(self) -> str:
        return ERRNOS.get(self.step.verb if self.step else "", "ENOSPC")

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        if self.call not in (*STARTING, *ENDING):
            raise ValueError(f"the call must be one of {', '.join((*STARTING, *ENDING))}")
        if self.fault not in ("kill", "power-cut") and not self.step:
            raise ValueError(f"{self.fault} needs a step")
        if self.step and self.when == "before":
            raise ValueError("give only one of step and when")
        return self

    def __str__(self) -> str:
        if self.fault == "overtake":
            return f"inside {self.call}, just after {self.step}, another volume's call overtook it"
        if self.fault in ("fail", "stall"):
            outcome = f"failed with {self.errno}" if self.fault == "fail" else "was stalled until its caller gave up"
            return f"inside {self.call}, {self.step} {outcome}"
        what = "the driver was killed" if self.fault == "kill" else "the node lost its power"
        return f"{what} inside {self.call}, just after {self.step}" if self.step else f"{what} {self.when} {self.call}"


def steps_of(changes: Iterable[Change], call: Call, mask: Callable[[str], str]) -> list[Step]:
    """The changes that fell inside a call, without secrets and what differs from one volume to the next."""
    answer, steps = call["answers"][0], list[Step]()
    for change in (each for each in changes if answer["began"] <= each["time"] <= answer["ended"]):
        path = UNWRITABLE.sub("*", mask(change["subject"]))
        tail = "/".join(path.split("/")[-1 if change["verb"] == "run" else -2 :]).lstrip("/")
        glob = re.sub(r"\*+", "*", VARYING.sub("*", tail)) or "*"
        steps.append(
            Step(verb=change["verb"], of=glob, nth=1 + sum((s.verb, s.of) == (change["verb"], glob) for s in steps))
        )
    return steps


@contextmanager
def tracing(subject: Subject) -> Iterator[Trace]:
    """Record what the node plugin on the first node changes."""
    pod, container = subject.driver.plugin_pod(subject.node.name), subject.driver.plugin().container
    with Trace(pod, container, f"{container} of {pod.label} is traced") as trace:
        yield trace


class Striker:
    """Does each strike when its call comes, from inside whatever wait is going on. A call takes one strike."""

    def __init__(
        self,
        subject: Subject,
        strikes: Sequence[Strike],
        matching: Sequence[str] = ("",),
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        """`meanwhile` is called during a stall, while the kubelet is stopped; or to bring the call that overtakes."""
        self._meanwhile = meanwhile
        self.subject, self.driver, self._matching = subject, subject.driver, list(matching)
        self.struck: list[Strike] = []
        self.times: dict[Strike, float] = {}
        """When each one's call came, in the history's seconds."""
        self.missed: list[Strike] = []
        """Those whose call came, and did not reach the step."""
        self._strikes, self._holds = strikes, dict[Strike, CallFault]()
        self._faults = ExitStack()

    def __enter__(self) -> "Striker":
        if any(strike.step for strike in self._strikes):
            tracer_on(self.subject.lab, self.subject.node.name)
        for strike in self._strikes:
            after = strike.when == "after" and not strike.step
            self._holds[strike] = self._hold([strike.call], after=after, then="UNAVAILABLE" if after else None)
        self.subject.lab.checker.invariants.append(self._strike_what_is_held)
        return self

    def __exit__(self, *_: object) -> None:
        self.subject.lab.checker.invariants.remove(self._strike_what_is_held)
        self._faults.close()

    def has_begun(self) -> Probe[bool]:
        return sampled("whether the fault's call has come", lambda: bool(self.struck or self.missed), every=0.05)

    def _hold(self, methods: Sequence[str], **options: object) -> CallFault:
        hold = self.driver.hold(methods, matching=self._matching, optional=True, **options)  # type: ignore[arg-type]
        return self._faults.enter_context(hold)

    def _strike_what_is_held(self) -> None:
        for strike, hold in list(self._holds.items()):
            if call := next((call for call in hold.caught() if "held" in call), None):
                del self._holds[strike]
                self.subject.judge_pending()
                self.struck.append(strike)
                self.times[strike] = self.subject.lab.history.now()
                if not (self._inside(strike, call, hold) if strike.step else self._between(strike, call, hold)):
                    self.missed.append(self.struck.pop())
                self.subject.paused = True

    def _between(self, strike: Strike, call: Call, hold: CallFault) -> bool:
        """The call stays held until the driver is back, so that Kubernetes has no cause to back off."""
        self.subject.did(str(strike))
        pod, container = self._container_of(call)
        before = _restarts(pod, container)
        if strike.fault == "power-cut":
            self._cut_power(call)
        else:
            pod.kill(container)
        self._wait_until_back(call, before)
        hold.release()
        return True

    def _inside(self, strike: Strike, call: Call, hold: CallFault) -> bool:
        assert strike.step
        step, action = strike.step, TRAPS[strike.fault]
        trap = Trap(action=action, verb=step.verb, subject=step.of, nth=step.nth, errno=getattr(errno, strike.errno))
        pod, container = self._container_of(call)
        before = _restarts(pod, container)
        # Another call's changes would be taken for this one's, and a retry would find the driver down.
        barriers = [self._hold(CHANGING, times=None)]
        if strike.fault == "kill":
            # The kubelet asks this before each call.
            barriers.append(self.driver.hold("NodeGetCapabilities", times=None, optional=True))
        with Trace(pod, container, str(strike), trap) as trace:
            hold.release()
            poll(
                lambda: _is_over(hold.caught()[0]) or (action.startswith("stall") and trace.sprung),
                self.subject.deadline,
                lambda: CannotObserve(f"{strike.call} did not end under the trace"),
                every=0.03,
            )
            if reached := trace.sprung:
                self.subject.did(str(strike))
                self._while_stalled(strike, call, barriers[0])
        if reached and strike.fault in ("kill", "power-cut"):
            self._wait_until_back(call, before)
        for barrier in barriers:
            barrier.release()
        return reached

    def _while_stalled(self, strike: Strike, call: Call, barrier: CallFault) -> None:
        if strike.fault == "power-cut":
            self._cut_power(call)
        elif strike.fault == "stall":
            # The kubelet gives the stalled call up as it stops, and what it sends next goes in beside that one.
            with self.subject.lab.node(call["node"]).stop_kubelet():
                self._meanwhile()
            poll(barrier.caught, self.subject.deadline, lambda: CannotObserve("no call followed the stall"))
            barrier.release()
            self._give_a_moment(lambda: self._has_overtaken(call), OVERTAKING_SECONDS)
            sent = dict.fromkeys(each["method"] for each in self._changing_since(call))
            self.subject.did(f"{' and '.join(sent)} came meanwhile")
        elif strike.fault == "overtake":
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
        return [call for call in calls if call["began"] > stalled["began"] and call["method"] in CHANGING]

    def _give_a_moment(self, done: Callable[[], bool], seconds: float) -> None:
        """It is in order if nothing happens."""
        until = time.monotonic() + scaled(seconds)
        while time.monotonic() < until and not done():
            time.sleep(0.03)

    def _cut_power(self, call: Call) -> None:
        self.subject.boots += 1
        self.subject.lab.node(call["node"]).cut_power().undo()

    def _container_of(self, call: Call) -> tuple[Pod, str]:
        pod = Pod(self.subject.lab, self.driver.proxies.agent_of(call).pod)
        return pod, self.driver.plugin(call["role"]).container

    def _wait_until_back(self, call: Call, restarts: int) -> None:
        pod, container = self._container_of(call)

        def answers() -> bool:
            count = _restarts(pod, container)
            if count >= restarts + CRASHES:
                cause = "The driver exits each time that it is started again."
                seen = "\n".join(logs.last_words(pod, container))
                self.subject.report(Breach(rules.STARTS_AGAIN, cause, seen=seen), self.subject.calls_like(call))
            try:
                agent = self.driver.proxies.agent_of(call)
                return count > restarts and agent.call("send", method="GetPluginInfo", request={})["code"] == "OK"
            except CannotObserve:
                return False

        wait_for_restart(pod, answers, RESTART_SECONDS)


def _is_over(call: Call) -> bool:
    return "answers" in call or "ended" in call


def _restarts(pod: Pod, container: str) -> int:
    current = pod.state().convert(pod.place.mirror(pod.kind, pod.namespace).current())
    return next((status["restartCount"] for status in statuses(current) if status["name"] == container), 0)
