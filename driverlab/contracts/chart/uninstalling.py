"""An uninstall that is kept open, so that something else can happen in the middle of it."""

from collections.abc import Callable

from driverlab.contracts.chart import crashes, joining, rules
from driverlab.contracts.chart.hosts import Host
from driverlab.contracts.chart.target import ChartTarget
from driverlab.scenario.faults.tracing import Trace

# For how long Helm, or an uninstaller, gets the chance to go on too early.
CHANCE_SECONDS = 4


class Uninstall:
    def __init__(self, target: ChartTarget) -> None:
        self.target, self.helm = target, target.release.helm("uninstall")

    def run_until(self, condition: Callable[[], object] = lambda: False, seconds: float = CHANCE_SECONDS) -> None:
        """Return when the condition holds, Helm has ended or the time is up."""
        self.target.wait_until(lambda: self.helm.status().now() is not None or condition(), seconds)

    def let_helm_end(self) -> None:
        """Give Helm the time to end, from when each hook that can start has started."""
        self.run_until(self.target.release.hooks_have_started, self.target.deadline)
        self.run_until()

    def observe(self, delayed: Host, why: str, *, fault_is_over: bool = False) -> None:
        """Record Helm's status and then the files. `delayed` is the host that Helm has to wait for."""
        context = {"helm_status": self.helm.status().now(), "delayed": delayed.name, "why": why}
        self.target.record("uninstalling", self.target.listings(), fault_is_over=fault_is_over, **context)

    def finish(self, delayed: Host | None = None, why: str = "") -> None:
        with self.target.attempting("The uninstall"):
            self.helm.wait()
            if delayed:
                self.observe(delayed, why, fault_is_over=True)
            self.target.release.remove_the_rest()
        self.target.record("uninstalled", self.target.listings())


def beside_a_joining_node(target: ChartTarget, hold: Trace) -> None:
    """Uninstall. While the first host's uninstaller is held, Helm gets the time to end, and a node joins."""
    lab, host, paths = target.lab, target.hosts[0], joining.installed_everywhere(target)
    with lab.step("Uninstall, and hold one host's uninstaller"):
        uninstall = Uninstall(target)
        uninstall.run_until(lambda: hold.sprung, target.release.deployment.seconds)
        uninstall.let_helm_end()
        uninstall.observe(host, "a host's uninstaller has not finished")
        if not hold.sprung:
            target.not_checked("a held uninstaller, as it made no such write", rules.WAITS, rules.INSTALLER_FIRST)

    with lab.step("A node joins"):
        newcomer = joining.join(target)
        late = joining.installers_sent_to(target, newcomer)
        uninstall.observe(host, "a host's uninstaller has not finished")
        target.record("late-installers", late, took_effect=hold.sprung)

    with lab.step("Let the uninstaller go on: every host ends clean"):
        hold.undo()
        uninstall.finish(host, "the host whose uninstaller was held is not clean")
        target.record("joined-uninstall", newcomer.files(), installed=paths)


def beside_a_held_installer(target: ChartTarget, hold: Trace) -> None:
    (held,) = (write for write in hold.changes() if write["fired"])
    with target.lab.step("Uninstall: nothing else changes that host meanwhile"):
        target.did(f"the installer was held just after {crashes.points([held])[0]}, and the uninstall began")
        uninstall = Uninstall(target)
        uninstall.run_until(lambda: any(write["pod"] != held["pod"] for write in hold.changes()), target.deadline)
        uninstall.run_until()
        target.record("writes", hold.changes())

    with target.lab.step("Let the installer go on: every host ends clean"):
        hold.undo()
        uninstall.finish()
