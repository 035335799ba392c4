"""A copy of the specimen driver that stands on its own, with a bug to find."""

import shutil
from pathlib import Path

from driverlab import locations
from driverlab.components import defects, scaffold
from driverlab.errors import UsageError
from driverlab.files import write_atomically

BUG = "stays-busy"
# The parts of the bundled systems' code that the specimen imports.
SHARED = ("common", "sidecars")


def copy_to(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists already, so nothing was written.", "Give a new directory.")
    original, runtime = locations.bundled() / "fixtures/specimen", locations.bundled() / "runtime"
    left_out = shutil.ignore_patterns("defects", "plans", "__pycache__")
    flawed = defects.planted_in(str(original / f"defects/{BUG}.yaml"), original, ())
    shutil.copytree(flawed, folder, ignore=left_out, dirs_exist_ok=True)
    for part in SHARED:
        shutil.copytree(runtime / part, folder / "runtime" / part, ignore=left_out)
    component = (folder / "component.yaml").read_text().replace("../../runtime", "runtime")
    write_atomically(folder / "component.yaml", component, 0o644)
    write_atomically(folder / scaffold.WORKFLOW, (scaffold.TEMPLATES / "workflow.yaml").read_text(), 0o644)
