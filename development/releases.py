"""Running an earlier release beside this checkout."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from development.timing import Trial
from driverlab import locations

RELEASE = "1131d2a"
ROOT = Path(__file__).resolve().parent.parent


def side_by_side(measure: Callable[[Path], float]) -> dict[str, Trial]:
    """Each has first made one cluster and its images, so that neither pays for an empty cache."""
    roots = {f"release {RELEASE}": _checkout(), "this checkout": ROOT}
    for root in roots.values():
        results_of(root, "check", "fixtures/specimen", "--select=contract/failing-steps:folder")
    return {name: partial(measure, root) for name, root in roots.items()}


def results_of(root: Path, *command: str) -> Any:
    """Run a task in a checkout, which must succeed."""
    program = [sys.executable, "-m", "driverlab"] if root == ROOT else [str(root / "inv")]
    with tempfile.TemporaryDirectory() as report:
        argv, variables = [*program, *command, f"--report-dir={report}"], {**os.environ, "PYTHONPATH": ""}
        done = subprocess.run(
            argv, cwd=root, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if done.returncode:
            sys.exit(f"`{command[0]}` failed in {root}, so its time would mean nothing:\n{done.stdout}")
        return json.loads(Path(report, "results.json").read_bytes())


def _checkout() -> Path:
    root = locations.cache() / f"release-{RELEASE}"
    if not (root / "inv").exists():
        root.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=root, input=archive, check=True)
    return root
