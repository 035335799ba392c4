"""Finding a component by name or path, in the variant that the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from driverlab import locations
from driverlab.components import defects
from driverlab.components.model import ComponentFile, Step
from driverlab.errors import UsageError, suggestion
from driverlab.yamlfiles import read_model

FILE = "component.yaml"
CHECKED = "(the checked component)"


@dataclass(frozen=True)
class Component:
    path: Path
    file: ComponentFile
    settings: Mapping[str, str]
    helm_settings: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def steps(self) -> list[Step]:
        conditions = [None, *(f"{key}={value}" for key, value in self.settings.items())]
        if not (steps := [step for step in self.file.install if step.when in conditions]):
            choices = ", ".join(str(step.when) for step in self.file.install)
            raise UsageError(f"With these settings {self.name} installs nothing.", f"Set one of: {choices}.")
        return steps


@dataclass(frozen=True)
class Catalogue:
    defect: str | None = None
    uses: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    renames: Mapping[str, str] = field(default_factory=dict)
    checked: str | None = None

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
        path = self.stand_ins.get(wanted) or self._locate(wanted, near)
        file = read_model(path, ComponentFile)
        for key in (settings or {}).keys() - file.settings.keys():
            raise UsageError(
                f"{file.name} has no setting {key}.", suggestion(key, list(file.settings) or ["(it has none)"])
            )
        own = {key: value for key, value in self.settings.items() if key in file.settings}
        has_chart = any(step.helm for step in file.install)
        for_helm = [f"{key}={value}" for key, value in self.settings.items() if has_chart and key not in own]
        return Component(path.resolve(), file, {**file.settings, **(settings or {}), **own}, for_helm, self.renames)

    def with_required(self, component: Component, chain: tuple[str, ...] = ()) -> list[Component]:
        """The component, after all that it requires."""
        if component.name in chain:
            raise UsageError(f"Components require each other: {' > '.join([*chain, component.name])}.")
        required = [self.find(name, near=component.folder) for name in component.file.requires]
        ordered = [each for other in required for each in self.with_required(other, (*chain, component.name))]
        return list({each.name: each for each in [*ordered, component]}.values())

    def require_used(self, components: Sequence[Component]) -> None:
        """A variant that changes nothing would pass for the wrong reason."""
        used = {each.name: each for component in components for each in self.with_required(component)}
        if self.defect:
            target = defects.load(self.defect).component
            if target not in used or not used[target].path.is_relative_to(defects.planted(self.defect)):
                raise UsageError(f"The defect {self.defect} is in the bundled {target}, which is not used here.")
        for name in self.stand_ins.keys() - used.keys():
            raise UsageError(
                f"--use gives {name}, which is not used here.", suggestion(name, list(used) or bundled_names())
            )
        known = [key for each in used.values() for key in each.settings]
        for key in self.settings.keys() - set(known) if not any(each.helm_settings for each in used.values()) else ():
            raise UsageError(
                f"--set {key}: no component here has that setting.", suggestion(key, known) if known else ""
            )

    def _locate(self, wanted: str, near: Path) -> Path:
        if (near / wanted).resolve().parent == locations.bundled() / "deploy":
            wanted = (near / wanted).resolve().name
        if wanted in bundled_names():
            spoilt = self.defect and defects.load(self.defect).component == wanted
            return (defects.planted(str(self.defect)) if spoilt else locations.bundled()) / "deploy" / wanted / FILE
        path = near / Path(wanted).expanduser()
        if path.is_dir() and not (path / FILE).exists():
            raise UsageError(f"{path} has no {FILE}.", "Give the component's folder, or the file itself.")
        if not path.exists():
            raise UsageError(
                f"{wanted} is neither a bundled component nor a path.", suggestion(wanted, bundled_names())
            )
        return path / FILE if path.is_dir() else path


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in locations.bundled().glob(f"deploy/*/{FILE}"))
