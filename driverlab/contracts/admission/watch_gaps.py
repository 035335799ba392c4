"""Changing the cluster while a webhook's watches are broken."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from driverlab.components import removing
from driverlab.contracts.admission import registration, rules, samples, servers
from driverlab.contracts.admission.rules.objects import is_as_declared
from driverlab.contracts.admission.target import AdmissionTarget, log_excerpt, never_running
from driverlab.kube import KubeError, Object, name_of, statuses
from driverlab.scenario import Handle

# What webhooks commonly keep a cache of.
WATCHED = ("ServiceAccount", "ConfigMap", "Secret", "Service", "PersistentVolumeClaim", "Pod", "Namespace")
# A client mostly lists again within seconds. After several failures, client-go waits for up to a minute, twice.
RELIST_SECONDS, BACK_OFF_SECONDS = 8, 120
CATCHING_UP, REPORTED_SECONDS = 8, 3
Answers = list[list[Object]]
"""For each sample and webhook, each replica's."""


class WatchGaps:
    def __init__(self, target: AdmissionTarget) -> None:
        self.target, self.lab = target, target.lab
        self.objects = [target.unreviewed(sample.object).object for sample in target.samples]
        declared = [sample for sample in target.samples if sample.expect or sample.denied]
        self._is_current = target.wait_until(
            lambda: all(is_as_declared(vars(each), vars(target.send(each.object))) for each in declared),
            target.deadline,
        )
        registration.switched_off(self.lab, target.hooks_now())

    def bystanders(self, name: str) -> list[Handle]:
        return [self.lab.apply(never_running(samples.plain(kind, self.lab.unique(name)))) for kind in WATCHED]

    def remove(self, handles: list[Handle]) -> None:
        objects = [found for handle in handles if (found := self.lab.api.current(handle.manifest))]
        self.lab.delete(*handles, grace=0)
        removing.wait_until_gone(self.lab.api, objects)

    def restore_setup(self) -> None:
        for handle in self.target.setup:
            self.lab.apply(handle.manifest)

    def answers(self) -> Answers:
        """Return each replica's, asked directly: the API server refuses some objects itself when the set-up is gone."""
        return [
            [{"outcome": answer.outcome.value, **answer.object} for answer in (each.review(obj) for each in found)]
            for obj in filter(None, self.objects[: len(self.target.declared.samples)])
            for hook in self.target.hooks_for(obj)
            if (found := servers.behind(self.lab, hook))
        ]

    def with_and_without_setup(self) -> tuple[Answers, Answers] | None:
        """Return how it answers while its watches work. None if the set-up makes no steady difference."""
        if not (self.target.setup and self._is_current):
            return None
        present = self._agreed(None, self.target.deadline)
        self.remove(self.target.setup)
        absent = present and self._agreed(present, CATCHING_UP)
        self.restore_setup()
        steady = absent and self.target.wait_until(lambda: self.answers() == present, CATCHING_UP)
        return (present, absent) if present and absent and steady else None

    def observe_gap(self, change: Callable[[], object], expected: Answers | None, what: str) -> None:
        """Make a change that no watch of the webhook's will bring, and record its restarts and then its answers."""
        restarts, without_change = self._restarts_after(change, expected), 0
        ending, log = self._last_crash()
        if restarts:
            self.target.component.wait_until_ready()
            without_change = self._restarts_after(lambda: None, None)
        self.target.record("restarts-after-gap", restarts, without_change=without_change, ending=ending, log=log)
        if without_change:
            reason = "a crash over a gap, since the webhook restarts after any pause this long"
            self.target.not_checked(reason, rules.WATCH_GAP)
            self.target.component.wait_until_ready()
        if expected:
            self.target.watch("answers-after-gap", self.answers, CATCHING_UP, while_watching=expected, change=what)

    def _agreed(self, unlike: Answers | None, seconds: float) -> Answers | None:
        """Return what all replicas answer alike. One may still be behind after an earlier outage."""
        found: Answers = []

        def is_agreed() -> bool:
            found[:] = self.answers()
            return found != unlike and all(answer == each[0] for each in found for answer in each)

        return found if self.target.wait_until(is_agreed, seconds, every=1) else None

    def _restarts_after(self, change: Callable[[], object], expected: Answers | None) -> int:
        """A restarted API server has no history, so the webhook must list again."""
        before = self.target.restarts()

        def has_crashed() -> bool:
            return self.target.restarts() > before

        with ExitStack() as frozen:
            self.target.freeze(frozen)
            self.lab.restart_api_server()
            change()
        if expected:
            longest = self.target.component.deadline("relist", BACK_OFF_SECONDS)
            self.target.wait_until(lambda: has_crashed() or self.answers() == expected, longest, every=2)
        self.target.wait_until(has_crashed, REPORTED_SECONDS if expected else RELIST_SECONDS, every=0.5)
        return max(self.target.restarts() - before, 0)

    def _last_crash(self) -> tuple[str, list[str]]:
        for pod in self.target.pods():
            for status in statuses(pod.manifest):
                if ended := status["lastState"].get("terminated"):
                    lines: list[str] = []
                    with suppress(KubeError):
                        lines = log_excerpt(self.lab.api.logs(pod.manifest, status["name"], previous="true"))
                    seen = f"{status['name']} of {name_of(pod.manifest)} ended with status {ended['exitCode']}"
                    return seen, lines
        return "", []
