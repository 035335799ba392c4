"""Judging each call as it returns, while its reply is held."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace

from driverlab.contracts.csi import looks
from driverlab.contracts.csi.model import MOUNTING, UNMOUNTING, Breach, Look, VolumeModel, path_of
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.proxies import Proxies
from driverlab.scenario.faults.agents import Agent

RULE = "monitor"
ON_NODE = (*MOUNTING, *UNMOUNTING)
# If the harness dies, a paused reply goes on by itself after this long.
PAUSE_SECONDS = 10
POLL_SECONDS, RETRY_SECONDS = 5, 0.2
UNREACHABLE = (CannotObserve, KubeError, EnvironmentFailure)


class Monitor:
    """A thread for each proxy. What they find waits in `breaches` for the scenario's own thread."""

    def __init__(self, proxies: Proxies, model: VolumeModel) -> None:
        self.proxies, self.model = proxies, model
        self.breaches: deque[Breach] = deque()
        self._judged: set[tuple[str, int]] = set()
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
            raise EnvironmentFailure(f"driverlab could not judge the calls: {self._mistake!r}") from self._mistake

    def catch_up(self) -> None:
        """Judge all that has been answered by now."""
        for agent in self.proxies.agents():
            with suppress(*UNREACHABLE):
                self.proxies.fetch(agent)
                self._judge_new(agent)

    def _rule(self) -> dict[str, object]:
        return {"name": RULE, "methods": ON_NODE, "action": "pause-after", "times": None, "seconds": PAUSE_SECONDS}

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
                life = self.proxies.fetch(agent, wait=POLL_SECONDS if armed else 0)
                if self._stopped.is_set():
                    break
                if life != armed:
                    agent.call("add_rule", **self._rule())
                    armed = life
                self._judge_new(agent)
            except UNREACHABLE:
                armed = None
                self._stopped.wait(RETRY_SECONDS)
            except Exception as error:
                self._mistake = error
                return
        self._followed.discard(uid)

    def _judge_new(self, agent: Agent) -> None:
        node = agent.pod["spec"]["nodeName"]
        with self._lock:
            fresh = [
                (call, number)
                for call in self.proxies.recorded()
                for number in range(len(call.get("answers", [])))
                if (call["id"], number) not in self._judged and self.proxies.is_through(call, agent)
            ]
            fresh.sort(key=lambda pair: pair[0]["answers"][pair[1]].get("ended", 0))
            latest = [call for call, n in fresh if call["method"] in ON_NODE and n == len(call["answers"]) - 1]
            seen = self._look(agent, node, latest) if latest else {}
            for call, number in fresh:
                self._judged.add((call["id"], number))
                look = seen.get(call["id"]) if number == len(call["answers"]) - 1 else None
                self.breaches += self.model.judge(call, call["answers"][number], look)

    def _look(self, agent: Agent, node: str, calls: list[Call]) -> dict[str, Look]:
        """Only what is safe to judge: the reply was held meanwhile, or no other call for the path has come."""
        found = {}
        taken = looks.look_at(self.proxies.place.cluster.node(node), [path_of(call) for call in calls])
        held = ["paused" in call and agent.call("proceed", call_id=call["id"], paused=call["paused"]) for call in calls]
        if not all(held):
            self.proxies.fetch(agent)
        for call, look, was_held in zip(calls, taken, held, strict=True):
            if was_held:
                found[call["id"]] = look
            elif self._is_last_word(call):
                found[call["id"]] = replace(look, held=False)
        return found

    def _is_last_word(self, call: Call) -> bool:
        same_path = [other for other in self.proxies.recorded() if path_of(other) == path_of(call)]
        last = same_path[-1]
        settled = last["id"] == call["id"] and "ended" in last and len(last["answers"]) == len(call["answers"])
        return settled and not self.model.was_disturbed(call["began"])
