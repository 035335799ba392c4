"""What a search has found, as results."""

from collections.abc import Callable
from pathlib import Path

from driverlab.explore import coverage, markdown
from driverlab.explore.leads import Lead
from driverlab.explore.search import Progress, Search
from driverlab.explore.trials import Cause
from driverlab.files import write_atomically
from driverlab.plans.plan import Plan
from driverlab.reports.results import Failure, Result, Results, summed

SavePlan = Callable[[Failure], tuple[Plan, Path]]


def results_of(search: Search, seed: str, save_plan: SavePlan) -> Results:
    results = Results(interrupted=search.interrupted, environment=search.environment)
    best: dict[Cause, Lead] = {}
    for lead in sorted(search.all_leads(), key=lambda each: (not any(each.replays), not each.is_taken, each.size)):
        best.setdefault(lead.failure.identity(), lead)
    results.scenarios += [_reported(lead, save_plan) for lead in best.values()]
    others = {(each.verdict, each.reason): each for each in search.others}
    results.scenarios += [each.model_copy(update={"command": None}) for each in others.values()]
    results.scenarios += [coverage.covered(str(each.area), seed, [_part(each)]) for each in search.areas]
    results.scenarios[-1].accepted = list(search.accepted.values())
    results.scenarios[-1].warnings = list(search.warnings.values())
    results.missing = [f"{each.area}: {each.notes[-1]}" for each in search.areas if each.notes and not each.sequences]
    return results


def _part(progress: Progress) -> Result:
    return Result(
        id="",
        verdict="passed",
        seconds=round(progress.last_point, 1),
        counts={"histories": progress.sequences_done, "next": progress.sequences_begun},
        points=list(progress.points.found.values()),
        remarks=progress.notes,
        rules=summed(result.rules for result in progress.passed),
        trials=[result.folder for result in progress.passed if result.folder and result.verdict == "passed"],
    )


def _reported(lead: Lead, save_plan: SavePlan) -> Result:
    """Save its plan and its page. A failure that no replay showed again is no finding."""
    failure = lead.failure.model_copy(update={"operations": [line.written() for line in lead.lines]})
    result = lead.trial.result.model_copy(
        update={"failures": [failure], "warnings": [], "accepted": [], "command": None}
    )
    result.verdict, result.replays = "failed" if any(lead.replays) else "inconclusive", lead.replays
    result.title, result.reason = str(failure.cause), failure.headline()
    result.notes = [f"It failed {sum(lead.replays)} of {len(lead.replays)} replays, each in a new environment."]
    if lead.is_done:
        plan, path = save_plan(failure)
        result.id, result.command, failure.replay = f"explore/{path.stem}", failure.replay, None
        if not path.with_suffix(".md").exists():
            page = markdown.page(failure, plan, path.read_text(), result.notes[0])
            write_atomically(path.with_suffix(".md"), page, 0o644)
    return result
