import pytest

from driverlab.contracts.chart import crashes, joining, rules, writes
from driverlab.contracts.chart.writes import Writes
from driverlab.contracts.patience import comes_true

from .vocabulary import INSTALLING, chart_scenario

SHORT_GRACE = 5


@chart_scenario("second-run", "The installer runs a second time", promise="A second run on a node changes nothing.")
def test_second_run(lab, chart):
    first = chart.installed_files()

    with lab.step("Replace its pods"):
        chart.after = "the installer's pods were replaced"
        chart.release.end_pods(chart.release.installers, SHORT_GRACE)
        comes_true(lab, lambda: len(crashes.container_ids(chart)) >= len(chart.hosts), chart.deadline)
        chart.settled("A second run of the installer", rules.SECOND_RUN)
        chart.is_as(first, rules.SECOND_RUN, "A second run of the installer changes a node's files.", and_no_more=True)


@chart_scenario(
    "crashes",
    "The installer is killed at each of its writes",
    promise="Wherever an installer is killed, its next run leaves the node whole.",
    nodes=2,
)
def test_crashes(lab, chart):
    chart.require_installer()

    with lab.step("Record the writes of a clean install"):
        recordings = [Writes(lab, host, "writes are recorded") for host in chart.hosts]
        whole = chart.installed_files()
        for recording in recordings:
            recording.undo()
        points = {each.host.name: writes.points(each.seen()) for each in recordings}

    with lab.step("On fresh hosts, kill it just after each"):
        if not (kills := crashes.kill_at_each(chart, points)):
            pytest.skip("none of the installer's writes could be caught")
        lab.note(f"It was killed at {kills} of {max(map(len, points.values()))} kinds of write.")
        chart.after = "the installer was killed at its writes, and started again each time"
        chart.settled("A run after the installer was killed", rules.ENDS_WHOLE)
        chart.is_as(whole, rules.ENDS_WHOLE, "An installer that was killed leaves its work unfinished at its next run.")


@chart_scenario(
    "power-cut",
    "One node loses power in the middle of the install, and one just after it",
    promise="A node that boots is served, and what was not synced is written again.",
    needs=(*INSTALLING, "node-faults"),
    nodes=2,
)
def test_power_cut(lab, chart):
    chart.require_installer()
    middle, done = chart.hosts[:2]
    writes.agent_on(lab, middle)
    whole = chart.installed_files()

    with lab.step("On fresh hosts, hold one installer and let the other finish"):
        with chart.on_fresh_hosts():
            hold = crashes.held_in_the_middle(chart, middle)
        comes_true(lab, lambda: hold.struck() and whole[done.name].keys() <= done.files().keys(), chart.deadline)

    with lab.step("Cut the power of both, and boot them"):
        chart.after = "one node lost power during the install, and one just after it"
        old = crashes.container_ids(chart)
        for cut in [crashes.lose_power(chart, host) for host in (done, middle)]:
            cut.undo()
        crashes.wait_for_new_containers(chart, old)
        chart.settled("A run after a power cut", rules.ENDS_WHOLE)
        chart.is_as(whole, rules.ENDS_WHOLE, "After a power cut the installer does not make its files whole again.")


@chart_scenario(
    "node-joins",
    "A node joins after the install",
    promise="A new node gets what the others have.",
    needs=(*INSTALLING, "node-join"),
    nodes=2,
)
def test_node_joins(chart):
    chart.installed_files()
    paths = joining.installed_everywhere(chart)
    joining.is_served(chart, joining.join(chart), paths)


@chart_scenario("long-node-name", "A node has a long name", promise="A node's name may have more than 63 characters.")
def test_long_node_name(chart):
    chart.require_installer()
    if not joining.told_their_node(chart):
        pytest.skip("not offered: the installer is not told its node's name")
    chart.installed_files()
    joining.takes_a_long_name(chart)
