"""Planted defects: edits to a copy of runtime/ and deploy/."""

import shutil
from pathlib import Path

from driverlab import locations
from driverlab.errors import UsageError, suggestion
from driverlab.images.layers import digest_of
from driverlab.toolchain import store
from driverlab.yamlfiles import FormatOne, Model, read_model

COPIED = ("runtime", "deploy")


class Edit(Model):
    file: str
    find: str
    replace: str = ""


class Defect(Model):
    format: FormatOne
    description: str
    component: str
    caught_by: list[str]
    """The scenarios that `mutants` requires to fail."""
    edits: list[Edit]


def names() -> list[str]:
    return sorted(path.stem for path in locations.bundled().glob("fixtures/defects/*.yaml"))


def load(name: str) -> Defect:
    if name not in names():
        raise UsageError(f"There is no defect named {name}.", suggestion(name, names()))
    return read_model(locations.bundled() / f"fixtures/defects/{name}.yaml", Defect)


def planted(name: str) -> Path:
    """A copy of the bundled components with the defect in it."""
    defect, root = load(name), locations.bundled()
    files = sorted(p for part in COPIED for p in (root / part).rglob("*") if p.is_file() and p.suffix != ".pyc")

    def build(folder: Path) -> None:
        for part in COPIED:
            shutil.copytree(root / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        for edit in defect.edits:
            text = (folder / edit.file).read_text()
            if text.count(edit.find) != 1:
                raise UsageError(
                    f"The defect {name} no longer fits {edit.file}: its text occurs {text.count(edit.find)} times.",
                    f"Update fixtures/defects/{name}.yaml.",
                )
            (folder / edit.file).write_text(text.replace(edit.find, edit.replace))

    recipe = [defect.model_dump(), {str(path.relative_to(root)): digest_of(path) for path in files}]
    return store.entry(f"defect-{name}", recipe, build)
