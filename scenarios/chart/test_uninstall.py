import pytest

from driverlab.contracts.chart import crashes, joining, rules
from driverlab.scenario import equals

from .uninstalling import Uninstall
from .vocabulary import INSTALLING, chart_scenario, install_something_to_remove, require_uninstaller, to_remove


@chart_scenario(
    "uninstall-race",
    "A node joins while one host's uninstaller is held",
    promise="Helm waits for each host, and a node that joins during the uninstall is not installed on.",
    needs=(*INSTALLING, "node-join"),
    nodes=2,
    rules=[rules.WAITS, rules.INSTALLER_FIRST],
)
def test_uninstall_race(lab, target):
    install_something_to_remove(target)
    host, paths = target.hosts[0], joining.installed_everywhere(target)

    with lab.step("Uninstall, and hold one host's uninstaller at its first write"):
        target.did("one host's uninstaller was held at its first write")
        hold = crashes.hold_uninstaller(target, host)
        uninstall = Uninstall(target)
        uninstall.run_until(lambda: hold.sprung, target.release.deployment.seconds)
        uninstall.let_helm_end()
        uninstall.observe(host, "a host's uninstaller has not finished")
        if not hold.sprung:
            target.not_checked("a held uninstaller, as it made no write", rules.WAITS, rules.INSTALLER_FIRST)

    with lab.step("A node joins"):
        newcomer = joining.join(target)
        target.pause(2)
        uninstall.observe(host, "a host's uninstaller has not finished")
        pods = [pod for pod in target.installer_pods() if pod["spec"].get("nodeName") == newcomer.name]
        target.record("late-installers", [pod["metadata"]["name"] for pod in pods], took_effect=hold.sprung)

    with lab.step("Let the uninstaller go on: every host ends clean"):
        hold.undo()
        uninstall.finish(host, "the host whose uninstaller was held is not clean")
        target.record("joined-uninstall", newcomer.files(), installed=paths)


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
        (held,) = (write for write in hold.changes() if write["fired"])

    with lab.step("Uninstall: nothing else changes that host meanwhile"):
        target.did(f"the installer was held just after {crashes.points([held])[0]}, and the uninstall began")
        uninstall = Uninstall(target)
        uninstall.run_until(lambda: any(write["pod"] != held["pod"] for write in hold.changes()), target.deadline)
        uninstall.run_until()
        target.record("writes", hold.changes())

    with lab.step("Let the installer go on: every host ends clean"):
        hold.undo()
        uninstall.finish()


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
