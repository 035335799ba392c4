"""The report folder, which may be one that holds a user's own files too."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydantic_core

from driverlab.errors import UsageError
from driverlab.files import write_atomically
from driverlab.reports import github, html, junit
from driverlab.reports.results import Results

# Not "scenarios": with --report-dir . that would be the user's own folder.
EVIDENCE = "evidence"
MARK = ".driverlab"
"""Lists the files under EVIDENCE that are `own` once a run has ended, and until then those that are `foreign`."""
# How each of our reports begins.
SIGNATURES = {
    "results.json": rb'\{\s*"format": ?1,\s*"environment":',
    "junit.xml": rb'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="driverlab"',
    "report.html": rb"(?s)<!doctype html>.*<title>driverlab: ",
}
EVIDENCE_NAME = re.compile(r".+/(history\.json|objects\.yaml|(pods|nodes|control-plane)/.+\.log)")
LONGEST_NAME = 80


def prepare(folder: Path, *, clear: bool = True) -> None:
    """Clear out the last run's report, and nothing else. If a user's file is in the way, touch nothing."""
    evidence = folder / EVIDENCE
    try:
        if clear:
            present = _files(evidence)
            own = _own(evidence, present)
            _refuse_foreign(folder, present - own)
            for path in [*(folder / name for name in SIGNATURES), *(evidence / name for name in own)]:
                path.unlink(missing_ok=True)
            for emptied in sorted({parent for name in own for parent in Path(name).parents[:-1]}, reverse=True):
                with suppress(OSError):
                    (evidence / emptied).rmdir()
            write_atomically(evidence / MARK, json.dumps({"foreign": sorted(present - own)}), 0o644)
        evidence.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write the report to {folder}: {error}.", "Choose another --report-dir.") from None


def subfolder(identifier: str, run: int) -> str:
    """A folder for this id alone, also where file names ignore case."""
    head, parameters = re.split(r"(?=[:\[])|$", identifier, maxsplit=1)
    *folders, name = head.split("/")
    parts = [re.sub(r"[^\w:-]+", "_", part, flags=re.ASCII)[:LONGEST_NAME] for part in [*folders, name + parameters]]
    path = "/".join(part or "_" for part in parts)
    if path != identifier.lower() or path != identifier or re.search(r"-run-\d+$", path):
        path += "+" + hashlib.sha256(identifier.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{EVIDENCE}/{path.replace(':', '.')}" + (f"-run-{run}" if run > 1 else "")


def write(folder: Path, results: Results) -> None:
    data = _encodable(results.model_dump(warnings=False))
    text = pydantic_core.to_json(data, indent=1, inf_nan_mode="null", serialize_unknown=True)
    write_atomically(folder / "results.json", text, 0o644)
    write_atomically(folder / "junit.xml", junit.render(results), 0o644)
    write_atomically(folder / "report.html", html.render(results, folder), 0o644)
    if (evidence := folder / EVIDENCE).joinpath(MARK).exists():
        write_atomically(evidence / MARK, json.dumps({"own": sorted(_own(evidence, _files(evidence)))}), 0o644)
    github.announce(results)


def _files(evidence: Path) -> set[str]:
    found = (Path(parent, name) for parent, _, names in os.walk(evidence) for name in names)
    return {path.relative_to(evidence).as_posix() for path in found} - {MARK}


def _own(evidence: Path, present: set[str]) -> set[str]:
    try:
        listed = json.loads((evidence / MARK).read_bytes())
        return present & set(listed["own"]) if "own" in listed else present - set(listed["foreign"])
    except FileNotFoundError:
        return set()
    except (ValueError, LookupError, TypeError):
        # The first release left its mark empty.
        return set(filter(EVIDENCE_NAME.fullmatch, present))


def _refuse_foreign(folder: Path, in_evidence: set[str]) -> None:
    marked = (folder / EVIDENCE / MARK).exists()
    foreign = [name for name in SIGNATURES if os.path.lexists(folder / name) and not _is_report(folder / name)]
    foreign += [f"{EVIDENCE}/{name}" for name in sorted(in_evidence) if not marked or EVIDENCE_NAME.fullmatch(name)]
    if foreign:
        raise UsageError(
            f"{folder} holds {', '.join(foreign[:5])}, which driverlab did not write. Nothing was changed.",
            "Choose another --report-dir, or move them.",
        )


def _is_report(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(SIGNATURES[path.name], file.read(1000)))


def _encodable(value: Any) -> Any:
    """A file name that is not UTF-8 reaches Python as lone surrogates."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
