import pytest

from driverlab.contracts.chart import crashes, joining, rules, uninstalling
from driverlab.contracts.chart.uninstalling import TEMPTED_SECONDS, Uninstall
from driverlab.contracts.patience import comes_true, pause
from driverlab.scenario import equals

from .vocabulary import INSTALLING, chart_scenario


@pytest.fixture
def host(chart):
    """The first one. All have been installed on."""
    uninstalling.require_uninstaller(chart)
    chart.installed_files()
    uninstalling.require_something_to_remove(chart)
    return chart.hosts[0]


@chart_scenario(
    "uninstall-race",
    "A node joins while one host's uninstaller is held",
    promise="Helm waits for each host, and a node that joins during the uninstall is not installed on.",
    needs=(*INSTALLING, "node-join"),
    nodes=2,
)
def test_uninstall_race(lab, chart, host):
    paths = {path for path in joining.installed_everywhere(chart) if not chart.may_stay(path)}

    with lab.step("Uninstall, and hold one host's uninstaller at its first write"):
        chart.after = "one host's uninstaller was held at its first write"
        hold = uninstalling.held_uninstaller(chart, host)
        uninstall = Uninstall(chart)
        uninstall.goes_on_until(hold.struck)
        uninstall.is_tempted()
        uninstall.has_not_passed_over(host, "a host's uninstaller has not finished")

    with lab.step("A node joins"):
        chart.after += ", and a node joined"
        newcomer = joining.join(chart)
        pause(lab, 2)
        uninstall.has_not_passed_over(host, "a host's uninstaller has not finished")
        uninstalling.got_no_installer(chart, newcomer)

    with lab.step("Let the uninstaller go on: every host ends clean"):
        hold.undo()
        uninstall.ends_cleanly(host, "the host whose uninstaller was held is not clean")
        if left := sorted(paths & newcomer.files().keys()):
            chart.report(rules.HOST_CLEAN, "A node that joined during the uninstall keeps files.", "\n".join(left))


@chart_scenario(
    "uninstall-overlap",
    "The uninstall begins while an installer is in the middle of its writes",
    promise="Installing and uninstalling never overlap on a host.",
)
def test_uninstall_overlap(lab, chart):
    uninstalling.require_uninstaller(chart)

    with lab.step("Install, and hold one host's installer after its first file"):
        hold = crashes.held_in_the_middle(chart, chart.hosts[0])
        with chart.operation("The install"):
            chart.release.install()
        if not comes_true(lab, hold.struck, chart.deadline * 2):
            pytest.skip("the installer wrote nothing that an uninstall must remove")
        (held,) = hold.struck()

    with lab.step("Uninstall: nothing else changes that host meanwhile"):
        chart.after = f"the installer was held just after its {held['point']}, and the uninstall began"
        uninstall = Uninstall(chart)
        uninstall.goes_on_until(lambda: any(write["pod"] != held["pod"] for write in hold.seen()), chart.deadline)
        uninstall.goes_on_until(lambda: False, TEMPTED_SECONDS)
        uninstalling.nobody_wrote_beside(chart, hold.seen())

    with lab.step("Let the installer go on: every host ends clean"):
        hold.undo()
        uninstall.ends_cleanly()


@chart_scenario(
    "uninstall-unreachable",
    "A node is unreachable during the uninstall",
    promise="Helm never reports success over a host that is not clean.",
    needs=(*INSTALLING, "node-faults"),
    nodes=2,
)
def test_uninstall_unreachable(lab, chart, host):
    lost = chart.hosts[1]
    chart.after = "a node's kubelet was stopped, and the uninstall began"

    with lab.step("Uninstall while one node is NotReady"), lab.node(lost.name).stop_kubelet():
        lab.eventually(lab.node(lost.name).ready(), equals(False), within=90)
        uninstall = Uninstall(chart)
        uninstall.goes_on_until(lambda: not chart.left_on(host), chart.deadline)
        uninstall.is_tempted()
        uninstall.has_not_passed_over(lost, "a node is unreachable")

    with lab.step("The node is back: Helm fails, or every host ends clean"):
        if uninstall.helm.wait(check=False).status == 0:
            uninstall.ends_cleanly(lost, "the node that was unreachable is not clean")
