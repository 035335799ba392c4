"""An uninstall that is kept open, so that something else can happen in the middle of it."""

from collections.abc import Callable

from driverlab.contracts.chart.hosts import Host
from driverlab.contracts.chart.target import ChartTarget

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
