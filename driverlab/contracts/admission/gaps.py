"""Changing the cluster while a webhook's watches are broken."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from driverlab.components import removing
from driverlab.contracts import differences
from driverlab.contracts.admission import registration, rules, samples, servers
from driverlab.contracts.admission.mutations import is_as_declared
from driverlab.contracts.admission.subject import Subject, never_running, telling
from driverlab.contracts.patience import comes_true
from driverlab.kube import KubeError, Object, name_of, statuses
from driverlab.scenario import Handle

# What webhooks commonly keep a cache of.
WATCHED = ("ServiceAccount", "ConfigMap", "Secret", "Service", "PersistentVolumeClaim", "Pod", "Namespace")
# A client mostly lists again within seconds. After several failures, client-go waits for up to a minute, twice.
RELIST_SECONDS, BACK_OFF_SECONDS = 8, 120
CATCHING_UP, REPORTED_SECONDS = 8, 3
Answers = list[list[Object]]
"""For each sample and webhook, each replica's."""


class Gaps:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.lab = subject, subject.lab
        self.objects = [subject.unreviewed(sample.object).object for sample in subject.samples]
        declared = [sample for sample in subject.samples if sample.expect or sample.denied]
        self._is_current = comes_true(
            self.lab,
            lambda: all(is_as_declared(each, subject.send(each.object)) for each in declared),
            subject.deadline,
        )
        registration.switched_off(self.lab, subject.hooks_now())

    def bystanders(self, name: str) -> list[Handle]:
        return [self.lab.apply(never_running(samples.plain(kind, self.lab.unique(name)))) for kind in WATCHED]

    def remove(self, handles: list[Handle]) -> None:
        objects = [found for handle in handles if (found := self.lab.api.current(handle.manifest))]
        self.lab.delete(*handles, grace=0)
        removing.wait_until_gone(self.lab.api, objects)

    def restore_setup(self) -> None:
        for handle in self.subject.setup:
            self.lab.apply(handle.manifest)

    def answers(self) -> Answers:
        """Each replica's, asked directly: the API server refuses some objects itself when the set-up is gone."""
        return [
            [{"outcome": answer.outcome.value, **answer.object} for answer in (each.review(obj) for each in found)]
            for obj in filter(None, self.objects[: len(self.subject.declared.samples)])
            for hook in self.subject.hooks_for(obj)
            if (found := servers.behind(self.lab, hook))
        ]

    def with_and_without_setup(self) -> tuple[Answers, Answers] | None:
        """How it answers while its watches work. None if the set-up makes no steady difference."""
        if not (self.subject.setup and self._is_current):
            return None
        present = self._agreed(None, self.subject.deadline)
        self.remove(self.subject.setup)
        absent = present and self._agreed(present, CATCHING_UP)
        self.restore_setup()
        steady = absent and comes_true(self.lab, lambda: self.answers() == present, CATCHING_UP)
        return (present, absent) if present and absent and steady else None

    def survives(self, change: Callable[[], object], expected: Answers | None, what: str) -> None:
        """Make a change that no watch of the webhook's will bring. It must not crash, and then answer as expected."""
        if self._crashes_after(change, expected):
            self._explain_crash()
        if expected and not comes_true(self.lab, lambda: self.answers() == expected, CATCHING_UP, every=1):
            seen = differences.told(differences.between(expected, self.answers()))
            cause = f"The webhook does not notice an object that {what} while its watch was broken."
            self.subject.report(rules.WATCH_GAP, cause, seen, so="it answers from a stale cache", fatal=True)

    def _agreed(self, unlike: Answers | None, seconds: float) -> Answers | None:
        """What all replicas answer alike. One may still be behind after an earlier outage."""
        found: Answers = []

        def is_agreed() -> bool:
            found[:] = self.answers()
            return found != unlike and all(answer == each[0] for each in found for answer in each)

        return found if comes_true(self.lab, is_agreed, seconds, every=1) else None

    def _crashes_after(self, change: Callable[[], object], expected: Answers | None) -> bool:
        """A restarted API server has no history, so the webhook must list again."""
        before = self.subject.restarts()

        def has_crashed() -> bool:
            return self.subject.restarts() > before

        with ExitStack() as frozen:
            for pod in self.subject.pods():
                for container in pod.manifest["spec"]["containers"]:
                    frozen.enter_context(pod.freeze(container["name"]))
            self.lab.restart_api_server()
            change()
        if expected:
            longest = self.subject.component.deadline("relist", BACK_OFF_SECONDS)
            comes_true(self.lab, lambda: has_crashed() or self.answers() == expected, longest, every=2)
        return comes_true(self.lab, has_crashed, REPORTED_SECONDS if expected else RELIST_SECONDS, every=0.5)

    def _explain_crash(self) -> None:
        seen, log = self._last_crash()
        self.subject.component.wait_until_ready()
        # A lost lease or a liveness probe ends a container too, whatever has changed.
        if not self._crashes_after(lambda: None, None):
            cause = "The webhook crashes over an object that changed or went while its watch was broken."
            self.subject.report(rules.WATCH_GAP, cause, seen, log=log, fatal=True)
        self.lab.note("Not checked: a crash over a gap, since the webhook restarts after any pause this long.")
        self.subject.component.wait_until_ready()

    def _last_crash(self) -> tuple[str, list[str]]:
        for pod in self.subject.pods():
            for status in statuses(pod.manifest):
                if ended := status["lastState"].get("terminated"):
                    lines: list[str] = []
                    with suppress(KubeError):
                        lines = telling(self.lab.api.logs(pod.manifest, status["name"], previous="true"))
                    seen = f"{status['name']} of {name_of(pod.manifest)} ended with status {ended['exitCode']}"
                    return seen, lines
        return "a container has restarted", []
