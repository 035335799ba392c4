"""Changing the cluster while a webhook's watches are broken."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from driverlab.components import removing
from driverlab.contracts import differences
from driverlab.contracts.admission import registration, rules, samples, servers
from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.subject import Subject, never_running, telling
from driverlab.contracts.patience import comes_true, pause
from driverlab.kube import KubeError, Object, name_of, statuses
from driverlab.scenario import Handle

# What webhooks commonly keep a cache of.
WATCHED = ("ServiceAccount", "ConfigMap", "Secret", "Service", "PersistentVolumeClaim", "Pod", "Namespace")
# A client lists again within a few seconds of finding its watch broken.
RELIST_SECONDS, CATCHING_UP = 8, 3
Answers = list[Object]


class Gaps:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.lab = subject, subject.lab
        self.objects = [subject.unreviewed(sample.object).object for sample in subject.samples]
        self.off = registration.switched_off(self.lab, subject.hooks_now())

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
        asked = [
            server.review(obj) if obj else Answer(Outcome.INVALID)
            for obj in self.objects[: len(self.subject.declared.samples)]
            for hook in self.subject.hooks_for(obj)
            for server in servers.behind(self.lab, hook)
        ]
        return [{"outcome": answer.outcome.value, **answer.object} for answer in asked]

    def with_and_without_setup(self) -> tuple[Answers, Answers] | None:
        """How it answers while its watches work. None if the set-up makes no steady difference."""
        if not self.subject.setup:
            return None
        present = self.answers()
        self.remove(self.subject.setup)
        pause(self.lab, CATCHING_UP)
        absent = self.answers()
        self.restore_setup()
        steady = absent != present and comes_true(self.lab, lambda: self.answers() == present, CATCHING_UP)
        return (present, absent) if steady else None

    def crashes_after(self, change: Callable[[], object]) -> bool:
        """Make a change that no watch of the webhook's will bring, and say whether a container ends over it.

        A restarted API server has no history, so the webhook must list again.
        """
        before = self.subject.restarts()
        with ExitStack() as frozen:
            for pod in self.subject.pods():
                for container in pod.manifest["spec"]["containers"]:
                    frozen.enter_context(pod.freeze(container["name"]))
            self.lab.restart_api_server()
            change()
        return comes_true(self.lab, lambda: self.subject.restarts() > before, RELIST_SECONDS, every=0.5)

    def survives(self, change: Callable[[], object]) -> None:
        if not self.crashes_after(change):
            return
        seen, log = self._last_crash()
        self.subject.component.wait_until_ready()
        # A lost lease or a liveness probe ends a container too, whatever has changed.
        if self.crashes_after(lambda: None):
            self.lab.note("Not checked: a crash over a gap, since the webhook restarts after any pause this long.")
            self.subject.component.wait_until_ready()
        else:
            cause = "The webhook crashes over an object that changed or went while its watch was broken."
            self.subject.report(rules.WATCH_GAP, cause, seen, log=log, fatal=True)

    def catches_up(self, expected: Answers, what: str) -> None:
        if not comes_true(self.lab, lambda: self.answers() == expected, self.subject.deadline, every=1):
            seen = differences.told(differences.between(expected, self.answers()))
            cause = f"The webhook does not notice an object that {what} while its watch was broken."
            self.subject.report(rules.WATCH_GAP, cause, seen, so="it answers from a stale cache", fatal=True)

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
