"""A scenario's steps, rules and checks."""

import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

from driverlab.errors import Owner, UsageError
from driverlab.reports.format import diff, show
from driverlab.reports.results import Failure, RuleResult
from driverlab.scenario.checks import observations
from driverlab.scenario.checks.following import DEADLINE, Following, waiting_command
from driverlab.scenario.checks.matchers import Matcher, is_not
from driverlab.scenario.checks.observations import Judgement, Observation
from driverlab.scenario.checks.probes import CannotObserve, Probe, StaleMount, Track
from driverlab.scenario.checks.record import Fact, Judge, Violation
from driverlab.scenario.checks.rules import Rule, Severity
from driverlab.scenario.checks.vacuity import why_vacuous
from driverlab.scenario.history.entries import CheckData, Entry, StepData
from driverlab.scenario.history.timeline import History
from driverlab.waiting import scaled

__all__ = ["DEADLINE", "CheckFailed", "Checker"]
T = TypeVar("T")
PULSE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Block:
    """One `with` block of a step or of a rule."""

    title: str | None = None
    stricter: bool = False
    rule: Rule | None = None


Blocks = tuple[Block, ...]


class CheckFailed(AssertionError):
    """Its failure has been recorded. Only a block in which the check was made may carry on after it."""

    owner = Owner.COMPONENT

    def __init__(self, text: str = "", blocks: Blocks = ()) -> None:
        super().__init__(text)
        self.blocks = blocks


class Checker:
    def __init__(self, history: History, assert_healthy: Callable[[], None]) -> None:
        self.history = history
        self.failures: list[Failure] = []
        self.warnings: list[Failure] = []
        self.measurements: dict[str, float] = {}
        self.invariants: list[Callable[[], None]] = [assert_healthy]
        """Called during every wait, and at the end. One ends the wait by raising."""
        self.explain: Callable[[Failure], None] = lambda _: None
        """Adds what led to a failure."""
        self.is_known: Callable[[Rule], bool] = lambda _: False
        self.pulse_seconds = PULSE_SECONDS
        self._blocks: Blocks = ()
        self._guards: dict[Following, Blocks] = {}
        self._unchecked: list[str] = []
        self.judge = Judge()
        self.after: Callable[[], str | None] = lambda: None
        """Returns what has been done to the component, for a finding to say."""
        self.plan: Callable[[], dict[str, Any]] = dict
        """Returns the fields by which a failure names the plan that leads to it."""

    @property
    def notes(self) -> list[str]:
        return self.history.notes

    def step(self, title: str, *, carry_on: bool = False) -> AbstractContextManager[None]:
        """Name a part of the scenario. With carry_on, a failed check ends only this step; the scenario still fails."""
        return self._step(Block(str(title)), carry_on=carry_on)

    def stricter(self, title: str) -> AbstractContextManager[None]:
        """Name a step that asks for more than the component's docs promise. The scenario goes on after it."""
        return self._step(Block(str(title), stricter=True), carry_on=True)

    @contextmanager
    def rule(self, text: Rule | str, source: str = "the scenario", *, carry_on: bool = False) -> Iterator[None]:
        """Put a block's checks under a rule: a Rule, or its text and source. A warning ends only this block."""
        rule = text if isinstance(text, Rule) else Rule.from_text(text, source)
        block = Block(rule=rule)
        try:
            with self._inside(block):
                yield
        except CheckFailed as failed:
            warned = rule.severity == Severity.WARNING and _rule_of(failed.blocks) is rule
            if not (block in failed.blocks and (carry_on or warned)):
                raise

    def eventually(
        self,
        probe: Probe[T],
        matcher: Matcher,
        *,
        within: float = DEADLINE,
        measure: str | None = None,
        not_counting: Callable[[], bool] = lambda: False,
    ) -> T:
        """Wait until the probe matches, and return its value.

        `measure` records the time since the last action. The deadline stands still while `not_counting` is true.
        """
        cause = self.history.last_cause()
        check, judgement = self.follow(probe, matcher, within, not_counting)
        self._conclude(check, judgement, self._blocks)
        assert judgement.evidence
        if measure:
            self.measure(measure, self.history.at(judgement.evidence.time) - cause)
        value: T = judgement.evidence.value
        return value

    def follow(
        self, probe: Probe[Any], matcher: Matcher, within: float, not_counting: Callable[[], bool]
    ) -> tuple[Following, Judgement]:
        """Follow a probe until it matches or the time is up, and draw no conclusion from that."""
        left = scaled(within)
        with self._following(probe, matcher, f"within {left:g} s:", waiting_command) as check:
            while not (match := observations.first_match(check.news(), matcher)) and left > 0:
                began = time.monotonic()
                quiet = not check.wait_for_news(self.pulse_seconds)
                self.pulse()
                if quiet and check.track.observations[-1].blind:
                    check.refresh()
                if not not_counting():
                    left -= time.monotonic() - began
            if not match:
                check.refresh()
            seen = [match] if match else list(check.track.observations)
            return check, observations.judge_eventually(seen, matcher)

    def always(self, probe: Probe[Any], matcher: Matcher, *, lasting: float = 0) -> AbstractContextManager[None]:
        """The probe must match for the whole `with` block, and for at least `lasting` seconds."""
        _require_probe(probe)
        self._unchecked.append(probe.description)
        return self._guard(probe, matcher, lasting)

    def never(self, probe: Probe[Any], matcher: Matcher, *, lasting: float = 0) -> AbstractContextManager[None]:
        """The probe must not match at any time in the `with` block, which lasts at least `lasting` seconds."""
        _require_matcher(matcher)
        return self.always(probe, is_not(matcher), lasting=lasting)

    def expect(self, subject: Any, matcher: Matcher, description: str = "the value") -> None:
        """Check a value, or a probe as it is now."""
        _require_matcher(matcher)
        if inspect.isroutine(subject):
            raise UsageError(f"expect was given the function {subject.__name__}.", "Call it: add parentheses.")
        probe = subject if isinstance(subject, Probe) else None
        try:
            seen = Observation(time.monotonic(), subject if probe is None else probe.now())
        except StaleMount as error:
            seen = Observation(time.monotonic(), broken=str(error))
        except CannotObserve as error:
            seen = Observation(time.monotonic(), blind=str(error))
        description = description if probe is None else probe.description
        expected = matcher.describe(self.history.redactor)
        judgement = observations.judge_always([seen], matcher)
        data = CheckData(verdict=judgement.verdict, seen=seen.value)
        command = () if probe is None else probe.command
        self.history.add(
            Entry(self.history.now(), "check", "checks", f"{description}: {expected}", None, data, command)
        )
        self._raise_unless_passed(description, expected, matcher, judgement, self._blocks)
        self._note_doubt(description, why_vacuous(matcher, [seen.value]) or (None if probe is None else probe.doubt()))

    def report(
        self,
        rule: Rule,
        cause: str,
        *,
        seen: str = "",
        after: str | None = None,
        symptom: str | None = None,
        variety: str | None = None,
        calls: Sequence[str] = (),
        log: Sequence[str] = (),
        carry_on: bool = False,
    ) -> None:
        """Say that a rule was broken, where the cause is known. A warning or a known failure does not end the step."""
        violation = Violation(cause, seen, symptom, variety=variety)
        failure = failure_from(rule, violation, Fact("", time=round(self.history.now(), 3), after=after))
        failure.calls, failure.log = list(calls), list(log)
        self.judge.account(rule.id, RuleResult(state="held", evaluations=1))
        self._report(rule, failure)
        if not (carry_on or rule.severity == Severity.WARNING or self.is_known(rule)):
            raise CheckFailed(self.history.redactor.text(failure.text()), self._blocks)

    def submit(self, fact: Fact, explain: Callable[[Fact, Failure], None] = lambda *_: None) -> None:
        """Add a fact to the record, and report each rule that it breaks. `explain` adds evidence to a failure."""
        step = " > ".join(_titles(self._blocks)) or None
        fact = replace(fact, time=round(self.history.now(), 3), step=step, after=self.after())
        number, fatal = len(self.judge.record.facts), []
        for rule, violation in self.judge.add(fact):
            failure = failure_from(rule, violation, fact, number)
            if failure.identity() not in map(Failure.identity, (*self.failures, *self.warnings)):
                explain(fact, failure)
            self._report(rule, failure)
            if violation.fatal and not violation.harmless and rule.severity == Severity.FAILURE:
                fatal.append(failure)
        if fatal:
            raise CheckFailed(self.history.redactor.text(fatal[0].text()), self._blocks)

    def _report(self, rule: Rule, failure: Failure) -> None:
        outcome = CheckData(verdict="failed", seen=failure.seen)
        self.history.add(Entry(failure.time, "check", "checks", failure.subject, data=outcome))
        self._record(failure, (*self._blocks, Block(rule=rule)))

    def give_up(self) -> NoReturn:
        """End the step, after a known failure that leaves nothing to go on with."""
        raise CheckFailed("a known failure", self._blocks)

    def measure(self, name: str, seconds: float) -> None:
        """Put a time into the result."""
        self.measurements[str(name)] = round(float(seconds), 4)

    def note(self, text: str) -> None:
        """Record something that a reader of the result should know, whatever the verdict."""
        self.history.note(text)

    def pulse(self) -> None:
        """@private End a wait early if the cluster has broken, or if an enclosing `always` has failed already."""
        for invariant in list(self.invariants):
            invariant()
        for guard in self._guards:
            if violation := observations.first_violation(guard.news(), guard.matcher):
                self._conclude(guard, Judgement("failed", violation), self._guards.pop(guard))

    def finish(self) -> None:
        """Raise if any check failed, or was made and never ran. The runner calls this."""
        if self._unchecked:
            raise UsageError(
                f"A check of {self._unchecked[0]} never ran.", "Use always and never in a `with` statement."
            )
        if self.failures:
            raise CheckFailed(self.failures[0].text())

    @contextmanager
    def _inside(self, block: Block) -> Iterator[None]:
        self._blocks += (block,)
        try:
            yield
        finally:
            self._blocks = tuple(each for each in self._blocks if each is not block)

    @contextmanager
    def _step(self, block: Block, *, carry_on: bool) -> Iterator[None]:
        failures = len(self.failures)
        data = StepData(stricter=block.stricter, depth=len(_titles(self._blocks)))
        entry = self.history.add(Entry(self.history.now(), "step", "steps", str(block.title), data=data))
        try:
            with self._inside(block):
                yield
        except CheckFailed as failed:
            if not (carry_on and block in failed.blocks):
                raise
        finally:
            entry.end = self.history.now()
            data["verdict"] = "failed" if len(self.failures) > failures else "passed"

    @contextmanager
    def _guard(self, probe: Probe[Any], matcher: Matcher, lasting: float) -> Iterator[None]:
        self._unchecked.remove(probe.description)
        until, blocks = time.monotonic() + lasting, self._blocks
        with self._following(probe, matcher, "throughout:", lambda probe, _: list(probe.command)) as check:
            self._guards[check] = blocks
            try:
                yield
                while (left := until - time.monotonic()) > 0:
                    self.pulse()
                    time.sleep(min(left, 0.1))
            except BaseException:
                # What was seen before the block was left early still counts.
                unseen = check.track.observations[check.looked_at :]
                if check in self._guards and (violation := observations.first_violation(unseen, matcher)):
                    self._record(self._failure(check, Judgement("failed", violation)), blocks)
                raise
            finally:
                undecided = self._guards.pop(check, None) is not None
            if undecided:
                check.refresh()
                check.news()
                self._conclude(check, observations.judge_always(list(check.track.observations), matcher), blocks)

    @contextmanager
    def _following(
        self, probe: Probe[Any], matcher: Matcher, when: str, command: Callable[[Probe[Any], Matcher], list[str]]
    ) -> Iterator[Following]:
        _require_probe(probe)
        _require_matcher(matcher)
        expected = f"{when} {matcher.describe(self.history.redactor)}"
        track, began = Track(probe.convert), self.history.now()
        with probe.source.feeding(track) as refresh:
            yield Following(probe, matcher, track, refresh, expected, command(probe, matcher), began)

    def _conclude(self, check: Following, judgement: Judgement, blocks: Blocks) -> None:
        check.record(self.history, judgement)
        self._raise_unless_passed(check.probe.description, check.expected, check.matcher, judgement, blocks)
        self._note_doubt(check.probe.description, why_vacuous(check.matcher, check.values()) or check.probe.doubt())

    def _note_doubt(self, subject: str, doubt: str | None) -> None:
        if doubt:
            self.note(f"The check of {subject} may have proved nothing: {doubt}")

    def _raise_unless_passed(
        self, subject: str, expected: str, matcher: Matcher, judgement: Judgement, blocks: Blocks
    ) -> None:
        if rule := _rule_of(blocks):
            blind = RuleResult(state="not-checked", reason=f"{subject} could not be seen", blind=True)
            seen = RuleResult(state="held", evaluations=1)
            self.judge.account(rule.id, blind if judgement.verdict == "inconclusive" else seen)
        if judgement.verdict != "passed":
            failure = failure_of(self.history, subject, expected, matcher, judgement)
            self._record(failure, blocks)
            raise CheckFailed(failure.text(), blocks)

    def _failure(self, check: Following, judgement: Judgement) -> Failure:
        return failure_of(self.history, check.probe.description, check.expected, check.matcher, judgement)

    def _record(self, failure: Failure, blocks: Blocks) -> None:
        failure.step = " > ".join(_titles(blocks)) or None
        failure.after = failure.after or self.after()
        failure.stricter = any(block.stricter for block in blocks)
        if rule := _rule_of(blocks):
            failure.rule, failure.rule_id = rule.cited(), rule.id
        warns = failure.harmless or (rule and rule.severity == Severity.WARNING)
        recorded = self.warnings if warns else self.failures
        if not (failure.cause and failure.identity() in map(Failure.identity, recorded)):
            recorded.append(failure)
            for name, value in self.plan().items() if failure.cause else ():
                setattr(failure, name, value)
            self.explain(failure)


def failure_from(rule: Rule, violation: Violation, fact: Fact, number: int | None = None) -> Failure:
    """Describe a violation. `number` is the place of its fact in the record."""
    return Failure(
        rule=rule.cited(),
        rule_id=rule.id,
        component=fact.context.get("component"),
        cause=violation.cause,
        subject=violation.cause,
        expected=rule.text,
        seen=violation.seen,
        diff=violation.diff,
        symptom=violation.symptom,
        variety=violation.variety,
        harmless=violation.harmless,
        after=fact.after,
        step=fact.step,
        time=fact.time,
        fact=number,
    )


def failure_of(history: History, subject: str, expected: str, matcher: Matcher, judgement: Judgement) -> Failure:
    redactor, evidence = history.redactor, judgement.evidence or Observation(0, blind="no observation")
    value = redactor.value(evidence.value)
    trouble = evidence.broken or (evidence.blind and f"could not tell: {evidence.blind}")
    return Failure(
        verdict="failed" if judgement.verdict == "failed" else "inconclusive",
        subject=redactor.text(subject),
        expected=expected,
        seen=redactor.text(trouble) if trouble else show(value),
        diff=diff(redactor.value(matcher.operands[0]), value) if matcher.exact and not trouble else None,
        time=round(max(history.at(evidence.time), 0), 3),
    )


def _titles(blocks: Blocks) -> list[str]:
    return [block.title for block in blocks if block.title is not None]


def _rule_of(blocks: Blocks) -> Rule | None:
    return next((block.rule for block in reversed(blocks) if block.rule), None)


def _require_probe(probe: object) -> None:
    if not isinstance(probe, Probe):
        raise UsageError(f"A check needs a probe, not a {type(probe).__name__}.", "For a plain value, use lab.expect.")


def _require_matcher(matcher: object) -> None:
    if not isinstance(matcher, Matcher):
        raise UsageError(f"A check needs a matcher, not a {type(matcher).__name__}.", "Write equals(...), for example.")
