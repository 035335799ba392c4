"""Planting each defect, to show that the scenarios can fail."""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse
from pathlib import Path

from driverlab import locations
from driverlab.components import defects
from driverlab.contracts.chart.rules import REUSED_VALUES
from driverlab.contracts.choosing import FOLDERS
from driverlab.errors import UsageError
from driverlab.files import tail, write_atomically
from driverlab.progress import say
from driverlab.reports.results import Result, Results
from driverlab.runner import judging, launch, selection
from driverlab.runner.options import Options
from driverlab.scenario.declaration import Declaration

REPORTS = Path("driverlab-report/mutants")
RECORDS = locations.bundled() / "tests/contracts/records/faulty"
# A run under a defect mostly waits for a deadline, so several fit on two cores.
AT_ONCE = 3
# A sound component for each contract, by which its scenarios are listed.
CHECKED = ("share-driver", "ready-webhook", "plugin-installer")
SPECIMEN = locations.bundled() / "fixtures/specimen"
Verdicts = Mapping[str, Mapping[str, str]]


def defect_sources() -> dict[str, str]:
    """Return what --defect takes for each: a bundled defect's name, or the path of one of the specimen's."""
    own = {f"specimen-{path.stem}": str(path) for path in sorted(SPECIMEN.glob("defects/*.yaml"))}
    return {name: name for name in defects.names()} | own


def main(select: str | None, only: str | None, *, full: bool) -> int:
    every = {each.id: each for each in launch.collect(Options()).values()}
    every |= {_scenario(each.id): each for name in CHECKED for each in launch.collect(Options(check=name)).values()}
    declared = {identifier: every[identifier] for identifier in selection.select(list(every), select)}
    sources, plan = defect_sources(), {}
    chosen = selection.select(list(sources), only) if only else sources
    loaded = {name: defects.load(source) for name, source in sources.items() if name in chosen}
    for name, defect in loaded.items():
        users = [i for i, each in declared.items() if defect.component in [w.name for w in each.components]]
        if aimed := [identifier for identifier in defect.caught_by if _scenario(identifier) in declared]:
            plan[name] = [*users, *filter(is_generic, aimed)] if full and not is_generic(aimed[0]) else aimed
    if not plan:
        raise UsageError("No defect is aimed at the selected scenarios.", "Widen --select.")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        verdicts = dict(zip(plan, pool.map(_try, plan, map(sources.get, plan), plan.values()), strict=True))
    print()
    for name, tried in verdicts.items():
        caught = [identifier for identifier, verdict in tried.items() if verdict == "failed"]
        print(f"{name:<36} {', '.join(caught) or '-'}")
    for identifier in sorted(
        {i for tried in verdicts.values() for i, verdict in tried.items() if verdict == "skipped"}
    ):
        print(f"not tried: {identifier} was skipped")
    found = complaints(
        verdicts, {name: list(map(_scenario, loaded[name].caught_by)) for name in plan}, {} if only else declared
    )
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


def verdict_under(result: Result, rule: str | None) -> str:
    """With a rule, a catch is a report of that rule, as a failure or as a warning."""
    # A component that does not even start would fail every scenario, and prove none.
    if result.verdict == "failed" and not result.folder:
        return "error"
    if not rule or result.verdict in ("skipped", "error"):
        return result.verdict
    reported = {each.rule_id for each in (*result.failures, *result.warnings)}
    return "failed" if rule in reported else f"{result.verdict} without {rule}"


def store_records() -> None:
    """Keep, for each defect that names a rule, the record of a scenario in which it broke that rule."""
    for name, source in defect_sources().items():
        rule = defects.load(source).breaks
        for report in (path for path in (REPORTS / name, REPORTS / f"{name}-check") if rule and path.exists()):
            for result in Results.model_validate_json((report / "results.json").read_bytes()).scenarios:
                if result.folder and verdict_under(result, rule) == "failed":
                    record = (report / result.folder / judging.FILE).read_bytes()
                    write_atomically(RECORDS / f"{name}.json.gz", gzip.compress(record, mtime=0), 0o644)


def _scenario(identifier: str) -> str:
    return identifier.partition(":")[0]


def is_generic(identifier: str) -> bool:
    """Say whether it is one of `check`'s."""
    return identifier.partition("/")[0] in FOLDERS


def _try(name: str, source: str, identifiers: list[str]) -> dict[str, str]:
    generic, own = list(filter(is_generic, identifiers)), list(filterfalse(is_generic, identifiers))
    verdicts = _run(name, source, own, REPORTS / name) if own else {}
    return verdicts | (_run(name, source, generic, REPORTS / (f"{name}-check" if own else name)) if generic else {})


def _sound_copy(component: str, directory: Path) -> Path:
    """Return a bundled component under a path where no defect is planted in it."""
    for part in defects.COPIED:
        shutil.copytree(locations.bundled() / part, directory / part, dirs_exist_ok=True)
    return directory.resolve() / "deploy" / component


def _run(name: str, source: str, identifiers: list[str], folder: Path) -> dict[str, str]:
    defect, generic = defects.load(source), is_generic(identifiers[0])
    flags = [f"--defect={source}", f"--select={','.join(identifiers)}", f"--report-dir={folder}"]
    component = defect.component if source == name else str(SPECIMEN)
    older = [f"--upgrade-from={component}"] if identifiers[0].startswith("contract/") else []
    if defect.breaks == REUSED_VALUES.id:
        older = [f"--upgrade-from={_sound_copy(component, folder.with_name(f'{name}-older'))}"]
    task = ["check", component, *older] if generic else ["e2e"]
    shutil.rmtree(folder, ignore_errors=True)
    done = subprocess.run(
        [sys.executable, "-m", "driverlab", *task, *flags, "--workers=1"], capture_output=True, text=True
    )
    verdicts = dict.fromkeys(map(_scenario, identifiers), "error")
    if (folder / "results.json").exists():
        for result in Results.model_validate_json((folder / "results.json").read_bytes()).scenarios:
            verdicts[_scenario(result.id)] = verdict_under(result, defect.breaks if generic else None)
    else:
        say(tail(done.stderr))
    say(f"{name}: " + ", ".join(f"{identifier} {verdict}" for identifier, verdict in verdicts.items()))
    return verdicts
