"""Finding a component by name or path, in the variant that the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from driverlab import locations
from driverlab.components import defects
from driverlab.components.model import ComponentFile, Step
from driverlab.errors import UsageError, suggestion
from driverlab.yamlfiles import read_model

FILE = "component.yaml"


@dataclass(frozen=True)
class Component:
    path: Path
    file: ComponentFile
    settings: Mapping[str, str]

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

    def find(
        self, name_or_path: str | Path, settings: Mapping[str, str] | None = None, *, near: Path = Path()
    ) -> Component:
        path = self._locate(str(name_or_path), near)
        file = read_model(path, ComponentFile)
        for key in (settings or {}).keys() - file.settings.keys():
            raise UsageError(f"{file.name} has no setting {key}.", suggestion(key, list(file.settings)))
        return Component(path.resolve(), file, {**file.settings, **(settings or {})})

    def with_required(self, component: Component, chain: tuple[str, ...] = ()) -> list[Component]:
        """The component, after all that it requires."""
        if component.name in chain:
            raise UsageError(f"Components require each other: {' > '.join([*chain, component.name])}.")
        required = [self.find(name, near=component.folder) for name in component.file.requires]
        ordered = [each for other in required for each in self.with_required(other, (*chain, component.name))]
        return list({each.name: each for each in [*ordered, component]}.values())

    def require_used(self, components: Sequence[Component]) -> None:
        """A variant that changes nothing would pass for the wrong reason."""
        if self.defect and (target := defects.load(self.defect).component) not in [
            c.name for each in components for c in self.with_required(each)
        ]:
            raise UsageError(
                f"The defect {self.defect} is in {target}, which is not used here.", f"Choose what uses {target}."
            )

    def _locate(self, wanted: str, near: Path) -> Path:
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
