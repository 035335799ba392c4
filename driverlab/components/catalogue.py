"""Finding a component by name or path, in the variant that the user asked for."""

import functools
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from driverlab import locations
from driverlab.components import defects, stand_ins
from driverlab.components.inference import draft, sources, writing
from driverlab.components.model import ComponentFile, Step
from driverlab.credentials import helm_pairs, secret_settings
from driverlab.errors import DriverlabError, UsageError, suggestion
from driverlab.files import write_atomically
from driverlab.toolchain import store
from driverlab.yamlfiles import documents, is_address, read_model, read_text, substitute

FILE = "component.yaml"
CHECKED = "(the checked component)"
"""Stands for the component that `check` was given, wherever a component's name does."""


@dataclass(frozen=True)
class Component:
    path: Path
    file: ComponentFile
    settings: Mapping[str, str]
    helm_settings: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    original: Path | None = None
    """The user's own directory, if this is a copy with a defect in it."""
    notes: Sequence[str] = ()
    """What was assumed, if it was inferred from a source."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def has_stand_ins(self) -> bool:
        if (value := self.settings.get(stand_ins.SETTING, "false").lower()) not in ("true", "false"):
            raise UsageError(
                f"The setting {stand_ins.SETTING} of {self.name} is {value!r}.", "Set it to true or false."
            )
        return value == "true"

    @property
    def steps(self) -> list[Step]:
        conditions = [None, *(f"{key}={value}" for key, value in self.settings.items())]
        if not (steps := [step for step in self.file.install if step.when in conditions]):
            choices = ", ".join(str(step.when) for step in self.file.install)
            raise UsageError(f"With these settings {self.name} installs nothing.", f"Set one of: {choices}.")
        given = {key for setting in self.helm_settings for key, _ in helm_pairs(setting)}
        for key, name in (pair for step in steps if step.helm for pair in step.helm.set_from_env.items()):
            if key not in given and not os.environ.get(name):
                raise UsageError(
                    f"{self.path} takes {key} from the variable {name}, which is not set.",
                    f"Set it, or add --set {key}=VALUE.",
                )
        return steps

    def lack(self, error: DriverlabError) -> str:
        """Say why a scenario is skipped, where an optional component's files or images cannot be fetched."""
        remedy = f"supply it with --use PATH, or run where {self.name} can be fetched"
        return f"it needs {self.name}: {error.cause.splitlines()[0].rstrip('.')}; {remedy}"

    def secret_values(self) -> list[bytes]:
        """Return the settings, Helm values and environment variables that it is given, as far as they look secret."""
        found = list(secret_settings("", dict(self.settings)))
        pairs = [*self.helm_settings, *(pair for step in self.file.install if step.helm for pair in step.helm.set)]
        found += [value for pair in pairs for value in secret_settings(*pair.partition("=")[::2])]
        for step in self.file.install:
            if step.helm:
                found += [os.environ[name] for name in step.helm.set_from_env.values() if name in os.environ]
                found += secret_settings(
                    "", [substitute(step.helm.values, self.settings), *_data(step.helm.values_files)]
                )
            if step.run:
                found += secret_settings("", dict(os.environ))
        filled: list[Any] = [volume.model_dump() for volume in self.file.csi.volumes] if self.file.csi else []
        for obj in _data(self.file.csi.setup if self.file.csi else []):
            if isinstance(obj, dict) and obj.get("kind") == "Secret":
                filled += [obj.get("data"), obj.get("stringData")]
        names = [name for name in re.findall(r"\$\{(\w+)\}", json.dumps(filled)) if name not in self.settings]
        found += [os.environ[name] for name in names if name in os.environ and name != "NAMESPACE"]
        return [os.fsencode(value) for value in found]


def _data(paths: Sequence[Path]) -> Iterator[Any]:
    """Return what can be read of some files, or of those in directories.

    A mistake in one is reported where it is used.
    """
    for file in (file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])):
        with suppress(UsageError):
            yield from (data for data, _ in documents(read_text(file), file))


@dataclass(frozen=True)
class Catalogue:
    defect: str | None = None
    uses: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    renames: Mapping[str, str] = field(default_factory=dict)
    checked: str | None = None
    run_seconds: float | None = None
    """The time limit of `run` steps, in place of each component's own."""
    values_files: Sequence[Path] = ()

    @cached_property
    def stand_ins(self) -> dict[str, Path]:
        paths = [Catalogue()._locate(path, Path()) for path in self.uses]
        return {read_model(path, ComponentFile).name: path for path in paths}

    def find(
        self, name_or_path: str | Path, settings: Mapping[str, str] | None = None, *, near: Path = Path()
    ) -> Component:
        wanted = str(name_or_path)
        if wanted == CHECKED and self.checked:
            wanted, near = self.checked, Path()
        notes: Sequence[str] = ()
        if wanted not in (*self.stand_ins, *bundled_names()) and sources.is_source(source := _from(near, wanted)):
            for_chart = tuple(pair for pair in self.settings.items() if pair[0] != stand_ins.SETTING)
            path, notes = _inferred(
                source, Path.cwd(), for_chart, tuple(self.renames.items()), tuple(self.values_files)
            )
        else:
            path = self.stand_ins.get(wanted) or self._locate(wanted, near)
        file, original = read_model(path, ComponentFile), None
        if self._spoils_own(file.name, path):
            original = path.resolve().parent
            built = [p for image in file.images.values() if image.build for p in (image.binary, image.archive) if p]
            path = defects.planted_in(str(self.defect), original, built) / path.resolve().name
            file = read_model(path, ComponentFile, original=original)
        if file.csi:
            file = file.model_copy(update={"settings": {stand_ins.SETTING: "false", **file.settings}})
        if self.values_files and (wanted == self.checked or not self.checked):
            file = _with_values_files(file, self.values_files)
        if self.run_seconds:
            file = file.model_copy(update={"deadlines": {**file.deadlines, "run": self.run_seconds}})
        for key in (settings or {}).keys() - file.settings.keys():
            raise UsageError(
                f"{file.name} has no setting {key}.", suggestion(key, list(file.settings) or ["(it has none)"])
            )
        own = {key: value for key, value in self.settings.items() if key in file.settings}
        has_chart = any(step.helm for step in file.install)
        for_helm = [f"{key}={value}" for key, value in self.settings.items() if has_chart and key not in own]
        merged = {**file.settings, **(settings or {}), **own}
        return Component(path.resolve(), _with_variables_set(file), merged, for_helm, self.renames, original, notes)

    def taking(self, settings: Mapping[str, str]) -> Component:
        """Return the bundled component that has all of these settings, or its stand-in."""
        return self.find(_bundled_with(settings.keys()), settings)

    def with_required(self, component: Component, chain: tuple[str, ...] = ()) -> list[Component]:
        """Return the component, after all that it requires."""
        if component.name in chain:
            raise UsageError(f"Components require each other: {' > '.join([*chain, component.name])}.")
        required = [self.find(name, near=component.original or component.folder) for name in component.file.requires]
        ordered = [each for other in required for each in self.with_required(other, (*chain, component.name))]
        return list({each.name: each for each in [*ordered, component]}.values())

    def require_used(self, components: Sequence[Component]) -> None:
        """A variant that changes nothing would pass for the wrong reason."""
        used = {each.name: each for component in components for each in self.with_required(component)}
        if self.defect:
            target = defects.load(self.defect).component
            found = used.get(target)
            bundled = found and target in bundled_names() and not found.original
            if not found or not (
                found.original or (bundled and found.path.is_relative_to(defects.planted(self.defect)))
            ):
                whose = "the bundled " if self.defect in defects.names() else ""
                raise UsageError(f"The defect {self.defect} is in {whose}{target}, which is not used here.")
        if self.values_files and not any(step.helm for each in components for step in each.file.install):
            raise UsageError("--values gives a chart's values, and there is no chart here.", "Leave it out.")
        for name in self.stand_ins.keys() - used.keys():
            raise UsageError(
                f"--use gives {name}, which is not used here.", suggestion(name, list(used) or bundled_names())
            )
        known = [key for each in used.values() for key in each.settings]
        for key in self.settings.keys() - set(known) if not any(each.helm_settings for each in used.values()) else ():
            raise UsageError(
                f"--set {key}: no component here has that setting.", suggestion(key, known) if known else ""
            )

    def _spoils_own(self, name: str, path: Path) -> bool:
        """Say whether a user's defect file is for this component of the user's."""
        if not self.defect or self.defect in defects.names() or defects.load(self.defect).component != name:
            return False
        return name not in bundled_names() or not path.is_relative_to(locations.cache())

    def _locate(self, wanted: str, near: Path) -> Path:
        if (near / wanted).resolve().parent == locations.bundled() / "deploy":
            wanted = (near / wanted).resolve().name
        if wanted in bundled_names():
            is_defective = self.defect and defects.load(self.defect).component == wanted
            return (
                (defects.planted(str(self.defect)) if is_defective else locations.bundled()) / "deploy" / wanted / FILE
            )
        path = near / Path(wanted).expanduser()
        if path.is_dir() and not (path / FILE).exists():
            raise UsageError(f"{path} has no {FILE}.", "Give the component's directory, or the file itself.")
        if not path.exists():
            raise UsageError(
                f"{wanted} is neither a bundled component nor a path.", suggestion(wanted, bundled_names())
            )
        return path / FILE if path.is_dir() else path


def _with_values_files(file: ComponentFile, paths: Sequence[Path]) -> ComponentFile:
    steps = []
    for step in file.install:
        if step.helm:
            files = [*(path for path in step.helm.values_files if path not in paths), *paths]
            step = step.model_copy(update={"helm": step.helm.model_copy(update={"values_files": files})})
        steps.append(step)
    return file.model_copy(update={"install": steps})


def _with_variables_set(file: ComponentFile) -> ComponentFile:
    """Return the file with each chart's setFromEnv added to its set, as far as the variables have values."""
    steps = []
    for step in file.install:
        if step.helm and step.helm.set_from_env:
            values = {key: os.environ.get(name, "") for key, name in step.helm.set_from_env.items()}
            pairs = [key + "=" + re.sub(r"[\\,{]", r"\\\g<0>", value) for key, value in values.items() if value]
            step = step.model_copy(update={"helm": step.helm.model_copy(update={"set": [*step.helm.set, *pairs]})})
        steps.append(step)
    return file.model_copy(update={"install": steps})


def _from(near: Path, wanted: str) -> str:
    return wanted if near == Path() or is_address(wanted) else str(near / Path(wanted).expanduser())


@functools.cache
def _inferred(
    source: str,
    _start: Path,
    settings: tuple[tuple[str, str], ...],
    renames: tuple[tuple[str, str], ...],
    values: tuple[Path, ...],
) -> tuple[Path, list[str]]:
    """Return a component.yaml in the cache, as `init` would write it, and what the user should know of it."""
    found = draft.infer(source, [f"{key}={value}" for key, value in settings], dict(renames), bundled_names(), values)
    if questions := writing.questions(found):
        raise UsageError(
            "\n".join([f"{source} leaves a choice:", *questions]),
            f"Run `{locations.command()} init {source}`, and make it in the component.yaml that this writes.",
        )
    files = writing.files(found, None)

    def build(folder: Path) -> None:
        for name, text in files.items():
            write_atomically(folder / name, text)

    pulled = [
        f"The image {image} is pulled. To use your own build, add --image {image}=./PATH." for image in found.pulled_own
    ]
    return store.entry("inferred", files, build) / FILE, [*found.assumed, *found.unknown, *pulled]


def bundled_files() -> Iterator[ComponentFile]:
    return (read_model(locations.bundled() / "deploy" / name / FILE, ComponentFile) for name in bundled_names())


def _bundled_with(settings: Collection[str]) -> str:
    return next(file.name for file in bundled_files() if file.settings.keys() >= set(settings))


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in locations.bundled().glob(f"deploy/*/{FILE}"))
