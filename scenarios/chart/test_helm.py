import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest

from driverlab.contracts.chart import rules, values
from driverlab.contracts.chart.release import chart_of, with_chart
from driverlab.contracts.chart.renders import Render, Renderer
from driverlab.contracts.chart.rules.releases import outline
from driverlab.plans.declaring import run_plan

from .vocabulary import INSTALL, chart_scenario, require_chart

OTHER_RELEASE = "another-name"
LONGEST_RELEASE = "another-name-that-is-just-as-long-as-helm-will-permit"
RENDERS_AT_ONCE = 2


@chart_scenario(
    "values",
    "Each documented value is changed in turn",
    promise="A value in values.yaml has an effect, and what it renders is valid for the API server.",
    needs=(),
    rules=[rules.VALUE_VALID, rules.VALUE_ALONE, rules.VALUE_EFFECT],
)
def test_values(lab, target):
    renderer = Renderer(lab, target.component.deployment, require_chart(target))
    target.record("refusals", [text for _, text in renderer.refusals(renderer.render({}), Render())])

    trials, conditional = list(values.trials(renderer.documented, renderer.effective, target.declared.values)), []
    with ThreadPoolExecutor(RENDERS_AT_ONCE) as pool:
        for trial, effect in zip(trials, pool.map(renderer.best_effect, trials), strict=True):
            mentioned = renderer.is_mentioned(trial)
            target.done[:] = [f"{trial.name} was set to {json.dumps(trial.settings[0])}"]
            target.record("value", asdict(effect), name=trial.name, basis=trial.basis.name, mentioned=mentioned)
            if mentioned and not effect.differs:
                conditional.append(trial.name)

    guessed = sum(trial.basis == values.Basis.GUESS for trial in trials)
    lab.note(f"{len(trials)} values were changed. For {guessed} it was a guess, so only its effect was checked.")
    if conditional:
        reason = f"{', '.join(conditional)}, which a template reads, but not with the other values as they are"
        target.not_checked(reason, rules.VALUE_EFFECT)


@chart_scenario(
    "lifecycle",
    "Install, install again, uninstall, install once more, and run the chart's tests",
    promise="After an uninstall the cluster and each node's files are as before, but for what may stay.",
    rules=[
        rules.OPERATIONS,
        rules.KEEPS_DATA,
        rules.CLUSTER_CLEAN,
        rules.HOST_CLEAN,
        rules.HOST_FILES,
        rules.OWN_TESTS,
    ],
)
def test_lifecycle(contract, target):
    tests = [{"do": "helm-test"}] if chart_of(target.component.component) else []
    if not tests:
        target.not_offered("`helm test`, as the component is not a Helm chart", rules.OWN_TESTS)
    run_plan(contract, INSTALL, {"do": "install-again"}, {"do": "uninstall"}, INSTALL, *tests)


@chart_scenario(
    "upgrade",
    "Upgrade, and roll back",
    promise="Each leaves a node as a fresh install of that version does.",
    rules=[rules.UPGRADES, rules.REUSED_VALUES],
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

    with lab.step("So they are under the longest name that Helm allows"):
        name, longest = OTHER_RELEASE, renderer.render({}, release=LONGEST_RELEASE, namespace=lab.namespace)
        if longest.is_refused:
            lab.note(f"The chart refuses a release name of {len(LONGEST_RELEASE)} characters: {longest.error}")
        else:
            short, long = _summary(renderer, render), _summary(renderer, longest)
            target.record("longest-name", long, short_name=short, length=len(LONGEST_RELEASE))
            name = LONGEST_RELEASE if long == short else name

    if len(own.steps) > 1 or own.file.patches:
        target.not_checked("an install under it, as the component's steps or patches fit one name", rules.ANY_NAME)
        return

    with lab.step("It becomes ready"):
        other = with_chart(own, release=name, namespace=lab.namespace)
        # Its csi section says where the plugin runs under the usual name.
        target.switch_to(replace(other, file=other.file.model_copy(update={"csi": None})))
        target.install(f"An install in another namespace, under a name of {len(name)} characters,", rules.ANY_NAME)


def _summary(renderer: Renderer, render: Render) -> dict[str, object]:
    problems = [render.error] if render.error else [text for _, text in renderer.refusals(render, Render())]
    return {"objects": len(render.objects), "problems": problems}
