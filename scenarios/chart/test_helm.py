import pytest

from driverlab.contracts import inventory
from driverlab.contracts.chart import leftovers, naming, renders, rules, values
from driverlab.contracts.chart.release import chart_of, with_chart
from driverlab.scenario import CHECKED

from .vocabulary import chart_scenario


@chart_scenario(
    "values",
    "Each documented value is changed in turn",
    promise="A value in values.yaml has an effect, and what it renders is valid for the API server.",
    needs=(),
)
def test_values(lab):
    deployment = lab.component(CHECKED).deployment
    if not (own := chart_of(deployment.component)):
        pytest.skip("not offered: the component is not a Helm chart")
    renders.try_each_value(renders.Renderer(lab, deployment, own))


@chart_scenario(
    "lifecycle",
    "Install, install again, uninstall, and install once more",
    promise="After an uninstall the cluster and each node's files are as before, but for what may stay.",
)
def test_lifecycle(lab, chart):
    before = inventory.take(lab.api)

    with lab.step("Install, and do the same again"):
        first = chart.install()
        chart.after = "it was installed twice"
        chart.install("The same install again")
        chart.is_as(first, rules.SECOND_RUN, "The same install again changes a node's files.", and_no_more=True)

    with lab.step("Uninstall"):
        chart.after = "it was installed and uninstalled"
        with chart.operation("The uninstall"):
            chart.release.uninstall()
        chart.hosts_are_clean()
        leftovers.cluster_is_as(chart, before)

    with lab.step("Install once more"):
        chart.install("An install after an uninstall")
        chart.is_as(first, rules.OPERATIONS, "An install after an uninstall leaves a node unlike the first did.")


@chart_scenario(
    "upgrade",
    "Upgrade, and roll back",
    promise="Each leaves a node as a fresh install of that version does.",
)
def test_upgrade(lab, chart):
    chart.require_chart()
    own = chart.component.component
    newer = with_chart(own, values=values.merged(chart.release.chart.values, chart.declared.upgrade))
    if chart.asked.upgrade_from:
        chart.switch_to(chart.component.other_version(chart.asked.upgrade_from))
    elif not chart.declared.upgrade:
        lab.note("Not checked: an upgrade that changes anything. Give installer.upgrade, or --upgrade-from.")
    first, older = chart.install(), chart.release

    with lab.step("Upgrade"):
        chart.switch_to(newer)
        upgraded = chart.install("The upgrade")

    with lab.step("Roll back"):
        chart.after, chart.release = "it was upgraded and rolled back", older
        with chart.operation("The rollback"):
            chart.release.helm("rollback").wait()
        chart.settled("The rollback")
        chart.is_as(first, rules.UPGRADES, "A rollback leaves a node unlike it was.", and_no_more=True)

    if chart.release.installers and (chart.asked.upgrade_from or chart.declared.upgrade):
        with lab.step("The upgrade did what a fresh install of the newer version does"):
            chart.after = "it was upgraded"
            chart.switch_to(newer)
            chart.install("The second upgrade")
            chart.was_as_fresh(upgraded, rules.UPGRADES, "An upgrade leaves a node unlike a fresh install does.")


@chart_scenario(
    "other-name",
    "Another release name and namespace",
    promise="A chart works under any release name, in any namespace.",
)
def test_other_name(lab, chart):
    chart.require_chart()

    with lab.step("Its objects are valid, and refer to each other"):
        naming.renders_soundly(chart)

    with lab.step("It becomes ready"):
        naming.installs(chart)
