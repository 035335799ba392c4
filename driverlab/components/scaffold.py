"""The first files of a user's own component."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from driverlab.components.inference import writing
from driverlab.components.inference.draft import Draft
from driverlab.components.model import ComponentFile
from driverlab.errors import UsageError
from driverlab.files import write_atomically

TEMPLATES = Path(__file__).with_name("templates")
WORKFLOW = ".github/workflows/driverlab.yaml"
NIGHTLY = ".github/workflows/driverlab-explore.yaml"
RUN_LINE = re.compile(r"(?m)^ +sudo .* driverlab (check|explore) .*\n")
UNKNOWN_SOURCE = "git+https://example.invalid/driverlab@COMMIT"
SCHEMA_LINE = "# yaml-language-server: $schema=component.schema.json\n"
FILES = {
    "component.yaml": "component.yaml",
    "scenarios/test_first.py": "test_first.py.txt",
}


def schema() -> str:
    return (
        json.dumps(
            {"$schema": "https://json-schema.org/draft/2020-12/schema", **ComponentFile.model_json_schema()}, indent=1
        )
        + "\n"
    )


def own_source() -> str | None:
    """Return the Git address and commit from which pip has installed driverlab, if a CI job could use them too."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("driverlab").read_text("direct_url.json") or "{}")
        if (commit := origin.get("vcs_info", {}).get("commit_id")) and origin["url"].startswith("https://"):
            return f"git+{re.sub('(?<=://)[^/@]*@', '', origin['url'])}@{commit}"
    return None


def write(folder: Path, found: Draft | None = None, *, nightly: bool = False) -> list[Path]:
    """Without a draft, component.yaml is a commented example. A file that exists is never replaced."""
    contents = {name: (TEMPLATES / template).read_text() for name, template in FILES.items()}
    contents["component.schema.json"] = schema()
    if found:
        contents |= writing.files(found, folder.resolve())
        contents["component.yaml"] = SCHEMA_LINE + contents["component.yaml"]
    if found and not found.choices:
        contents["scenarios/test_first.py"] = (TEMPLATES / "test_restart.py.txt").read_text()
    contents |= workflows(found.variables if found else [], nightly=nightly)
    return write_all(folder, contents)


def workflows(variables: Sequence[str], *, nightly: bool) -> dict[str, str]:
    """`variables` are those that stand for secrets."""
    lines = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in variables)
    contents = {}
    for name, template in {WORKFLOW: "workflow.yaml", **({NIGHTLY: "nightly.yaml"} if nightly else {})}.items():
        text = (TEMPLATES / template).read_text().replace("SOURCE_OF_DRIVERLAB", own_source() or UNKNOWN_SOURCE)
        contents[name] = RUN_LINE.sub(lambda line: f"{line[0]}        env:\n{lines}", text) if lines else text
    return contents


def write_all(folder: Path, contents: dict[str, str]) -> list[Path]:
    if present := [folder / name for name in contents if os.path.lexists(folder / name)]:
        raise UsageError(f"{present[0]} exists already, so nothing was written.", "Move it, or give another directory.")
    return [write_atomically(folder / name, content, 0o644) for name, content in contents.items()]
