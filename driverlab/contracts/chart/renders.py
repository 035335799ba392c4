"""Rendering a chart with other values or another name, and asking the API server about the result."""

import json
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from driverlab.components import charts, chartsources, commands
from driverlab.components.installer import Installer
from driverlab.components.model import Helm, NodeInstaller
from driverlab.contracts import differences
from driverlab.contracts.chart import rules, values
from driverlab.contracts.chart.values import Basis, Trial
from driverlab.errors import UsageError
from driverlab.kube import ApiError, Object, describe
from driverlab.plans.target import Target
from driverlab.scenario import Lab
from driverlab.yamlfiles import documents, read_text

AT_ONCE = 2
# How Helm tells that the chart itself has said no: by `fail`, by `required`, or by its schema.
REFUSALS = ("execution error at", "values don't meet the specifications")
UNREADABLE, INVALID = (400, 500), 422


@dataclass(frozen=True)
class Render:
    objects: dict[str, Object] = field(default_factory=dict)
    error: str = ""

    @property
    def is_refused(self) -> bool:
        return any(words in self.error for words in REFUSALS)

    @property
    def stops_helm(self) -> bool:
        return self.error.startswith("`helm template` failed")


@dataclass(frozen=True)
class Effect:
    differs: bool
    unreadable: str = ""
    """The chart breaks, or gives something that is no such object."""
    invalid: str = ""
    """The API server can read the object, and refuses it."""


class Renderer:
    def __init__(self, lab: Lab, deployment: Installer, chart: Helm) -> None:
        self.lab, self.deployment, self.chart = lab, deployment, chart
        self.source = chartsources.located(chart, deployment.component.helm_settings)
        self._api_versions = lab.api.api_versions()
        self._bases: dict[str, tuple[Render, differences.Differences]] = {}
        self._refused: dict[str, list[tuple[int, str]]] = {}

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
        """Of the objects that differ from the base's. A kind that this cluster lacks cannot be asked about."""
        for name, obj in render.objects.items():
            if obj != base.objects.get(name):
                try:
                    self.lab.api.create(self._placed(obj), dry_run=True)
                except ApiError as error:
                    # A webhook's absence says nothing of the object.
                    if error.status in (*UNREADABLE, INVALID) and "failed calling webhook" not in str(error):
                        yield error.status, f"{name}: {error}"

    def effect(self, context: Object, change: Object) -> Effect:
        base, varying = self._base(context)
        render = self.render(values.merged(context, change))
        # If the context alone breaks it, its own switch is reported.
        if render.is_refused or base.error:
            return Effect(True)
        if render.error:
            # What Helm itself can read, such as an object with an empty name, may only lack another value.
            return Effect(True, unreadable=render.error) if render.stops_helm else Effect(True, invalid=render.error)
        known = {text.partition(":")[0] for _, text in self._refused_in(context)}
        refusals = [
            (status, text) for status, text in self.refusals(render, base) if text.partition(":")[0] not in known
        ]
        return Effect(
            bool(differences.between(base.objects, render.objects, varying)),
            next((text for status, text in refusals if status != INVALID), ""),
            next((text for status, text in refusals if status == INVALID), ""),
        )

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
        """By their paths in the chart."""
        if self.source.is_dir():
            paths = filter(Path.is_file, self.source.rglob("*"))
            return {str(path.relative_to(self.source)): path.read_text(errors="replace") for path in paths}
        with tarfile.open(self.source) as archive:
            opened = ((member.name.partition("/")[2], archive.extractfile(member)) for member in archive)
            return {name: file.read().decode(errors="replace") for name, file in opened if file}

    def is_mentioned(self, trial: Trial) -> bool:
        """A value may also be a subchart's, or be named in another value that is itself a template."""
        texts = [text for name, text in self.files.items() if name.startswith("templates/") or name == "values.yaml"]
        dependencies = self.files.get("Chart.yaml", "").partition("dependencies:")[2] + self.files.get(
            "requirements.yaml", ""
        )
        subcharts = [name for name in self.files if name.startswith("charts/")]
        if subcharts and (trial.path[0] == "global" or trial.path[0] in f"{dependencies} {subcharts}"):
            return True
        return values.is_mentioned(
            trial.path, "\n".join(line for t in texts for line in t.splitlines() if _is_code(line))
        )

    def _base(self, context: Object) -> tuple[Render, differences.Differences]:
        """With what differs between any two renders, such as a new certificate."""
        if (key := json.dumps(context, sort_keys=True)) not in self._bases:
            first = self.render(context)
            self._bases[key] = first, differences.between(first.objects, self.render(context).objects)
        return self._bases[key]

    def _refused_in(self, context: Object) -> list[tuple[int, str]]:
        if (key := json.dumps(context, sort_keys=True)) not in self._refused:
            self._refused[key] = list(self.refusals(self._base(context)[0], Render()))
        return self._refused[key]

    def _placed(self, obj: Object) -> Object:
        """The release's namespace need not exist."""
        metadata = {key: value for key, value in obj["metadata"].items() if key != "namespace"}
        return self.lab.placed({**obj, "metadata": metadata})


def _is_code(line: str) -> bool:
    return "{{" in line or not line.lstrip().startswith("#")


def try_each_value(target: Target, renderer: Renderer) -> None:
    declared = renderer.deployment.component.file.installer or NodeInstaller()
    target.record("refusals", [text for _, text in renderer.refusals(renderer.render({}), Render())])
    trials = list(values.trials(renderer.documented, renderer.effective, declared.values))

    def best_effect(trial: Trial) -> Effect:
        context, effects = values.switches_above(renderer.effective, trial.path), []
        for setting in trial.settings:
            effects.append(renderer.effect(context, values.nested(trial.path, setting)))
            if effects[-1] == Effect(True):
                return effects[-1]
        return effects[0]

    conditional = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for trial, effect in zip(trials, pool.map(best_effect, trials), strict=True):
            mentioned = renderer.is_mentioned(trial)
            target.done[:] = [f"{trial.name} was set to {json.dumps(trial.settings[0])}"]
            target.record("value", asdict(effect), name=trial.name, basis=trial.basis.name, mentioned=mentioned)
            if mentioned and not effect.differs:
                conditional.append(trial.name)
    guessed = sum(trial.basis == Basis.GUESS for trial in trials)
    target.lab.note(f"{len(trials)} values were changed. For {guessed} it was a guess, so only its effect was checked.")
    if conditional:
        reason = f"{', '.join(conditional)}, which a template reads, but not with the other values as they are"
        target.not_checked(reason, rules.VALUE_EFFECT)
