"""Planting each defect, to show that the scenarios can fail."""

import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from driverlab.components import defects
from driverlab.errors import UsageError
from driverlab.files import tail
from driverlab.progress import say
from driverlab.reports.results import Results
from driverlab.runner import launch, selection
from driverlab.runner.options import Options
from driverlab.scenario.declaration import Declaration

REPORTS = Path("driverlab-report/mutants")
# A run under a defect mostly waits for a deadline, so several fit on two cores.
AT_ONCE = 3
CONTRACT = "contract/"
Verdicts = Mapping[str, Mapping[str, str]]


def main(select: str | None, only: str | None, *, full: bool) -> int:
    every = {each.id: each for each in launch.collect(Options()).values()}
    contract = {each.id.partition(":")[0]: each for each in launch.collect(Options(check="share-driver")).values()}
    every |= contract
    declared = {identifier: every[identifier] for identifier in selection.select(list(every), select)}
    plan = {}
    for name in [only] if only else defects.names():
        defect = defects.load(name)
        users = [i for i, each in declared.items() if defect.component in [w.name for w in each.components]]
        if aimed := [identifier for identifier in defect.caught_by if identifier in declared]:
            plan[name] = users if full and not aimed[0].startswith(CONTRACT) else aimed
    if not plan:
        raise UsageError("No defect is aimed at the selected scenarios.", "Widen --select.")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        verdicts = dict(zip(plan, pool.map(_try, plan, plan.values()), strict=True))
    print()
    for name, tried in verdicts.items():
        caught = [identifier for identifier, verdict in tried.items() if verdict == "failed"]
        print(f"{name:<36} {', '.join(caught) or '-'}")
    for identifier in sorted(
        {i for tried in verdicts.values() for i, verdict in tried.items() if verdict == "skipped"}
    ):
        print(f"not tried: {identifier} was skipped")
    found = complaints(verdicts, {name: defects.load(name).caught_by for name in plan}, {} if only else declared)
    print("\n".join(found) or f"All {len(plan)} defects were caught, or could not be tried here.")
    return 1 if found else 0


def complaints(verdicts: Verdicts, aims: Mapping[str, list[str]], declared: Mapping[str, Declaration]) -> list[str]:
    """Only `failed` is a catch: an error or an inconclusive run shows nothing about the scenario."""
    found = []
    for name, tried in verdicts.items():
        if set(tried.values()) - {"skipped"} and "failed" not in tried.values():
            found.append(f"{name} survived")
        missed = [identifier for identifier in aims[name] if tried.get(identifier) not in (None, "failed", "skipped")]
        found += [f"{identifier} should catch {name}, but its verdict was {tried[identifier]}" for identifier in missed]
    for identifier, scenario in declared.items():
        seen = {tried.get(identifier) for tried in verdicts.values()}
        if not scenario.control and not seen & {"failed", "skipped"}:
            found.append(f"{identifier} catches no defect")
    return found


def _try(defect: str, identifiers: list[str]) -> dict[str, str]:
    folder = REPORTS / defect
    (folder / "results.json").unlink(missing_ok=True)
    flags = [f"--defect={defect}", f"--select={','.join(identifiers)}", f"--report-dir={folder}"]
    component = defects.load(defect).component
    task = ["check", component, f"--upgrade-from={component}"] if identifiers[0].startswith(CONTRACT) else ["e2e"]
    done = subprocess.run(
        [sys.executable, "-m", "driverlab", *task, *flags, "--workers=1"], capture_output=True, text=True
    )
    verdicts = dict.fromkeys(identifiers, "error")
    if (folder / "results.json").exists():
        for result in Results.model_validate_json((folder / "results.json").read_bytes()).scenarios:
            # A component that does not even start would fail every scenario, and prove none.
            verdicts[result.id.partition(":")[0]] = (
                "error" if result.verdict == "failed" and not result.folder else result.verdict
            )
    else:
        say(tail(done.stderr))
    say(f"{defect}: " + ", ".join(f"{identifier} {verdict}" for identifier, verdict in verdicts.items()))
    return verdicts
