import time

import pytest

from driverlab.contracts.chart import crashes, rerunning, rules, varying
from driverlab.contracts.chart.renders import Renderer
from driverlab.contracts.chart.rules.nodes import is_complete
from driverlab.plans.declaring import run_plan

from . import renaming
from .vocabulary import INSTALL, INSTALLING, chart_scenario, require_chart

# Each variation is an install of its own, and the scenario has to end within its time limit.
VARYING_SECONDS = 300
LONG_NAME = ".".join(["a-node-with-a-name-as-long-as-those-that-some-clouds-give"] * 3)


@chart_scenario(
    "second-run",
    "The installer runs a second time",
    promise="A second run on a node changes nothing.",
    rules=[rules.SECOND_RUN],
)
def test_second_run(contract):
    run_plan(contract, INSTALL, {"do": "replace-installer"})


@chart_scenario(
    "other-values",
    "The installer runs a second time under other values",
    promise="A second run on a node changes nothing, whichever options are set.",
    rules=[rules.SECOND_RUN],
)
def test_other_values(lab, target):
    renderer = Renderer(lab, target.component.deployment, require_chart(target))
    target.require_installer()
    if not (variations := list(varying.variations(target, renderer))):
        pytest.skip("not offered: no other value to try reaches the installer. List some under installer.values")

    end = time.monotonic() + VARYING_SECONDS
    while variations and time.monotonic() < end:
        text, change = variations.pop(0)
        with lab.step(f"Install with {text}, and run the installer again"):
            target.done[:] = [f"it was installed with {text}"]
            if files := varying.install_with(target, change):
                rerunning.run_again(target, files)
            else:
                target.not_checked(f"a second run with {text}, as the first does not work", rules.SECOND_RUN)
    if variations:
        left = ", ".join(text for text, _ in variations)
        target.not_checked(f"a second run with {left}, for lack of time. installer.values come first", rules.SECOND_RUN)


@chart_scenario(
    "crashes",
    "The installer is killed at each of its writes",
    promise="Wherever an installer is killed, its next run leaves the node whole.",
    nodes=2,
    rules=[rules.ENDS_WHOLE],
)
def test_crashes(lab, target):
    target.require_installer()

    with lab.step("Record the writes of a clean install"):
        traces = {host.name: target.trace(host, "writes are recorded") for host in target.hosts}
        whole = target.install_files()
        for trace in traces.values():
            trace.undo()
        points = {name: crashes.points(trace.changes()) for name, trace in traces.items()}

    with lab.step("On fresh hosts, kill it just after each"):
        if not (kills := crashes.kill_at_each(target, points)):
            pytest.skip("none of the installer's writes could be caught")
        lab.note(f"It was killed at {kills} of {max(map(len, points.values()))} kinds of write.")
        target.did("the installer was killed at its writes, and started again each time")
        target.settle("A run after the installer was killed", rules.ENDS_WHOLE)
        target.compare("kill", whole)


@chart_scenario(
    "power-cut",
    "One node loses power in the middle of the install, and one just after it",
    promise="A node that boots is served, and what was not synced is written again.",
    needs=(*INSTALLING, "node-faults"),
    nodes=2,
    rules=[rules.ENDS_WHOLE],
)
def test_power_cut(contract):
    run_plan(contract, INSTALL, {"do": "power-cut"})


@chart_scenario(
    "node-joins",
    "A node joins after the install",
    promise="A new node gets what the others have.",
    needs=(*INSTALLING, "node-join"),
    nodes=2,
    rules=[rules.SERVES_NODES],
)
def test_node_joins(contract):
    run_plan(contract, INSTALL, {"do": "join-node"})


@chart_scenario(
    "long-node-name",
    "A node has a long name",
    promise="A node's name may have more than 63 characters.",
    needs=(*INSTALLING, "exclusive"),
    rules=[rules.SERVES_NODES],
)
def test_long_node_name(target):
    target.require_installer()
    if not any(renaming.name_variables(obj["spec"]["template"]["spec"]) for obj in target.release.installers):
        pytest.skip("not offered: the installer is not told its node's name")
    target.install_files()
    count = len(target.hosts[0].changes())
    target.stop_installers()

    run = renaming.run_under_name(target, LONG_NAME, count)
    control = None if is_complete(run) else renaming.run_under_name(target, "short-name", count)
    target.record("renamed", run, length=len(LONG_NAME), short_name=control)
    if control and not is_complete(control):
        pytest.skip("the installer does not work for a Node object that has no kubelet, whatever its name")
