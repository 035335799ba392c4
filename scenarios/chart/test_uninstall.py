import pytest

from driverlab.contracts.chart import crashes, rules, uninstalling
from driverlab.contracts.chart.uninstalling import Uninstall
from driverlab.scenario import equals

from .vocabulary import INSTALLING, chart_scenario, install_something_to_remove, require_uninstaller, to_remove


@chart_scenario(
    "uninstall-race",
    "A node joins while one host's uninstaller is held",
    promise="Helm waits for each host, and a node that joins during the uninstall is not installed on.",
    needs=(*INSTALLING, "node-join"),
    nodes=2,
    rules=[rules.WAITS, rules.INSTALLER_FIRST],
)
def test_uninstall_race(target):
    install_something_to_remove(target)
    target.did("one host's uninstaller was held at its first write")
    uninstalling.beside_a_joining_node(target, crashes.hold_uninstaller(target, target.hosts[0]))


@chart_scenario(
    "uninstall-overlap",
    "The uninstall begins while an installer is in the middle of its writes",
    promise="Installing and uninstalling never overlap on a host.",
    rules=[rules.NO_OVERLAP],
)
def test_uninstall_overlap(lab, target):
    require_uninstaller(target)

    with lab.step("Install, and hold one host's installer after its first file"):
        hold = crashes.hold_installer(target, target.hosts[0])
        with target.attempting("The install"):
            target.release.install()
        if not target.wait_until(lambda: hold.sprung, target.deadline * 2):
            pytest.skip("the installer wrote nothing that an uninstall must remove")

    uninstalling.beside_a_held_installer(target, hold)


@chart_scenario(
    "uninstall-unreachable",
    "A node is unreachable during the uninstall",
    promise="Helm never reports success over a host that is not clean.",
    needs=(*INSTALLING, "node-faults"),
    nodes=2,
    rules=[rules.WAITS],
)
def test_uninstall_unreachable(lab, target):
    install_something_to_remove(target)
    host, lost = target.hosts[:2]
    target.did("a node's kubelet was stopped, and the uninstall began")

    with lab.step("Uninstall while one node is NotReady"), lab.node(lost.name).stop_kubelet():
        lab.eventually(lab.node(lost.name).ready(), equals(False), within=90)
        uninstall = Uninstall(target)
        uninstall.run_until(lambda: not to_remove(target, host), target.deadline)
        uninstall.let_helm_end()
        uninstall.observe(lost, "a node is unreachable")

    with lab.step("The node is back: Helm fails, or every host ends clean"):
        if uninstall.helm.wait(check=False).status == 0:
            uninstall.finish(lost, "the node that was unreachable is not clean")
