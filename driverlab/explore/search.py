"""Deciding what each worker of `explore` does next: survey, screen, run, and at the end shrink and replay."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ParamSpec, TypeVar

from driverlab.explore import leads
from driverlab.explore.leads import Lead
from driverlab.explore.points import Points
from driverlab.explore.sequences import Sequences
from driverlab.explore.trials import Area, Cause, Trial, Trials
from driverlab.plans.contract import Contract
from driverlab.plans.plan import Operation
from driverlab.plans.searching import CannotScreen, Point
from driverlab.progress import say
from driverlab.reports.results import EnvironmentSummary, Failure, Result

P = ParamSpec("P")
T = TypeVar("T")
Job = Callable[[], None]
LEADS_FOR_A_CAUSE, MOST_ERRORS, RESERVED_SHARE = 3, 3, 1 / 3
QUIET_SECONDS = 30


@dataclass
class Progress:
    """What there is to try in one area, and what has been tried."""

    area: Area
    contract: type[Contract]
    own: Collection[str]
    """The operations that the component adds."""
    points: Points
    sequences_begun: int = 0
    """With those of the runs that this one resumes."""
    sequences_done: int = 0
    is_surveyed: bool = False
    sequences: Sequences | None = None
    occasions: list[str] = field(default_factory=list)
    """Those that are yet to be traced."""
    screens: bool = True
    habits: set[Cause] = field(default_factory=set)
    """What it breaks with no fault. That is for `check` to report, and every trial may meet it again."""
    passed: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    turns: int = 0
    errors: int = 0
    """The trials in a row that have ended in an error."""
    seconds: float = 0
    last_point: float = 0
    """When a point was last tried for the first time."""


@dataclass
class Worker:
    trials: Trials
    screening: Progress | None = None
    """The area whose screen it has open."""


class Search:
    """Each worker is a thread. It holds the search's lock except while it waits for a trial."""

    def __init__(
        self,
        areas: Sequence[Progress],
        seed: str,
        seconds: float,
        workers: int,
        now: Callable[[], float] = time.monotonic,
        *,
        fail_fast: bool = False,
    ) -> None:
        self._now, self._fail_fast = now, fail_fast
        self.areas, self._seed, self._seconds, self._workers = areas, seed, seconds, workers
        self.leads: dict[Cause, list[Lead]] = {}
        self.others: list[Result] = []
        """The clean runs that did not pass, and the trials that ended in neither a pass nor a finding."""
        self.accepted: dict[Cause, Failure] = {}
        self.warnings: dict[Cause, Failure] = {}
        self.environment: EnvironmentSummary | None = None
        self.interrupted = False
        self.lock = threading.Condition()
        self._began = self._last_said = self._now()
        self._until, self._busy = self._began + seconds, 0
        self._trial_seconds: list[float] = []

    def work(self, trials: Trials) -> None:
        worker = Worker(trials)
        with self.lock:
            while not self.interrupted:
                if job := self._next(worker):
                    self._busy += 1
                    try:
                        job()
                    finally:
                        self._busy -= 1
                        self.lock.notify_all()
                elif self._busy:
                    self.lock.wait()
                else:
                    return

    def interrupt(self) -> None:
        with self.lock:
            self.interrupted = True
            for lead in self.all_leads():
                lead.is_done = True
            self.lock.notify_all()

    def all_leads(self) -> Iterator[Lead]:
        habits = {cause for each in self.areas for cause in each.habits}
        return (lead for cause, alike in self.leads.items() for lead in alike if cause not in habits)

    def _next(self, worker: Worker) -> Job | None:
        for each in self.areas:
            if not each.is_surveyed:
                return partial(self._survey, worker, each)
        areas = sorted(self.areas, key=lambda each: (each is not worker.screening, each.seconds))
        areas = [each for each in areas if each.errors < MOST_ERRORS]
        suspects = [(each, point) for each in areas if (point := each.points.new_suspect())]
        # Like a suspect, a doubt is settled even when the time is up: otherwise what was seen would pass.
        for each in areas:
            if each.points.has_doubts and (worker.screening or not suspects):
                return partial(self._screen, worker, each)
        if self._left() > 0:
            for each in areas:
                if each.occasions:
                    return partial(self._trace, worker, each)
            for each in areas:
                if each.points.to_screen and (worker.screening or not suspects):
                    return partial(self._screen, worker, each)
        for each, point in suspects:
            return partial(self._confirm, worker, each, point)
        if self._left() <= 0:
            return next((partial(self._pursue, worker, lead) for lead in self._waiting_leads()), None)
        for each in sorted(areas, key=lambda each: (not each.points.to_run, each.seconds)):
            if each.sequences:
                return partial(self._run_something, worker, each)
        # While the first survey is under way, the others get ready.
        for each in areas:
            if each.screens and not worker.screening and self._busy and each.contract.can_screen():
                return partial(self._open_screen, worker, each)
        return None

    def _left(self) -> float:
        """Some of the time is kept for shrinking and replaying."""
        usual = sum(self._trial_seconds) / max(len(self._trial_seconds), 1)
        needed = sum(usual * min(lead.size, 8) for lead in self._waiting_leads()) / self._workers
        if needed > self._until - self._now() < self._seconds * RESERVED_SHARE:
            self._until = 0
        return self._until - self._now()

    def _waiting_leads(self) -> list[Lead]:
        """Return each cause's smallest plan, unless another is being pursued or has been replayed."""
        waiting: dict[Cause, Lead] = {}
        for lead in sorted(self.all_leads(), key=lambda lead: lead.size):
            alike = self.leads[lead.failure.identity()]
            if not lead.is_taken and not any(
                each.is_taken and (any(each.replays) or not each.is_done) for each in alike
            ):
                waiting.setdefault(lead.failure.identity(), lead)
        return list(waiting.values())

    def _survey(self, worker: Worker, progress: Progress) -> None:
        progress.is_surveyed, worker.screening = True, None
        trial, survey = self._ask(progress, worker.trials.survey, progress.area)
        # Fetching and building, on a first run, must not use up the time.
        self._until = max(self._until, self._now() + self._seconds / 2)
        self._take_clean(progress, trial)
        if not survey:
            progress.screens = False
            self._note(
                progress, f"Nothing is searched, since it cannot be used even with no fault: {trial.result.reason}"
            )
            return
        progress.occasions = list(survey.occasions)
        progress.sequences = Sequences(
            progress.contract, survey.operations, progress.own, f"{self._seed}/{progress.area}"
        )
        for sentence in survey.left_out:
            self._note(progress, sentence)

    def _open_screen(self, worker: Worker, progress: Progress) -> None:
        worker.screening = progress
        try:
            self._ask(progress, worker.trials.open_screen, progress.area)
        except CannotScreen as reason:
            progress.screens, worker.screening = False, None
            self._note(progress, f"Nothing is screened, so the search is slow: {reason}.")

    def _trace(self, worker: Worker, progress: Progress) -> None:
        occasion = progress.occasions.pop(0)
        if progress.screens and progress.contract.can_screen():
            self._open_screen(worker, progress)
        if worker.screening is progress:
            try:
                progress.points.add(
                    self._ask(progress, worker.trials.trace_on_screen, progress.area, occasion), screenable=True
                )
                return
            except CannotScreen as reason:
                self._note(progress, f"Faults in {occasion} are not screened, so they take longer: {reason}.")
        worker.screening = None
        trial, found = self._ask(progress, worker.trials.trace, progress.area, occasion, set(progress.habits))
        self._take_clean(progress, trial)
        progress.points.add(found, screenable=False)

    def _screen(self, worker: Worker, progress: Progress) -> None:
        points, worker.screening = progress.points, progress
        batch = points.take_to_screen()
        occasion = batch[0].occasion
        try:
            screened = self._ask(
                progress, worker.trials.screen, progress.area, occasion, progress.contract.plan_for(batch)
            )
        except CannotScreen as reason:
            self._note(progress, f"The other faults in {occasion} are not screened, so they take longer: {reason}.")
            points.to_screen += batch
            points.stop_screening(occasion)
            return
        points.were_screened(batch, screened)
        progress.last_point = self._now() - self._began
        if screened.suspicion and len(screened.injected) == 1:
            self._say(progress, "suspicious", f"{screened.suspicion}, after {screened.injected[0]}")
        if not points.to_screen or self._now() - self._last_said > QUIET_SECONDS:
            done = sum(each.screened for each in points.found.values())
            self._say(progress, "screened", f"{done} of {done + len(points.to_screen)} points")

    def _confirm(self, worker: Worker, progress: Progress, point: Point) -> None:
        progress.points.take_suspect(point)
        progress.points.suspect_was_run(point, failed=self._run_points(worker, progress, [point]))

    def _run_something(self, worker: Worker, progress: Progress) -> None:
        """Points that nothing has tried get three turns of four. Later, and for a component's own operations, half."""
        points = progress.points
        progress.turns += 1
        is_sequences_turn = progress.turns % (4 if points.to_run and not progress.own else 2) == 0
        if is_sequences_turn or not (points.to_run or points.suspects or points.to_run_too):
            self._run_sequence(worker, progress)
        elif points.suspects and not points.to_run:
            self._run_points(worker, progress, [points.suspects.pop(0)])
        else:
            self._run_points(worker, progress, points.take_to_run())

    def _run_points(self, worker: Worker, progress: Progress, batch: list[Point]) -> bool:
        trial, failed = self._run(worker, progress, progress.contract.plan_for(batch))
        injected = [Point(batch[0].occasion, injection) for injection in trial.injected]
        if not all(progress.points.found[point].is_tried for point in injected):
            progress.last_point = self._now() - self._began
        progress.points.were_run(batch, injected, failed=failed)
        return failed

    def _run_sequence(self, worker: Worker, progress: Progress) -> None:
        assert progress.sequences
        lines = progress.sequences.make(progress.sequences_begun)
        progress.sequences_begun += 1
        trial, failed = self._run(worker, progress, lines)
        progress.sequences_done += failed or trial.result.verdict in ("passed", "failed")
        if not failed:
            progress.sequences.learn(lines, trial.seen)

    def _run(self, worker: Worker, progress: Progress, lines: list[Operation]) -> tuple[Trial, bool]:
        """Also return whether it failed for a cause that a fault had a part in."""
        trial = self._trial(worker, progress, lines, False)
        result = trial.result
        causes = [each for each in result.failures if each.cause] if result.verdict == "failed" else []
        new = [each for each in causes if each.identity() not in progress.habits]
        verdict = "as before" if causes and not new else result.verdict
        self._say(progress, verdict, "; ".join(map(str, trial.injected)) or ", ".join(map(str, lines)))
        for failure in new:
            alike = self.leads.setdefault(failure.identity(), [])
            alike.append(Lead(progress.area, lines, failure, trial, [True] if trial.was_fresh else []))
            if len(alike) == 1:
                say(f"Found: {failure.headline()}")
            if len(alike) > LEADS_FOR_A_CAUSE:
                alike.remove(max((each for each in alike if not each.is_taken), key=lambda each: each.size))
        if new and self._fail_fast:
            self._until = 0
        if result.verdict == "passed" or (causes and not new):
            progress.passed.append(result)
        elif result.is_bad and not causes:
            self.others.append(result)
        progress.errors = progress.errors + 1 if result.verdict in ("error", "skipped") else 0
        if progress.errors == MOST_ERRORS:
            self._note(progress, f"The search has ended early, since trial after trial could not run: {result.reason}")
        return trial, bool(new)

    def _pursue(self, worker: Worker, lead: Lead) -> None:
        lead.is_taken = True
        progress = next(each for each in self.areas if each.area == lead.area)
        say(f"Shrinking and replaying: {lead.failure.headline()}")
        leads.pursue(lead, progress.contract, partial(self._trial, worker, progress))

    def _trial(self, worker: Worker, progress: Progress, lines: list[Operation], fresh: bool) -> Trial:
        began, worker.screening = self._now(), None
        trial = self._ask(progress, worker.trials.run, progress.area, lines, set(progress.habits), fresh)
        self._trial_seconds.append(self._now() - began)
        self._take_remarks(trial)
        return trial

    def _ask(self, progress: Progress, method: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        began = self._now()
        self.lock.release()
        try:
            return method(*arguments, **keywords)
        finally:
            self.lock.acquire()
            progress.seconds += self._now() - began

    def _take_clean(self, progress: Progress, trial: Trial) -> None:
        self._take_remarks(trial)
        result = trial.result
        causes = {failure.identity() for failure in result.failures}
        if result.verdict == "passed":
            progress.passed.append(result)
        elif not causes or not causes <= progress.habits:
            self.others.append(result.model_copy(update={"id": f"explore/clean-life:{progress.area}"}))
        progress.habits |= causes

    def _take_remarks(self, trial: Trial) -> None:
        self.environment = self.environment or trial.environment
        for kept, met in ((self.accepted, trial.result.accepted), (self.warnings, trial.result.warnings)):
            for each in met:
                kept.setdefault(each.identity(), each)

    def _note(self, progress: Progress, sentence: str) -> None:
        if sentence not in progress.notes:
            progress.notes.append(sentence)
            say(f"{progress.area}: {sentence}")

    def _say(self, progress: Progress, word: str, text: str) -> None:
        self._last_said = self._now()
        say(f"[{max(self._until - self._now(), 0) / 60:4.1f} min left] {word:<12} {progress.area}: {text}"[:200])
