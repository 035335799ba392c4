"""Installing under other values that the installer is told of."""

import json
from collections.abc import Iterator
from contextlib import suppress

from driverlab.components import hostpaths
from driverlab.contracts import differences
from driverlab.contracts.chart import rerunning, values
from driverlab.contracts.chart.hosts import Listings
from driverlab.contracts.chart.release import with_values
from driverlab.contracts.chart.renders import Render, Renderer
from driverlab.contracts.chart.target import ChartTarget
from driverlab.errors import ComponentFailure
from driverlab.kube import Object, containers, describe, pod_spec


def variations(target: ChartTarget, renderer: Renderer) -> Iterator[tuple[str, Object]]:
    """Yield a description and the values of each: those that the component gives, then unset options and switches."""
    declared = target.declared
    if declared.upgrade:
        yield json.dumps(declared.upgrade), declared.upgrade
    base = renderer.render({})
    varying = differences.between(_inputs(target, base), _inputs(target, renderer.render({})))
    fixed = {each.partition("=")[0] for each in (*renderer.chart.set, *target.asked.component.helm_settings)}
    trials = list(values.trials(renderer.documented, renderer.effective, declared.values))
    chosen = [trial for trial in trials if trial.name in declared.values]
    # A guess can make an installer do anything, so it is kept from nodes that outlive the run.
    if not (target.asked.standing or target.lab.cluster.is_borrowed):
        others = [trial for trial in trials if trial.name not in declared.values]
        chosen += [trial for trial in others if values.at(renderer.effective, trial.path) in ("", None)]
        chosen += [trial for trial in others if trial.basis == values.Basis.SWITCH]
    for trial in (each for each in chosen if each.name not in fixed):
        context = values.switches_above(renderer.effective, trial.path)
        change = values.merged(context, values.nested(trial.path, trial.settings[0]))
        render = renderer.render(change)
        is_told = differences.between(_inputs(target, base), _inputs(target, render), varying)
        if is_told and _host_paths(target, render) == _host_paths(target, base):
            yield f"{trial.name}={json.dumps(trial.settings[0])}", change


def install_with(target: ChartTarget, change: Object) -> Listings | None:
    """Install on fresh hosts and return their files, or None if even the first run does not work."""
    target.release.discard()
    for host in target.hosts:
        host.reset()
    target.switch_to(with_values(target.component.component, change))
    with suppress(ComponentFailure):
        target.release.install()
        target.wait_until(lambda: rerunning.is_ready(target) or rerunning.has_restarted(target), target.deadline)
        if rerunning.is_ready(target):
            files = target.wait_until_finished(unless=lambda: rerunning.has_restarted(target))
            return None if rerunning.has_restarted(target) else files
    return None


def _installers(target: ChartTarget, render: Render) -> list[Object]:
    names = {obj["metadata"]["name"] for obj in target.release.installers}
    return [obj for obj in render.objects.values() if obj["kind"] == "DaemonSet" and obj["metadata"]["name"] in names]


def _inputs(target: ChartTarget, render: Render) -> Object:
    """Return what the installers' programs are told: their arguments, variables and the ConfigMaps that they name."""
    specs = [pod_spec(obj) or {} for obj in _installers(target, render)]
    found: Object = {
        f"{number}/{container['name']}": [container.get(key) for key in ("command", "args", "env", "envFrom")]
        for number, spec in enumerate(specs)
        for container in containers(spec)
    }
    for obj in render.objects.values():
        if obj["kind"] == "ConfigMap" and json.dumps(obj["metadata"].get("name")) in json.dumps(specs, default=str):
            found[describe(obj)] = obj.get("data")
    return found


def _host_paths(target: ChartTarget, render: Render) -> list[list[str]]:
    """The directories that are compared were chosen by these, so a variation must keep them."""
    return [hostpaths.outermost(hostpaths.written_by(obj)) for obj in _installers(target, render)]
