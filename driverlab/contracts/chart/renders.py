"""Rendering a chart with other values or another name, and asking the API server about the result."""

import json
import tarfile
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from driverlab.components import charts, chartsources, commands
from driverlab.components.deployer import Deployer
from driverlab.components.model import Helm
from driverlab.contracts import differences
from driverlab.contracts.chart import values
from driverlab.contracts.chart.values import Trial
from driverlab.errors import UsageError
from driverlab.kube import ApiError, Object, describe, name_of, namespace_of, pod_spec
from driverlab.scenario import Lab
from driverlab.yamlfiles import documents, read_text

# How Helm tells that the chart itself has said no: by `fail`, by `required`, or by its schema.
REFUSALS = ("execution error at", "values don't meet the specifications")
UNREADABLE, INVALID = (400, 500), 422
BESIDE_PODS = ("Role", "RoleBinding", "Service", "ServiceAccount")


@dataclass(frozen=True)
class Render:
    objects: dict[str, Object] = field(default_factory=dict)
    error: str = ""

    @property
    def is_refused(self) -> bool:
        return any(words in self.error for words in REFUSALS)


@dataclass(frozen=True)
class Effect:
    differs: bool
    unreadable: str = ""
    """The chart breaks, or gives something that is no such object."""
    invalid: str = ""
    """The API server can read the object, and refuses it."""
    left_behind: tuple[str, ...] = ()


def left_behind(before: Iterable[Object], after: Collection[Object], namespace: str) -> tuple[str, ...]:
    """Return what pods need in their own namespace, and is still in the release's after they have all left that."""

    def is_there(obj: Object) -> bool:
        return (namespace_of(obj) or namespace) == namespace

    workloads = list(filter(pod_spec, after))
    if not workloads or any(map(is_there, workloads)) or not any(map(is_there, filter(pod_spec, before))):
        return ()
    return tuple(f"{obj['kind']} {name_of(obj)}" for obj in after if obj["kind"] in BESIDE_PODS and is_there(obj))


class Renderer:
    def __init__(self, lab: Lab, deployment: Deployer, chart: Helm) -> None:
        self.lab, self.deployment, self.chart = lab, deployment, chart
        self.source = chartsources.located(chart, deployment.component.helm_settings)
        self._api_versions = lab.api.api_versions()
        self._bases: dict[str, tuple[Render, differences.Differences, set[str]]] = {}

    def render(self, changes: Object, **chart_changes: str) -> Render:
        def is_overridden(setting: str) -> bool:
            return values.at(changes, tuple(setting.partition("=")[0].split("."))) is not None

        chart = self.chart.model_copy(update={"set": [], **chart_changes})
        settings = [
            each for each in (*self.chart.set, *self.deployment.component.helm_settings) if not is_overridden(each)
        ]
        with tempfile.TemporaryDirectory() as scratch:
            given = values.merged(self.deployment.values(chart), changes)
            argv = charts.arguments(chart, given, Path(scratch), settings)
            try:
                k8s = self.lab.cluster.record.spec.k8s
                objects = charts.template(argv, k8s, self.deployment.environment, self._api_versions)
            except UsageError as error:
                return Render(error=error.cause)
        return Render({describe(obj): obj for obj in objects})

    def refusals(self, render: Render, base: Render) -> Iterator[tuple[int, str]]:
        """Ask the API server about the objects that differ from the base's, unless it lacks their kind."""
        for name, obj in render.objects.items():
            if obj != base.objects.get(name):
                # The release's namespace need not exist.
                metadata = {key: value for key, value in obj["metadata"].items() if key != "namespace"}
                try:
                    self.lab.api.create(self.lab.placed({**obj, "metadata": metadata}), dry_run=True)
                except ApiError as error:
                    # A webhook's absence says nothing of the object.
                    if error.status in (*UNREADABLE, INVALID) and "failed calling webhook" not in str(error):
                        yield error.status, f"{name}: {error}"

    def effect(self, context: Object, change: Object) -> Effect:
        base, varying, known = self._base(context)
        render = self.render(values.merged(context, change))
        # If the context alone breaks it, its own switch is reported.
        if render.is_refused or base.error:
            return Effect(True)
        if render.error.startswith("`helm template` failed"):
            return Effect(True, unreadable=render.error)
        if render.error:
            # What Helm itself can read, such as an object with an empty name, may only lack another value.
            return Effect(True, invalid=render.error)
        refusals = [each for each in self.refusals(render, base) if each[1].partition(":")[0] not in known]
        return Effect(
            bool(differences.between(base.objects, render.objects, varying)),
            next((text for status, text in refusals if status != INVALID), ""),
            next((text for status, text in refusals if status == INVALID), ""),
            left_behind(base.objects.values(), render.objects.values(), self.chart.namespace),
        )

    def best_effect(self, trial: Trial) -> Effect:
        """Return the effect of a setting that works, or else that of the first."""
        context, effects = values.switches_above(self.effective, trial.path), []
        for setting in trial.settings:
            effects.append(self.effect(context, values.nested(trial.path, setting)))
            if effects[-1] == Effect(True):
                return effects[-1]
        if trial.may_be_unset and effects[0].unreadable:
            # Where text is taken, it cannot be told from a switch whose value the template forgets to quote.
            if self._takes(context, trial, values.WORD):
                return Effect(True, invalid=effects[0].unreadable)
            if any(self._takes(context, trial, setting) for setting in values.NOT_TEXT):
                return Effect(True)
        return effects[0]

    def _takes(self, context: Object, trial: Trial, setting: object) -> bool:
        change = values.nested(trial.path, setting)
        effect = self.effect(context, change)
        return effect.differs and not effect.unreadable and not self.render(values.merged(context, change)).error

    @cached_property
    def documented(self) -> Object:
        text = commands.run(["helm", "show", "values", self.source], self.deployment.environment)
        return next((data for data, _ in documents(text, f"the values of {self.source}")), {})

    @cached_property
    def effective(self) -> Object:
        files = [data for path in self.chart.values_files for data, _ in documents(read_text(path), path)]
        found: Object = self.documented
        for each in (*files, self.deployment.values(self.chart)):
            found = values.merged(found, each)
        for setting in (*self.chart.set, *self.deployment.component.helm_settings):
            key, _, text = setting.partition("=")
            if text in ("true", "false"):
                found = values.merged(found, values.nested(tuple(key.split(".")), text == "true"))
        return found

    @cached_property
    def files(self) -> dict[str, str]:
        """Return the chart's files by their paths."""
        if self.source.is_dir():
            paths = filter(Path.is_file, self.source.rglob("*"))
            return {str(path.relative_to(self.source)): path.read_text(errors="replace") for path in paths}
        with tarfile.open(self.source) as archive:
            opened = ((member.name.partition("/")[2], archive.extractfile(member)) for member in archive)
            return {name: file.read().decode(errors="replace") for name, file in opened if file}

    def is_mentioned(self, trial: Trial) -> bool:
        """A value may also be a subchart's, or be named in another value that is itself a template."""
        texts = [text for name, text in self.files.items() if name.startswith("templates/") or name == "values.yaml"]
        dependencies = self.files.get("Chart.yaml", "").partition("dependencies:")[2]
        dependencies += self.files.get("requirements.yaml", "")
        subcharts = [name for name in self.files if name.startswith("charts/")]
        if subcharts and (trial.path[0] == "global" or trial.path[0] in f"{dependencies} {subcharts}"):
            return True
        code = [line for line in "\n".join(texts).splitlines() if "{{" in line or not line.lstrip().startswith("#")]
        return values.is_mentioned(trial.path, "\n".join(code))

    def _base(self, context: Object) -> tuple[Render, differences.Differences, set[str]]:
        """Return its render, what differs between any two, such as a certificate, and the objects that are refused."""
        if (key := json.dumps(context, sort_keys=True)) not in self._bases:
            first = self.render(context)
            refused = {text.partition(":")[0] for _, text in self.refusals(first, Render())}
            self._bases[key] = first, differences.between(first.objects, self.render(context).objects), refused
        return self._bases[key]
