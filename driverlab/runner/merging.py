"""Joining the reports of shards into one."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.explore import coverage
from driverlab.reports import folder as report_folder
from driverlab.reports.results import Result, Results
from driverlab.runner import saved_plans


def merge(directories: Sequence[Path], destination: Path) -> Results:
    """Write the joined report, with copies of the shards' evidence and plans."""
    parts = [(path.parent if path.is_file() else path, report_folder.read(path)) for path in directories]
    for number, (directory, _) in enumerate(parts):
        if directory.resolve() == destination.resolve():
            raise UsageError(f"{directory} is one of the reports to join.", "Choose another --report-dir.")
        if directory.resolve() in (other.resolve() for other, _ in parts[:number]):
            raise UsageError(f"{directory} is given twice.")
    report_folder.prepare(destination)
    scenarios = [
        _copied(result, directory, destination, f"shard-{number}")
        for number, (directory, results) in enumerate(parts, 1)
        for result in results.scenarios
    ]
    shards, finished = [results for _, results in parts], {result.id for result in scenarios}
    merged = Results(
        environment=next((each.environment for each in shards if each.environment), None),
        scenarios=_joined(scenarios),
        seconds=max(each.seconds for each in shards),
        interrupted=any(each.interrupted for each in shards),
        unfinished=list(dict.fromkeys(name for each in shards for name in each.unfinished if name not in finished)),
        missing=list(dict.fromkeys(sentence for each in shards for sentence in each.missing)),
        gone=list(dict.fromkeys(line for each in shards for line in each.gone)),
    )
    merged.account_for({name: rule.reason or "" for each in shards for name, rule in each.rules.items()})
    report_folder.write(destination, merged)
    return merged


def _joined(scenarios: list[Result]) -> list[Result]:
    """A search's findings stand once for each cause, and its coverage once for each area."""
    joined, areas, causes = [], defaultdict[str, list[Result]](list), set()
    for result in sorted(scenarios, key=lambda each: each.replays is not None and not any(each.replays)):
        cause = tuple(failure.identity() for failure in result.failures)
        if result.seed is not None:
            areas[result.id.removeprefix(coverage.PREFIX)].append(result)
        elif not (result.id.startswith("explore/") and cause and cause in causes):
            causes.add(cause)
            joined.append(result)
    for area, parts in areas.items():
        joined.append(coverage.covered(area, ", ".join(dict.fromkeys(str(each.seed) for each in parts)), parts))
    return joined


def _copied(result: Result, source: Path, destination: Path, shard: str) -> Result:
    def copy(name: str) -> str:
        new = report_folder.subfolder(f"{shard}/{name.removeprefix(f'{report_folder.EVIDENCE}/')}", 1)
        found = [path for path in (source / name).rglob("*") if _is_inside(path, source)]
        texts = {str(path.relative_to(source / name)): path.read_text(errors="replace") for path in found}
        report_folder.save_evidence(destination, new, texts)
        return new

    result.folder, result.trials = result.folder and copy(result.folder), list(map(copy, result.trials))
    for failure in (*result.failures, *result.warnings):
        if failure.plan and _is_inside(source / failure.plan, source):
            old, new = source / failure.plan, saved_plans.copy(source / failure.plan, destination)
            failure.plan = new.relative_to(destination).as_posix()
            failure.replay = failure.replay and saved_plans.pointed_at(failure.replay, old.name, new)
            result.command = result.command and saved_plans.pointed_at(result.command, old.name, new)
    return result


def _is_inside(path: Path, report: Path) -> bool:
    """A report may come from anywhere, so no path or link in it leads to this machine's files."""
    return path.is_file() and path.resolve().is_relative_to(report.resolve())
