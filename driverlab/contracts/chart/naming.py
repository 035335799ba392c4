"""A chart under another release name, in another namespace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pytest

from driverlab.components.kinds import WEBHOOKS
from driverlab.contracts import differences
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.release import with_chart
from driverlab.contracts.chart.renders import Render, Renderer
from driverlab.contracts.chart.subject import Subject
from driverlab.kube import Object, describe, namespace_of, pod_spec

RELEASE = "another-name"
Reference = tuple[str, str, str]
"""A kind, a name and a namespace."""


def dangling(objects: Sequence[Object], namespace: str) -> list[str]:
    """References to something that the chart makes, but in another namespace."""
    made = {(obj["kind"], obj["metadata"].get("name"), namespace_of(obj) or namespace) for obj in objects}
    return [
        f"{describe(obj)} names the {kind} {name} in {where}, which is made in {elsewhere[0]}"
        for obj in objects
        for kind, name, where in _references(obj, namespace_of(obj) or namespace)
        if (kind, name, where) not in made and (elsewhere := [each[2] for each in made if each[:2] == (kind, name)])
    ]


def _references(obj: Object, namespace: str) -> Iterator[Reference]:
    for subject in obj.get("subjects") or []:
        yield subject.get("kind"), subject.get("name"), subject.get("namespace") or namespace
    for hook in obj.get("webhooks") or [] if obj["kind"] in WEBHOOKS else []:
        if service := (hook.get("clientConfig") or {}).get("service"):
            yield "Service", service.get("name"), service.get("namespace")
    if account := (pod_spec(obj) or {}).get("serviceAccountName"):
        yield "ServiceAccount", account, namespace


def renders_soundly(subject: Subject) -> None:
    assert subject.release.chart
    renderer, namespace = (
        Renderer(subject.lab, subject.release.deployment, subject.release.chart),
        subject.lab.namespace,
    )
    render = renderer.render({}, release=RELEASE, namespace=namespace)
    if render.is_refused:
        pytest.skip(f"the chart refuses another name or namespace: {render.error}")
    problems = [render.error] if render.error else dangling(list(render.objects.values()), namespace)
    if not list(renderer.refusals(renderer.render({}), Render())):
        problems += [text for _, text in renderer.refusals(render, Render())]
    if problems:
        cause = "The chart's objects do not fit together under another name and namespace."
        subject.report(rules.ANY_NAME, cause, differences.listed(problems), fatal=True)


def installs(subject: Subject) -> None:
    component = subject.component.component
    if len(component.steps) > 1 or component.file.patches:
        subject.lab.note("Not checked: an install under it, since the component's other steps or patches fit one name.")
        return
    other = with_chart(component, release=RELEASE, namespace=subject.lab.namespace)
    # Its csi section says where the plugin runs under the usual name.
    subject.switch_to(replace(other, file=other.file.model_copy(update={"csi": None})))
    subject.install("An install under another name and namespace", rules.ANY_NAME)
