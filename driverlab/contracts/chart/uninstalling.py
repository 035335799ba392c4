"""An uninstall that is kept open, so that something else can happen in the middle of it."""

from collections.abc import Callable, Sequence

import pytest

from driverlab.components import charts
from driverlab.contracts import differences
from driverlab.contracts.chart import rules, writes
from driverlab.contracts.chart.hosts import Host
from driverlab.contracts.chart.subject import Subject
from driverlab.contracts.chart.writes import Writes
from driverlab.contracts.patience import comes_true
from driverlab.kube import name_of, statuses

# For how long Helm, or an uninstaller, gets the chance to go on too early.
TEMPTED_SECONDS = 4


def require_uninstaller(subject: Subject) -> None:
    subject.require_installer()
    if not subject.release.has_delete_hooks:
        pytest.skip("not offered: the component has no Helm hook that runs at an uninstall")


def require_something_to_remove(subject: Subject) -> None:
    if not all(map(subject.left_on, subject.hosts)):
        pytest.skip("all that the installer writes may stay")


def held_uninstaller(subject: Subject, host: Host) -> Writes:
    installers = [pod["metadata"]["uid"] for pod in subject.release.pods(subject.release.installers)]
    return Writes(subject.lab, host, "the uninstaller is held", hold_at=writes.ANY, sparing_pods=installers)


class Uninstall:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.lab = subject, subject.lab
        self.helm = subject.release.helm("uninstall")

    def status(self) -> int | None:
        return self.helm.status().now()

    def goes_on_until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Or until Helm has ended."""
        longest = self.subject.release.deployment.seconds if seconds is None else seconds
        comes_true(self.lab, lambda: self.status() is not None or condition(), longest)

    def is_tempted(self) -> None:
        """Give Helm the time to end, from when each hook that can start has started."""
        hooks = [obj for obj in self.subject.release.objects if charts.is_hook(obj)]
        ready = {name_of(node) for node in self.lab.api.select("v1/Node") if not node["spec"].get("taints")}

        def have_started() -> bool:
            pods = [pod for pod in self.subject.release.pods(hooks) if pod["spec"].get("nodeName") in ready]
            return all(any("waiting" not in status["state"] for status in statuses(pod)) for pod in pods)

        self.goes_on_until(have_started, self.subject.deadline)
        self.goes_on_until(lambda: False, TEMPTED_SECONDS)

    def has_not_passed_over(self, host: Host, why: str) -> None:
        if self.status() == 0 and (left := self.subject.left_on(host)):
            cause = f"Helm reports that the uninstall has succeeded, while {why}."
            seen = differences.listed([f"{host.name}: {path} is still there" for path in left])
            self.subject.report(
                rules.WAITS, cause, seen, so="that node keeps the files, and nobody is told", fatal=True
            )

    def has_not_left_behind(self, host: Host, why: str) -> None:
        """For a Helm that ends after the fault does. What every host keeps is no matter of waiting."""
        if not all(map(self.subject.left_on, self.subject.hosts)):
            self.has_not_passed_over(host, why)

    def ends_cleanly(self, delayed: Host | None = None, why: str = "") -> None:
        """`delayed` is the host that Helm had to wait for."""
        with self.subject.operation("The uninstall"):
            self.helm.wait()
            if delayed:
                self.has_not_left_behind(delayed, why)
            self.subject.release.remove_the_rest()
        self.subject.hosts_are_clean()


def got_no_installer(subject: Subject, newcomer: Host) -> None:
    pods = subject.release.pods(subject.release.installers)
    if late := [name_of(pod) for pod in pods if pod["spec"].get("nodeName") == newcomer.name]:
        cause = "A node that joins during the uninstall is given an installer, as its DaemonSet is still there."
        so = "the installer and the uninstaller race on that node; run the uninstaller as a post-delete hook"
        subject.report(rules.INSTALLER_FIRST, cause, ", ".join(late), so=so)


def nobody_wrote_beside(subject: Subject, seen: Sequence[writes.Write]) -> None:
    """A lock or a marker among what may stay is how the two keep apart, so that does not count."""
    lines = [
        f"{write['container']}: {write['verb']} {path}"
        for write in seen
        for path in filter(None, (write["source"], write["path"]))
        if write["beside_held"] and not subject.may_stay(path)
    ]
    if lines:
        cause = "The uninstaller changes a host while the installer is still writing there."
        so = "what the installer writes afterwards stays; Helm does not wait for it, so take a lock on the host"
        subject.report(rules.NO_OVERLAP, cause, differences.listed(list(dict.fromkeys(lines))), so=so)
