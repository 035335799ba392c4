"""`explore`: dividing the search among workers, and reporting what they found."""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path

from driverlab.components.catalogue import CHECKED
from driverlab.errors import UsageError
from driverlab.explore import telling
from driverlab.files import write_atomically
from driverlab.interrupts import unwind_on_termination
from driverlab.progress import say
from driverlab.providers import environments, planning
from driverlab.redaction import Redactor
from driverlab.reports import folder as report_folder
from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import evidence, launch, saved_plans, selection
from driverlab.runner.claims import Claims
from driverlab.runner.options import Options
from driverlab.runner.search import Finding, Search, SearchResult

Share = tuple[int, int]
PROGRESS_SECONDS = 2


def explore(options: Options, minutes: float, seed: str, workers: int | None) -> Results:
    options.validate()
    spec, catalogue, began = options.spec(), options.catalogue(), time.monotonic()
    component = catalogue.find(CHECKED)
    if planning.is_borrowed(spec):
        raise UsageError("explore needs clusters of its own.", "Leave out --provider.")
    launch.examine_components(options, [component])
    assert component.file.csi
    names = [volume.name for volume in component.file.csi.volumes]
    volumes = [name for name in names if name in selection.select(names, options.select)]
    folder = Path(options.report_dir)
    report_folder.prepare(folder)
    count = workers or planning.most_environments(spec)
    shard, shards = options.shard_numbers()
    say(f"Exploring {component.name} for {minutes:g} minutes, with --seed {seed}")
    shares = [((shard - 1) * count + number, shards * count) for number in range(count)]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            own = replace(options, shard=None, select=None)

            def save_progress() -> None:
                outcomes = [pickle.loads(path.read_bytes()) for path in Path(scratch).glob("*.progress")]
                results = _results(options, outcomes, seed)
                results.interrupted = True
                report_folder.save_results(folder, results)

            search = partial(_search, own, seed, minutes * 60, volumes, Path(scratch))
            outcomes = _search_all(search, shares, save_progress)
    finally:
        environments.sweep()
    results = _results(options, outcomes, seed)
    results.seconds = round(time.monotonic() - began, 2)
    report_folder.write(folder, results)
    terminal = Terminal(sys.stdout, folder)
    for number, result in enumerate(results.scenarios, 1):
        terminal.finished(result, number, len(results.scenarios))
    terminal.summary(results)
    return results


def _search(
    options: Options, seed: str, seconds: float, volumes: list[str], scratch: Path, share: Share
) -> SearchResult:
    unwind_on_termination()
    search = Search(options, seed, seconds, share, Claims(scratch))
    search.on_progress = lambda outcome: write_atomically(scratch / f"{share[0]}.progress", pickle.dumps(outcome))
    return search.run(volumes)


def _search_all(
    search: Callable[[Share], SearchResult], shares: list[Share], meanwhile: Callable[[], None]
) -> list[SearchResult]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(shares), context, _end_with_parent) as pool:
        futures = [pool.submit(search, share) for share in shares]
        try:
            while wait(futures, PROGRESS_SECONDS).not_done:
                meanwhile()
            return [future.result() for future in futures]
        except KeyboardInterrupt:
            # Each worker then returns what it has found so far.
            for child in multiprocessing.active_children():
                child.terminate()
            return [future.result() for future in futures]


def _end_with_parent() -> None:
    """A worker is stopped by its parent, and only once: a terminal's Ctrl-C reaches them all."""
    signal.signal(signal.SIGINT, lambda *_: None)
    parent = multiprocessing.parent_process()
    assert parent

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _results(options: Options, outcomes: list[SearchResult], seed: str) -> Results:
    results = Results(interrupted=any(outcome.interrupted for outcome in outcomes))
    results.environment = next((outcome.environment for outcome in outcomes if outcome.environment), None)
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    findings.sort(key=lambda finding: (not any(finding.replays), len(finding.operations)))
    for finding in {finding.failure.identity(): finding for finding in reversed(findings)}.values():
        results.scenarios.insert(0, _reported(options, finding))
    others = {(each.verdict, each.reason): each for outcome in outcomes for each in outcome.others}
    results.scenarios += [each.model_copy(update={"command": None}) for each in others.values()]
    searches = [search for outcome in outcomes for search in outcome.searches]
    for volume in dict.fromkeys(search.volume for search in searches):
        own = [search for search in searches if search.volume == volume]
        found, tried = ([strike for each in own for strike in getattr(each, part)] for part in ("found", "tried"))
        histories = sum(search.histories for search in own)
        told = f"{volume}: {len(set(tried))} of {len(set(found))} points and {histories} histories, with --seed {seed}."
        results.scenarios.append(
            Result(
                id=f"explore/covered:{volume}",
                verdict="passed" if tried or histories else "skipped",
                title="What the search covered",
                reason=None if tried or histories else "the time was up before the first trial",
                counts={"points": len(set(tried)), "histories": histories},
                notes=[told, *(f"{volume}: {line}" for line in telling.coverage(found, tried))],
            )
        )
    for last in results.scenarios[-1:]:
        last.accepted = [each for outcome in outcomes for each in outcome.accepted]
        last.warnings = [each for outcome in outcomes for each in outcome.warnings]
    return results


def _reported(options: Options, finding: Finding) -> Result:
    """Saves its plan and its page. A failure that no replay showed again is no finding."""
    redactor, again = Redactor(), sum(finding.replays)
    evidence.learn_inputs(redactor, options, [])
    operations = [operation.written() for operation in finding.operations]
    failure = finding.failure.model_copy(update={"volume": finding.volume, "operations": operations})
    if not finding.is_done:
        unsure = {"id": f"explore/{failure.rule_id}", "verdict": "inconclusive", "failures": [failure]}
        return finding.result.model_copy(update=unsure | {"notes": ["It has not been replayed."], "command": None})
    saved_plans.save(options, failure, redactor)
    command, failure.replay = failure.replay, None
    path = Path(options.report_dir, str(failure.plan))
    replays = f"It failed {again} of {len(finding.replays)} replays, each in a new environment."
    if not path.with_suffix(".md").exists():
        page = telling.markdown(failure, saved_plans.plan_of(options, failure), path.read_text(), replays)
        write_atomically(path.with_suffix(".md"), page, 0o644)
    changes = {
        "id": f"explore/{path.stem}",
        "verdict": "failed" if again else "inconclusive",
        "title": failure.cause,
        "reason": failure.headline(),
        "failures": [failure],
        "warnings": [],
        "notes": [replays],
        "command": command,
    }
    return finding.result.model_copy(update=changes)
