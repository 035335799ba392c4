"""The first files of a user's own component."""

import json
import os
from pathlib import Path

from driverlab.components.inference import writing
from driverlab.components.inference.draft import Draft
from driverlab.components.model import ComponentFile
from driverlab.errors import UsageError
from driverlab.files import write_atomically

TEMPLATES = Path(__file__).with_name("templates")
WORKFLOW = ".github/workflows/driverlab.yaml"
CHECK_END = "driverlab check . --k8s ${{ matrix.k8s }}\n"
SCHEMA_LINE = "# yaml-language-server: $schema=component.schema.json\n"
FILES = {
    "component.yaml": "component.yaml",
    "scenarios/test_first.py": "test_first.py.txt",
    WORKFLOW: "workflow.yaml",
}


def schema() -> str:
    return (
        json.dumps(
            {"$schema": "https://json-schema.org/draft/2020-12/schema", **ComponentFile.model_json_schema()}, indent=1
        )
        + "\n"
    )


def write(folder: Path, found: Draft | None = None) -> list[Path]:
    """Without a draft, component.yaml is a commented example. A file that exists is never replaced."""
    contents = {name: (TEMPLATES / template).read_text() for name, template in FILES.items()}
    contents["component.schema.json"] = schema()
    if found:
        contents |= writing.files(found, folder.resolve())
        contents["component.yaml"] = SCHEMA_LINE + contents["component.yaml"]
    if found and not found.choices:
        contents["scenarios/test_first.py"] = (TEMPLATES / "test_restart.py.txt").read_text()
    if found and found.variables:
        lines = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in found.variables)
        contents[WORKFLOW] = contents[WORKFLOW].replace(CHECK_END, f"{CHECK_END}        env:\n{lines}")
    if present := [folder / name for name in contents if os.path.lexists(folder / name)]:
        raise UsageError(f"{present[0]} exists already, so nothing was written.", "Move it, or give another directory.")
    return [write_atomically(folder / name, content, 0o644) for name, content in contents.items()]
