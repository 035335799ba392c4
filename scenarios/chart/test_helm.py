from dataclasses import replace

import pytest

from driverlab.contracts.chart import rules
from driverlab.contracts.chart.release import with_chart
from driverlab.contracts.chart.renders import Render, Renderer, try_each_value
from driverlab.contracts.chart.rules.releases import outline
from driverlab.plans.declaring import run_plan

from .vocabulary import INSTALL, chart_scenario, require_chart

OTHER_RELEASE = "another-name"


@chart_scenario(
    "values",
    "Each documented value is changed in turn",
    promise="A value in values.yaml has an effect, and what it renders is valid for the API server.",
    needs=(),
    rules=[rules.VALUE_VALID, rules.VALUE_ALONE, rules.VALUE_EFFECT],
)
def test_values(lab, target):
    try_each_value(target, Renderer(lab, target.component.deployment, require_chart(target)))


@chart_scenario(
    "lifecycle",
    "Install, install again, uninstall, and install once more",
    promise="After an uninstall the cluster and each node's files are as before, but for what may stay.",
    rules=[rules.OPERATIONS, rules.CLUSTER_CLEAN, rules.HOST_CLEAN, rules.HOST_FILES],
)
def test_lifecycle(contract):
    run_plan(contract, INSTALL, {"do": "install-again"}, {"do": "uninstall"}, INSTALL)


@chart_scenario(
    "upgrade",
    "Upgrade, and roll back",
    promise="Each leaves a node as a fresh install of that version does.",
    rules=[rules.UPGRADES],
)
def test_upgrade(contract, target):
    require_chart(target)
    run_plan(contract, INSTALL, {"do": "upgrade"}, {"do": "rollback"})


@chart_scenario(
    "other-name",
    "Another release name and namespace",
    promise="A chart works under any release name, in any namespace.",
    rules=[rules.ANY_NAME],
)
def test_other_name(lab, target):
    renderer = Renderer(lab, target.component.deployment, require_chart(target))
    own = target.prepare().component.component

    with lab.step("Its objects are valid, and refer to each other"):
        render = renderer.render({}, release=OTHER_RELEASE, namespace=lab.namespace)
        if render.is_refused:
            pytest.skip(f"not offered: the chart refuses another name or namespace: {render.error}")
        target.record(
            "other-name",
            [outline(obj, lab.namespace) for obj in render.objects.values()],
            error=render.error,
            refusals=[text for _, text in renderer.refusals(render, Render())],
            usual_refusals=[text for _, text in renderer.refusals(renderer.render({}), Render())],
        )

    if len(own.steps) > 1 or own.file.patches:
        target.not_checked("an install under it, as the component's steps or patches fit one name", rules.ANY_NAME)
        return

    with lab.step("It becomes ready"):
        other = with_chart(own, release=OTHER_RELEASE, namespace=lab.namespace)
        # Its csi section says where the plugin runs under the usual name.
        target.switch_to(replace(other, file=other.file.model_copy(update={"csi": None})))
        target.install("An install under another name and namespace", rules.ANY_NAME)
