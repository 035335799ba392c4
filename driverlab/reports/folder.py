"""The report folder."""

import re
import shutil
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.files import write_atomically
from driverlab.reports import github, html, junit
from driverlab.reports.results import Results

# Not "scenarios": with --report-dir . that would be the user's own folder.
EVIDENCE = "evidence"
MARK = ".driverlab"


def prepare(folder: Path, *, clear: bool = True) -> None:
    """Clear out the last run's report, and nothing else."""
    try:
        if clear and (folder / EVIDENCE / MARK).exists():
            shutil.rmtree(folder / EVIDENCE)
        for name in ("results.json", "junit.xml", "report.html"):
            (folder / name).unlink(missing_ok=True)
        (folder / EVIDENCE).mkdir(parents=True, exist_ok=not clear)
        (folder / EVIDENCE / MARK).touch()
    except OSError as error:
        raise UsageError(f"Cannot write the report to {folder}: {error}.", "Choose another --report-dir.") from None


def subfolder(identifier: str, run: int) -> str:
    parts = [re.sub(r"[^\w-]+", "_", part) for part in identifier.split("/")]
    return "/".join([EVIDENCE, *parts]) + f"-run-{run}" * (run > 1)


def write(folder: Path, results: Results) -> None:
    write_atomically(folder / "results.json", results.model_dump_json(indent=1), 0o644)
    write_atomically(folder / "junit.xml", junit.render(results), 0o644)
    write_atomically(folder / "report.html", html.render(results, folder), 0o644)
    github.announce(results)
