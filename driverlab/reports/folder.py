"""The report directory, which may be one that holds a user's own files too."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydantic_core

from driverlab.errors import UsageError
from driverlab.files import write_atomically
from driverlab.reports import github, html, junit
from driverlab.reports.results import Results

# Not "scenarios": with --report-dir . that would be the user's own directory.
EVIDENCE = "evidence"
MARK = ".driverlab"
"""Lists our files under EVIDENCE, a line of JSON for each batch. A file is listed before it is written."""
# How each of our reports begins.
SIGNATURES = {
    "results.json": rb'\{\s*"format": ?1,\s*"environment":',
    "junit.xml": rb'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="driverlab"',
    "report.html": rb"(?s)<!doctype html>.*<title>driverlab: ",
}
EVIDENCE_NAME = re.compile(r".+/(history\.json|objects\.yaml|(pods|nodes|control-plane)/.+\.log)")
LONGEST_NAME = 80
_locked: set[tuple[int, int]] = set()


def prepare(folder: Path, *, clear: bool = True) -> None:
    """Clear out the last run's report, and nothing else. If a user's file is in the way, touch nothing."""
    evidence = folder / EVIDENCE
    try:
        if clear:
            _lock(folder)
            present = _files(evidence)
            own = _own(evidence, present)
            _refuse_foreign(folder, present - own)
            for path in [*(folder / name for name in SIGNATURES), *(evidence / name for name in own)]:
                path.unlink(missing_ok=True)
            for emptied in sorted({parent for name in own for parent in Path(name).parents[:-1]}, reverse=True):
                with suppress(OSError):
                    (evidence / emptied).rmdir()
            write_atomically(evidence / MARK, json.dumps({"own": []}), 0o644)
        evidence.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write the report to {folder}: {error}.", "Choose another --report-dir.") from None


def read(path: Path) -> Results:
    """Return the results of a report, given by its directory or by that file."""
    try:
        return Results.model_validate_json((path if path.is_file() else path / "results.json").read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} holds no readable results.json.", str(error).partition("\n")[0]) from None


def save_evidence(folder: Path, scenario: str, files: Mapping[str, str]) -> None:
    """Write files into a scenario's directory, as `subfolder` names it, and mark them as ours."""
    names = [Path(scenario, name).relative_to(EVIDENCE).as_posix() for name in files]
    (folder / EVIDENCE).mkdir(parents=True, exist_ok=True)
    with open(folder / EVIDENCE / MARK, "ab", buffering=0) as mark:
        mark.write(f"\n{json.dumps({'own': names})}".encode())
    for name, text in files.items():
        write_atomically(folder / scenario / name, text.encode(errors="replace"), 0o644)


def subfolder(identifier: str, run: int) -> str:
    """Return a directory for this id alone, also where file names ignore case."""
    head, parameters = re.split(r"(?=[:\[])|$", identifier, maxsplit=1)
    *folders, name = head.split("/")
    parts = [re.sub(r"[^\w:-]+", "_", part, flags=re.ASCII)[:LONGEST_NAME] for part in [*folders, name + parameters]]
    path = "/".join(part or "_" for part in parts)
    if path != identifier.lower() or path != identifier or re.search(r"-run-\d+$", path):
        path += "+" + hashlib.sha256(identifier.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{EVIDENCE}/{path.replace(':', '.')}" + (f"-run-{run}" if run > 1 else "")


def save_results(folder: Path, results: Results) -> None:
    """Write results.json alone. This is done after each scenario, so that a run which is killed keeps its results."""
    _lock(folder)
    _refuse_foreign(folder, set())
    data = _encodable(results.model_dump(warnings=False))
    text = pydantic_core.to_json(data, indent=1, inf_nan_mode="null", serialize_unknown=True)
    write_atomically(folder / "results.json", text, 0o644)


def write(folder: Path, results: Results) -> None:
    save_results(folder, results)
    write_atomically(folder / "junit.xml", junit.render(results), 0o644)
    write_atomically(folder / "report.html", html.render(results, folder), 0o644)
    github.announce(results)


def _lock(folder: Path) -> None:
    """Keep other runs out of the directory until this process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    found = folder.stat()
    if (found.st_dev, found.st_ino) in _locked:
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UsageError(f"Another run is writing its report to {folder}.", "Choose another --report-dir.") from None
    _locked.add((found.st_dev, found.st_ino))


def _files(evidence: Path) -> set[str]:
    found = (Path(parent, name) for parent, _, names in os.walk(evidence) for name in names)
    return {path.relative_to(evidence).as_posix() for path in found} - {MARK}


def _own(evidence: Path, present: set[str]) -> set[str]:
    try:
        lines = (evidence / MARK).read_bytes().splitlines()
    except FileNotFoundError:
        return set()
    named_as_ours = set(filter(EVIDENCE_NAME.fullmatch, present))
    # An earlier release left its mark empty, or listed what was not its own until its run had ended.
    own = set() if lines else named_as_ours
    for line in lines:
        with suppress(ValueError, LookupError, TypeError):
            listed = json.loads(line)
            own |= present & set(listed["own"]) if "own" in listed else named_as_ours - set(listed["foreign"])
    return own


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
