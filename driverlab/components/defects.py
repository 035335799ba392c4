"""Planted defects: edits to a copy of runtime/ and deploy/, or of a user's own component directory."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import pydantic

from driverlab import locations
from driverlab.errors import UsageError, suggestion
from driverlab.images.layers import digest_of
from driverlab.toolchain import store
from driverlab.yamlfiles import FormatOne, Model, read_model

COPIED = ("runtime", "deploy")
NOT_COPIED = (".git", ".venv", "__pycache__", "node_modules", "driverlab-report", "driverlab-repro")


class Edit(Model):
    file: str
    find: str
    replace: str = ""


class Defect(Model):
    format: FormatOne
    description: str
    component: str
    caught_by: list[str] = []
    """The scenarios that `mutants` requires to fail."""
    breaks: str | None = None
    """The id of the rule that those of `check` among them must then report."""
    edits: Annotated[list[Edit], pydantic.Field(min_length=1)]


def names() -> list[str]:
    return sorted(path.stem for path in locations.bundled().glob("fixtures/defects/*.yaml"))


def path_of(name: str) -> Path:
    """`name` is a bundled defect's, or the path of a defect file."""
    if name in names():
        return locations.bundled() / f"fixtures/defects/{name}.yaml"
    if not Path(name).expanduser().is_file():
        raise UsageError(f"There is no defect named {name}, and no such file.", suggestion(name, names()))
    return Path(name).expanduser()


def load(name: str) -> Defect:
    return read_model(path_of(name), Defect)


def planted(name: str) -> Path:
    """Return a copy of the bundled components with the defect in it."""
    root = locations.bundled()
    return _edited_copy(name, root, [file for part in COPIED for file in _files(root / part)])


def planted_in(name: str, folder: Path, built: Collection[Path]) -> Path:
    """Return a copy of a component's directory with the defect in it, less what its commands build."""
    return _edited_copy(name, folder, [file for file in _files(folder) if file not in built])


def _files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        # A link to a directory that holds it would never end.
        inner = [name for name in folders if not Path(parent).resolve().is_relative_to(Path(parent, name).resolve())]
        folders[:] = [name for name in inner if name not in NOT_COPIED]
        found += filter(Path.is_file, (Path(parent, name) for name in files))
    return sorted(found)


def _edited_copy(name: str, root: Path, files: list[Path]) -> Path:
    defect, relative = load(name), [path.relative_to(root) for path in files]

    def build(folder: Path) -> None:
        for path in relative:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / path, folder / path)
        for edit in defect.edits:
            if Path(edit.file) not in relative:
                raise UsageError(f"The defect {name} edits {edit.file}, which is not a file in {root}.")
            text = (folder / edit.file).read_text("utf-8", "surrogateescape")
            if text.count(edit.find) != 1:
                raise UsageError(
                    f"The defect {name} no longer fits {edit.file}: its text occurs {text.count(edit.find)} times.",
                    f"Update {path_of(name)}.",
                )
            (folder / edit.file).write_text(text.replace(edit.find, edit.replace), "utf-8", "surrogateescape")

    recipe = [defect.model_dump(), {str(path): digest_of(root / path) for path in relative}]
    return store.entry(f"defect-{path_of(name).stem}", recipe, build)
