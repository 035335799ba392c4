"""Looking at the node as each call returns, while its reply is held."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from driverlab.contracts.csi import observe
from driverlab.contracts.csi.calls import CHANGING, MOUNTING, UNMOUNTING, path_of
from driverlab.contracts.csi.observe import PathState
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.proxies import Proxies
from driverlab.scenario.faults.agents import Agent
from driverlab.waiting import slowdown

RULE = "monitor"
ON_NODE = (*MOUNTING, *UNMOUNTING)
# If the harness dies, a paused reply goes on by itself after this long.
PAUSE_SECONDS = 10
POLL_SECONDS, RETRY_SECONDS = 5, 0.2
UNREACHABLE = (CannotObserve, KubeError, EnvironmentFailure)


@dataclass(frozen=True)
class Answered:
    call: Call
    number: int
    """Which of the call's answers it is."""
    path: PathState | None = None
    blind: str | None = None


class Monitor:
    """A thread for each proxy. What they see waits in `pending` for the scenario's own thread."""

    def __init__(self, proxies: Proxies, calm_since: Callable[[], float]) -> None:
        self.proxies, self._calm_since = proxies, calm_since
        self.pending: deque[Answered] = deque()
        self._seen: set[tuple[str, int]] = set()
        self._followed: set[str] = set()
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._mistake: Exception | None = None

    def start(self) -> None:
        for agent in self.proxies.agents():
            agent.insist("add_rule", **self._rule())
        threading.Thread(target=self._discover, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        for agent in self.proxies.agents():
            with suppress(*UNREACHABLE):
                agent.call("drop_rule", name=RULE)

    def raise_own_mistake(self) -> None:
        if self._mistake:
            raise EnvironmentFailure(f"driverlab could not follow the calls: {self._mistake!r}") from self._mistake

    def catch_up(self) -> None:
        """Take in all that has been answered by now."""
        for agent in self.proxies.agents():
            with suppress(*UNREACHABLE):
                self.proxies.fetch(agent)
                self._take_new(agent)

    def _rule(self) -> dict[str, object]:
        seconds = PAUSE_SECONDS * slowdown()
        return {"name": RULE, "methods": ON_NODE, "action": "pause-after", "times": None, "seconds": seconds}

    def _discover(self) -> None:
        while True:
            for agent in self.proxies.agents():
                if (uid := agent.pod["metadata"]["uid"]) not in self._followed:
                    self._followed.add(uid)
                    threading.Thread(target=self._follow, args=[agent], daemon=True).start()
            if self._stopped.wait(RETRY_SECONDS):
                return

    def _follow(self, agent: Agent) -> None:
        uid, armed = agent.pod["metadata"]["uid"], None
        while not self._stopped.is_set() and any(a.pod["metadata"]["uid"] == uid for a in self.proxies.agents()):
            try:
                instance = self.proxies.fetch(agent, wait=POLL_SECONDS if armed else 0)
                if self._stopped.is_set():
                    break
                if instance != armed:
                    agent.call("add_rule", **self._rule())
                    armed = instance
                self._take_new(agent)
            except UNREACHABLE:
                armed = None
                self._stopped.wait(RETRY_SECONDS)
            except Exception as error:
                self._mistake = error
                return
        self._followed.discard(uid)

    def _take_new(self, agent: Agent) -> None:
        with self._lock:
            fresh = [
                (call, number)
                for call in self.proxies.recorded()
                if call["method"] in CHANGING and self.proxies.is_through(call, agent)
                for number in range(len(call.get("answers", [])))
                if (call["id"], number) not in self._seen
            ]
            fresh.sort(key=lambda pair: pair[0]["answers"][pair[1]].get("ended", 0))
            latest = [call for call, n in fresh if call["method"] in ON_NODE and n == len(call["answers"]) - 1]
            paths, blind = self._look(agent, latest) if latest else ({}, None)
            for call, number in fresh:
                self._seen.add((call["id"], number))
                if call in latest and number == len(call["answers"]) - 1:
                    self.pending.append(Answered(call, number, paths.get(call["id"]), blind))
                else:
                    self.pending.append(Answered(call, number))

    def _look(self, agent: Agent, calls: list[Call]) -> tuple[dict[str, PathState], str | None]:
        """Return the paths that are safe to judge, or why the node could not be seen."""
        node, taken, blind = agent.pod["spec"]["nodeName"], [], None
        try:
            taken = observe.states_of(self.proxies.place.cluster.node(node), [path_of(call) for call in calls])
        except UNREACHABLE as error:
            # A node that a fault has taken down cannot be looked at, and that hides nothing of the driver's.
            if self._calm_since() < calls[0]["began"]:
                blind = f"{node} could not be looked at after {calls[0]['method']}: {error}"
        held = ["paused" in call and agent.call("proceed", call_id=call["id"], paused=call["paused"]) for call in calls]
        if not all(held):
            self.proxies.fetch(agent)
        found = {
            call["id"]: PathState(kind=path["kind"], mounts=path["mounts"], held=bool(was_held))
            for call, path, was_held in zip(calls, taken, held, strict=False)
            if was_held or self._is_last_word(call)
        }
        return found, blind

    def _is_last_word(self, call: Call) -> bool:
        same_path = [other for other in self.proxies.recorded() if path_of(other) == path_of(call)]
        last = same_path[-1]
        settled = last["id"] == call["id"] and "ended" in last and len(last["answers"]) == len(call["answers"])
        return settled and self._calm_since() < call["began"]
