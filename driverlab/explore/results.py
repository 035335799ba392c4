"""What the workers of a search have found, as results."""

from collections.abc import Callable
from pathlib import Path

from driverlab.explore import markdown, points
from driverlab.explore.search import Lead, Outcome, SampleSearch
from driverlab.files import write_atomically
from driverlab.plans.plan import Plan
from driverlab.reports.results import Failure, Result, Results, summed

SavePlan = Callable[[Failure], tuple[Plan, Path]]


def results_of(outcomes: list[Outcome], seed: str, save_plan: SavePlan) -> Results:
    results = Results(interrupted=any(outcome.interrupted for outcome in outcomes))
    results.environment = next((outcome.environment for outcome in outcomes if outcome.environment), None)
    leads = [lead for outcome in outcomes for lead in outcome.leads]
    best: dict[object, Lead] = {}
    for lead in sorted(leads, key=lambda lead: (not any(lead.replays), len(lead.lines))):
        best.setdefault(lead.failure.identity(), lead)
    results.scenarios += [_reported(lead, save_plan) for lead in best.values()]
    others = {(each.verdict, each.reason): each for outcome in outcomes for each in outcome.others}
    results.scenarios += [each.model_copy(update={"command": None}) for each in others.values()]
    searches = [search for outcome in outcomes for search in outcome.searches]
    for sample in dict.fromkeys(search.sample for search in searches):
        results.scenarios.append(_covered([search for search in searches if search.sample == sample], seed))
    if results.scenarios:
        results.scenarios[-1].accepted = [each for outcome in outcomes for each in outcome.accepted]
        results.scenarios[-1].warnings = [each for outcome in outcomes for each in outcome.warnings]
    return results


def _covered(searches: list[SampleSearch], seed: str) -> Result:
    sample, passed = searches[0].sample, [result for search in searches for result in search.passed]
    found = {point for search in searches for point in search.survey.points}
    tried = {point for search in searches for point in search.tried}
    sequences = sum(search.sequences for search in searches)
    lines = [f"{len(tried)} of {len(found)} points and {sequences} sequences, with --seed {seed}."]
    return Result(
        id=f"explore/covered:{sample}",
        verdict="passed" if tried or sequences else "skipped",
        title="What the search covered",
        reason=None if tried or sequences else "the time was up before the first trial",
        counts={"points": len(tried), "histories": sequences},
        notes=[f"{sample}: {line}" for line in [*lines, *points.coverage(found, tried)]],
        rules=summed(result.rules for result in passed),
        trials=[result.folder for result in passed if result.folder],
    )


def _reported(lead: Lead, save_plan: SavePlan) -> Result:
    """Save its plan and its page. A failure that no replay showed again is no finding."""
    failure = lead.failure.model_copy(update={"operations": [line.written() for line in lead.lines]})
    result = lead.result.model_copy(update={"failures": [failure], "warnings": [], "accepted": [], "command": None})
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
