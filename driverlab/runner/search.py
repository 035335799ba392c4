"""One worker's share of `explore`: trial after trial, until its time is up."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from driverlab.components.catalogue import CHECKED
from driverlab.contracts.csi import copies, sizes, trials
from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.operations import Execution, Operation
from driverlab.contracts.csi.strikes import Strike
from driverlab.explore import histories, points, shrinking
from driverlab.explore.plans import lives_for
from driverlab.progress import say
from driverlab.providers.protocol import Capability
from driverlab.reports.results import EnvironmentSummary, Failure, Result
from driverlab.runner.claims import Claims
from driverlab.runner.environment_cache import EnvironmentCache, Unmet
from driverlab.runner.options import Options
from driverlab.runner.scenario_run import ScenarioRun
from driverlab.scenario.csi.checked import Checked
from driverlab.scenario.declaration import ComponentRequest, Declaration

POINTS_PER_HISTORY, REPLAYS, SHRINK_TRIALS = 3, 2, 5
NEEDS = {
    "restart-kubelet": "node-faults",
    "reboot": "node-faults",
    "api-outage": "api-restart",
    "power-cut": "power-cut",
}


@dataclass
class VolumeSearch:
    """What there is to try on one sample volume."""

    volume: str
    found: list[Strike] = field(default_factory=list)
    waiting: list[Strike] = field(default_factory=list)
    tried: list[Strike] = field(default_factory=list)
    verbs: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    histories: int = 0
    has_files: bool = False


@dataclass
class Finding:
    volume: str
    operations: list[Operation]
    failure: Failure
    result: Result
    replays: list[bool] = field(default_factory=list)
    is_done: bool = False
    """Its plan will change no more, and can be saved."""


@dataclass
class SearchResult:
    searches: list[VolumeSearch] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    others: list[Result] = field(default_factory=list)
    """The surveys that did not pass, and the trials that ended in neither a pass nor a finding."""
    accepted: list[Failure] = field(default_factory=list)
    warnings: list[Failure] = field(default_factory=list)
    environment: EnvironmentSummary | None = None
    interrupted: bool = False


class Search:
    def __init__(self, options: Options, seed: str, seconds: float, share: tuple[int, int], claims: Claims) -> None:
        """`share` is this worker's number, from 0, and the number of workers in all shards."""
        self.seed, self.share, self.outcome = seed, share, SearchResult()
        self._claims = claims
        self.on_progress: Callable[[SearchResult], object] = lambda _: None
        self._until = time.monotonic() + seconds
        self._environments = EnvironmentCache(options)
        self._asked = Checked(self._environments.catalogue.find(CHECKED), options.upgrade_from)
        self._numbers = itertools.count(1)
        self._seen: set[tuple[str | None, str]] = set()

    def run(self, volumes: list[str]) -> SearchResult:
        try:
            searches = list(filter(None, map(self._survey, volumes)))
            self.outcome.searches = searches
            for turn in itertools.count():
                if not (searches and self._left() > 0):
                    break
                search = searches[turn % len(searches)]
                by_points = search.waiting and (turn // len(searches) + 1) % (POINTS_PER_HISTORY + 1)
                if by_points:
                    self._try_points(search)
                else:
                    self._try_history(search)
                self.on_progress(self.outcome)
        except KeyboardInterrupt:
            self.outcome.interrupted = True
            for finding in self.outcome.findings:
                finding.is_done = True
        finally:
            self._environments.close()
        return self.outcome

    def _left(self) -> float:
        return self._until - time.monotonic()

    def _survey(self, volume: str) -> VolumeSearch | None:
        search = VolumeSearch(volume)

        def survey(lives: Lives) -> None:
            subject, cluster = lives.subject, lives.subject.lab.cluster
            first, second = trials.record_clean_life(lives), trials.record_clean_life(lives)
            possible = [fault for fault, need in NEEDS.items() if not cluster.lack(Capability(need))]
            faults = {"kill", "fail", "overtake", *possible, *(["stall"] if "reboot" in possible else [])}
            search.found = points.strikes_at(points.stable_steps(first.steps, second.steps), faults)
            search.waiting = search.found[self.share[0] :: self.share[1]]
            search.faults = ["kill-driver", "replace-driver", *possible]
            search.faults += ["upgrade"] if self._asked.upgrade_from else []
            search.verbs = ["stop", "move"] if subject.volume.claim else []
            search.has_files = bool(first.content)
            for verb, require in (("grow", sizes.require_expansion), ("snapshot", copies.require_snapshots)):
                with suppress(pytest.skip.Exception):
                    require(subject)
                    search.verbs.append(verb)

        result = self._trial(volume, survey)
        # What a clean life breaks is for `check` to tell, and every trial would meet it again.
        self._seen |= {failure.identity() for failure in result.failures}
        if result.verdict != "passed":
            self.outcome.others.append(result.model_copy(update={"id": f"explore/clean-life:{volume}"}))
        return search if search.faults else None

    def _try_points(self, search: VolumeSearch) -> None:
        batch = points.next_batch(search.waiting)
        result, struck = self._try(search, points.life_under(batch))
        # A failure keeps the later strikes from coming; they get another life.
        done = list(struck) if result.is_bad and struck else batch
        search.tried += struck
        search.waiting = [strike for strike in search.waiting if strike not in done]
        if result.is_bad and struck:
            search.waiting = points.postpone_alike(search.waiting, done[-1])

    def _try_history(self, search: VolumeSearch) -> None:
        seed = f"{self.seed}/{search.volume}/{search.histories * self.share[1] + self.share[0]}"
        search.histories += 1
        self._try(search, histories.history(seed, search.verbs, search.faults))

    def _try(self, search: VolumeSearch, operations: list[Operation]) -> tuple[Result, dict[Strike, float]]:
        result, struck = self._execute(search, operations)
        what = "; ".join(map(str, struck)) or ", ".join(map(str, operations))
        say(f"[{max(self._left(), 0) / 60:4.1f} min left] {result.verdict:<12} {search.volume}: {what}"[:200])
        causes = [each for each in result.failures if each.cause and each.verdict == "failed"]
        for failure in causes if result.verdict == "failed" else ():
            if failure.identity() not in self._seen and self._claims.take(failure):
                self._seen.add(failure.identity())
                before = [strike for strike, when in struck.items() if when <= failure.time]
                self._pursue(search, Finding(search.volume, operations, failure, result), before)
        if result.is_bad and not (causes and result.verdict == "failed"):
            self.outcome.others.append(result)
        return result, struck

    def _pursue(self, search: VolumeSearch, finding: Finding, struck: list[Strike]) -> None:
        """Shrink it, and then replay it. A failed trial's environment is never used again."""
        self.outcome.findings.append(finding)
        self.on_progress(self.outcome)
        say(f"Shrinking and replaying: {finding.failure.headline()}")
        budget = iter(range(SHRINK_TRIALS))

        def fails(operations: list[Operation]) -> bool:
            result, _ = self._execute(search, operations)
            same = [each for each in result.failures if each.identity() == finding.failure.identity()]
            if same:
                finding.operations, finding.failure, finding.result = operations, same[0], result
            return bool(same)

        def may_go_on() -> bool:
            return self._left() > 0 and next(budget, None) is not None

        def fails_when_shrunk(operations: list[Operation]) -> bool:
            in_new_environment = not self._environments.environment
            if failed := fails(operations):
                finding.replays = [True] if in_new_environment else []
            return failed

        finding.operations = shrinking.shrink(finding.operations, struck, fails_when_shrunk, may_go_on)
        while len(finding.replays) < REPLAYS:
            self._environments.close()
            finding.replays.append(fails(finding.operations))
        finding.is_done = True
        if not any(finding.replays):
            self._claims.give_up(finding.failure)

    def _execute(self, search: VolumeSearch, operations: list[Operation]) -> tuple[Result, dict[Strike, float]]:
        struck: dict[Strike, float] = {}

        def execute(lives: Lives) -> None:
            execution = Execution(lives)
            try:
                execution.run(operations, None if search.has_files else {})
            finally:
                struck.update(execution.struck)

        return self._trial(search.volume, execute), struck

    def _trial(self, volume: str, body: Callable[[Lives], Any]) -> Result:
        identifier = f"explore/trial-{self.share[0] + 1}-{next(self._numbers)}"
        declared = Declaration(identifier, "", components=(ComponentRequest(CHECKED),), needs=(Capability.NODE_ACCESS,))
        run = ScenarioRun(declared, 1, Path(), self._environments)
        try:
            body(lives_for(run.begin(), self._asked, volume))
            run.finish()
        except Unmet as unmet:
            run.ended_with(pytest.skip.Exception(str(unmet)))
        except BaseException as error:
            run.ended_with(error)
        result = run.end(interrupted=run.result.interrupted)
        self.outcome.environment = self.outcome.environment or run.summary
        for kept, met in ((self.outcome.accepted, result.accepted), (self.outcome.warnings, result.warnings)):
            kept += [each for each in met if each.identity() not in map(Failure.identity, kept)]
        if result.interrupted:
            raise KeyboardInterrupt
        if self._environments.unmakeable:
            raise self._environments.unmakeable
        if result.is_bad:
            self._environments.close()
        return result
