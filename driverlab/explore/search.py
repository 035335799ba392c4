"""One worker's share of `explore`: trial after trial, until its time is up."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Protocol

from driverlab.explore import points, shrinking
from driverlab.explore.locks import Locks
from driverlab.plans.contract import Contract, Survey
from driverlab.plans.plan import Injection, Operation
from driverlab.progress import say
from driverlab.reports.results import EnvironmentSummary, Failure, Result

POINTS_PER_SEQUENCE, REPLAYS, SHRINK_TRIALS = 3, 2, 5
Injected = dict[Injection, float]
"""The injections that took effect in a trial, with their times."""


class Trials(Protocol):
    """Where a search runs its plans. The environment of a trial that has not passed is never used again."""

    contract: type[Contract]
    summary: EnvironmentSummary | None

    def survey(self, sample: str) -> tuple[Result, Survey | None]: ...

    def run(self, sample: str, lines: list[Operation]) -> tuple[Result, Injected]: ...

    def is_fresh(self) -> bool:
        """Say whether the next trial will get a new environment."""

    def close(self) -> None:
        """End the present environment."""


@dataclass
class SampleSearch:
    """What there is to try on one sample volume, and what has been tried."""

    sample: str
    survey: Survey
    waiting: list[Injection]
    tried: list[Injection] = field(default_factory=list)
    sequences: int = 0
    passed: list[Result] = field(default_factory=list)


@dataclass
class Lead:
    """A failure that is being shrunk and replayed, or has been."""

    sample: str
    lines: list[Operation]
    failure: Failure
    result: Result
    replays: list[bool] = field(default_factory=list)
    is_done: bool = False
    """Its plan will change no more, and can be saved."""


@dataclass
class Outcome:
    searches: list[SampleSearch] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)
    others: list[Result] = field(default_factory=list)
    """The surveys that did not pass, and the trials that ended in neither a pass nor a finding."""
    accepted: list[Failure] = field(default_factory=list)
    warnings: list[Failure] = field(default_factory=list)
    environment: EnvironmentSummary | None = None
    interrupted: bool = False


class Search:
    def __init__(self, trials: Trials, seed: str, seconds: float, share: tuple[int, int], locks: Locks) -> None:
        """`share` is this worker's number, from 0, and the number of workers in all shards."""
        self.outcome = Outcome()
        self.on_progress: Callable[[Outcome], object] = lambda _: None
        self._trials, self._seed, self._share, self._locks = trials, seed, share, locks
        self._until = time.monotonic() + seconds
        self._seen: set[tuple[str | None, str]] = set()

    def run(self, samples: list[str]) -> Outcome:
        try:
            searches = self.outcome.searches = list(filter(None, map(self._survey, samples)))
            for turn, search in enumerate(itertools.cycle(searches)):
                if self._left() <= 0:
                    break
                if search.waiting and (turn // len(searches) + 1) % (POINTS_PER_SEQUENCE + 1):
                    self._try_points(search)
                else:
                    self._try_sequence(search)
                self.on_progress(self.outcome)
        except KeyboardInterrupt:
            self.outcome.interrupted = True
            for lead in self.outcome.leads:
                lead.is_done = True
        finally:
            self._trials.close()
        return self.outcome

    def _left(self) -> float:
        return self._until - time.monotonic()

    def _survey(self, sample: str) -> SampleSearch | None:
        result, survey = self._trials.survey(sample)
        self._take_remarks(result)
        # What a clean lifecycle breaks is for `check` to report, and every trial would meet it again.
        self._seen |= {failure.identity() for failure in result.failures}
        if result.verdict != "passed":
            self.outcome.others.append(result.model_copy(update={"id": f"explore/clean-life:{sample}"}))
        number, workers = self._share
        return SampleSearch(sample, survey, list(survey.points[number::workers])) if survey else None

    def _try_points(self, search: SampleSearch) -> None:
        batch = points.next_batch(search.waiting)
        result, injected = self._try(search, self._trials.contract.plan_for(batch))
        # A failure keeps the later faults from coming; they get another lifecycle.
        done = list(injected) if result.is_bad and injected else batch
        search.tried += injected
        search.waiting = [point for point in search.waiting if point not in done]
        if result.is_bad and injected:
            search.waiting = points.postpone_alike(search.waiting, done[-1])

    def _try_sequence(self, search: SampleSearch) -> None:
        number, workers = self._share
        random = Random(f"{self._seed}/{search.sample}/{search.sequences * workers + number}")
        search.sequences += 1
        self._try(search, self._trials.contract.generate(random, search.survey.operations))

    def _try(self, search: SampleSearch, lines: list[Operation]) -> tuple[Result, Injected]:
        result, injected = self._trials.run(search.sample, lines)
        self._take_remarks(result)
        what = "; ".join(map(str, injected)) or ", ".join(map(str, lines))
        say(f"[{max(self._left(), 0) / 60:4.1f} min left] {result.verdict:<12} {search.sample}: {what}"[:200])
        causes = [each for each in result.failures if each.cause] if result.verdict == "failed" else []
        for failure in causes:
            if failure.identity() not in self._seen and self._locks.take(failure):
                before = [injection for injection, when in injected.items() if when <= failure.time]
                self._pursue(Lead(search.sample, lines, failure, result), before)
        if result.verdict == "passed":
            search.passed.append(result)
        elif result.is_bad and not causes:
            self.outcome.others.append(result)
        return result, injected

    def _pursue(self, lead: Lead, injected: list[Injection]) -> None:
        """Shrink a failure's plan, and then replay it in new environments."""
        self.outcome.leads.append(lead)
        self.on_progress(self.outcome)
        say(f"Shrinking and replaying: {lead.failure.headline()}")
        budget = iter(range(SHRINK_TRIALS))

        def fails(lines: list[Operation]) -> bool:
            result, _ = self._trials.run(lead.sample, lines)
            same = [each for each in result.failures if each.identity() == lead.failure.identity()]
            if same:
                lead.lines, lead.failure, lead.result = lines, same[0], result
            return bool(same)

        def may_go_on() -> bool:
            return self._left() > 0 and next(budget, None) is not None

        def fails_when_shrunk(lines: list[Operation]) -> bool:
            was_fresh = self._trials.is_fresh()
            if failed := fails(lines):
                lead.replays = [True] if was_fresh else []
            return failed

        lead.lines = shrinking.shrink(self._trials.contract, lead.lines, injected, fails_when_shrunk, may_go_on)
        while len(lead.replays) < REPLAYS:
            self._trials.close()
            lead.replays.append(fails(lead.lines))
        lead.is_done = True
        if any(lead.replays):
            self._seen.add(lead.failure.identity())
        else:
            # Another plan may show the same cause every time.
            self._locks.give_up(lead.failure)

    def _take_remarks(self, result: Result) -> None:
        self.outcome.environment = self._trials.summary
        for kept, met in ((self.outcome.accepted, result.accepted), (self.outcome.warnings, result.warnings)):
            kept += [each for each in met if each.identity() not in map(Failure.identity, kept)]
