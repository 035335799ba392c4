"""Running an installer a second time on nodes that it has installed on."""

from driverlab.components import health
from driverlab.contracts.chart import activity, crashes, rules
from driverlab.contracts.chart.hosts import Listings
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import statuses

SHORT_GRACE = 5


def run_again(target: ChartTarget, expected: Listings) -> None:
    """Replace the installer's pods, and record whether the new ones crash, and what becomes of the files."""
    had_restarted, loops = has_restarted(target), list[str]()

    def is_looping() -> bool:
        if not (had_restarted or loops):
            loops.extend(activity.crash_loops(target.lab.api, target.installer_pods()))
        return bool(loops)

    target.did("the installer's pods were replaced")
    target.release.end_pods(target.release.installers, SHORT_GRACE)
    target.wait_until(lambda: len(crashes.container_ids(target)) >= len(target.hosts), target.deadline)
    target.wait_until(lambda: is_ready(target) or is_looping(), target.deadline, every=0.5)
    if not loops:
        target.settle("A second run of the installer", rules.SECOND_RUN, unless=is_looping)
    target.record("crash-loops", loops)
    target.compare("replace-installer", expected)


def has_restarted(target: ChartTarget) -> bool:
    return any(status["restartCount"] for pod in target.installer_pods() for status in statuses(pod))


def is_ready(target: ChartTarget) -> bool:
    current = [target.lab.api.current(obj) for obj in target.release.installers]
    return all(obj and health.is_ready(obj) for obj in current)
