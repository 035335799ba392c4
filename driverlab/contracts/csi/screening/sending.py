"""Sending one call to the driver, traced or under a fault."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from driverlab.contracts.csi import logs
from driverlab.contracts.csi.calls import gist
from driverlab.contracts.csi.injection import LASTING, OUTAGE_SECONDS, backend_for, container_of, restarts_of, trap_for
from driverlab.contracts.csi.screening.requests import Requests
from driverlab.contracts.csi.target import CsiTarget
from driverlab.errors import EnvironmentFailure
from driverlab.plans.plan import Injection
from driverlab.scenario import Call, CannotObserve
from driverlab.scenario.cluster.back_off import wait_for_restart
from driverlab.scenario.csi.calls import Answer
from driverlab.scenario.faults import signals
from driverlab.scenario.faults.agents import node_agent
from driverlab.scenario.faults.tracing import Change, Trap
from driverlab.waiting import scaled

# A driver that serves one call at a time makes a rival wait, so it is given no longer.
RIVAL_SECONDS = 0.3
CRASHES = 2


class Suspicion(Exception):
    """Its argument says what looks wrong, and names no id."""


class Sender:
    def __init__(self, target: CsiTarget) -> None:
        self.target, self.seconds = target, target.deadline
        self._first_processes: dict[tuple[str, int], int] = {}

    def send(self, volume: Requests, method: str) -> Answer:
        basis = volume.basis(method)
        order = {"call_id": basis["id"], "method": method, "changes": volume.changes(method)}
        answer: Answer = self.target.driver.proxies.agent_of(basis).call(
            "resend", timeout=scaled(self.seconds), **order
        )
        return answer

    def send_traced(self, volume: Requests, method: str) -> tuple[Answer, list[Change]]:
        with self._tracing(volume.basis(method), [], self.target.driver.csi.backend.addresses) as changes:
            answer = self.send(volume, method)
        return answer, changes()

    def send_under(self, injection: Injection, volume: Requests, rival: Callable[[], Answer]) -> tuple[Answer, bool]:
        """Also return whether the fault took effect. `rival` is sent while a call is being held."""
        trap, call = trap_for(injection), injection.call
        if injection.fault == "kill":
            trap["action"] = "restart"
        with (
            ThreadPoolExecutor(2) as pool,
            self._tracing(volume.basis(call), [trap], backend_for(self.target, injection)) as changes,
        ):
            first: Future[Answer] = pool.submit(self.send, volume, call)
            while wait([first], 0.02).not_done:
                if injection.fault in LASTING and _has_fired(changes()):
                    if injection.fault == "refuse":
                        wait([first], scaled(OUTAGE_SECONDS))
                    else:
                        wait([pool.submit(rival)], scaled(RIVAL_SECONDS))
                    break
        return first.result(), _has_fired(changes())

    def restart(self, basis: Call) -> None:
        """Give the driver a new container, whether it runs or keeps crashing."""
        pod, container = container_of(self.target, basis)
        with suppress(CannotObserve):
            pod.kill(container)

        def is_back() -> bool:
            # The pod's status lags, and the tracer finds the container by it.
            with suppress(CannotObserve):
                signals.first_process(*pod.locate(container)[1:])
                return self.target.driver.proxies.reach_driver(basis)
            return False

        wait_for_restart(pod, is_back, self.target.deadline)
        self._first_processes.clear()

    def wait_until_back(self, basis: Call) -> None:
        """A program that cannot start again where it was ends its container, which the kubelet then restarts."""
        pod, container = container_of(self.target, basis)
        restarts = restarts_of(pod, container)

        def answers() -> bool:
            if restarts_of(pod, container) >= restarts + CRASHES:
                raise Suspicion(
                    f"the driver does not start again: {gist(''.join(logs.last_words(pod, container)[-1:]))}"
                )
            return self.target.driver.proxies.reach_driver(basis)

        try:
            wait_for_restart(pod, answers, self.target.deadline)
        except EnvironmentFailure:
            raise Suspicion("the driver starts again, but never answers") from None

    @contextmanager
    def _tracing(
        self, basis: Call, traps: list[Trap], backend: list[str] | None
    ) -> Iterator[Callable[[], list[Change]]]:
        """Unlike a Trace, this leaves no entry in the history, and does not look the container up each time."""
        pod, container = container_of(self.target, basis)
        key = pod.name, restarts_of(pod, container)
        if key not in self._first_processes:
            self._first_processes[key] = signals.first_process(*pod.locate(container)[1:])
        agent, pid, ended = node_agent(self.target.lab, basis["node"]), self._first_processes[key], list[list[Change]]()
        if not agent.call("arm", pid=pid, traps=traps, backend=backend):
            del self._first_processes[key]
            raise CannotObserve(f"{container} cannot be traced")
        try:
            yield lambda: ended[0] if ended else agent.call("events", pid=pid)
        finally:
            ended.append(agent.call("disarm", pid=pid))


def _has_fired(changes: list[Change]) -> bool:
    return any(change.get("fired") for change in changes)
