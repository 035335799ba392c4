"""Saving the plan that leads to a failure, beside the report."""

import itertools
import re
import shlex
from pathlib import Path

from filelock import FileLock

from driverlab import locations
from driverlab.files import write_atomically
from driverlab.plans.plan import Plan
from driverlab.redaction import Redactor
from driverlab.reports.results import Failure
from driverlab.runner.options import Options

FOLDER = "plans"


def save(options: Options, failure: Failure, redactor: Redactor | None = None) -> tuple[Plan, Path]:
    """Set the failure's `plan` and `replay`. A file with other content may be the user's work, so it stays."""
    folder, name = Path(options.report_dir, FOLDER), re.sub(r"\W+", "-", str(failure.rule_id).partition(".")[2])
    fields = failure.model_dump(include={"contract", "volume", "cause", "operations"})
    plan = Plan.model_validate({"format": 1, "component": options.check, "rule": failure.rule_id, **fields})
    path = _written(folder, name, plan.text(folder))
    failure.plan = f"{FOLDER}/{path.name}"
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    failure.replay = options.command("replay", [str(shown)], redactor)
    return plan, path


def copy(plan: Path, report: Path) -> Path:
    """Put another report's plan, and its page, into this one. Its component's path stays as it is written."""
    path = _written(report / FOLDER, plan.stem, plan.read_text())
    page = plan.with_suffix(".md")
    if page.is_file() and not page.is_symlink() and not path.with_suffix(".md").exists():
        write_atomically(path.with_suffix(".md"), page.read_bytes(), 0o644)
    return path


def pointed_at(command: str, name: str, path: Path) -> str:
    """Return a command that replays the plan of this name, with the plan's new path."""
    return re.sub(
        rf"(?<= replay )('[^']*/{re.escape(name)}'|\S*/{re.escape(name)})", lambda _: shlex.quote(str(path)), command
    )


def _written(folder: Path, name: str, text: str) -> Path:
    paths = (folder / f"{name}{f'-{number}' if number > 1 else ''}.yaml" for number in itertools.count(1))
    with FileLock(locations.home() / "plans.lock"):
        path = next(each for each in paths if not each.exists() or each.read_bytes() == text.encode())
        return write_atomically(path, text, 0o644)
