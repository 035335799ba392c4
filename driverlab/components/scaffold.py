"""The first files of a user's own component."""

import json
from pathlib import Path

from driverlab.components.model import ComponentFile
from driverlab.errors import UsageError

TEMPLATES = Path(__file__).with_name("templates")
FILES = {
    "component.yaml": "component.yaml",
    "scenarios/test_first.py": "test_first.py.txt",
    ".github/workflows/driverlab.yaml": "workflow.yaml",
}


def schema() -> str:
    return (
        json.dumps(
            {"$schema": "https://json-schema.org/draft/2020-12/schema", **ComponentFile.model_json_schema()}, indent=1
        )
        + "\n"
    )


def write(folder: Path) -> list[Path]:
    contents = {folder / name: (TEMPLATES / template).read_text() for name, template in FILES.items()}
    contents[folder / "component.schema.json"] = schema()
    if present := [path for path in contents if path.exists()]:
        raise UsageError(f"{present[0]} exists already, so nothing was written.", "Move it, or give another folder.")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return list(contents)
