"""A scenario's steps and checks."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from driverlab.errors import UsageError
from driverlab.reports.results import Failure
from driverlab.reports.showing import diff, show
from driverlab.scenario import judging
from driverlab.scenario.history import Entry, History
from driverlab.scenario.judging import Judgement, Observation
from driverlab.scenario.matchers import Matcher, is_not
from driverlab.scenario.probes import CannotObserve, Probe, Track
from driverlab.waiting import scaled

T = TypeVar("T")
DEADLINE = 60
PULSE_SECONDS = 0.5
PRACTICE = "good practice"


class CheckFailed(AssertionError):
    """Its failure is in the story's list."""


@dataclass(eq=False)
class _Following:
    """A check under way. It looks at each observation once, however long it lasts."""

    probe: Probe[Any]
    matcher: Matcher
    track: Track
    expected: str
    began: float
    looked_at: int = 0

    def news(self) -> list[Observation]:
        if self.track.mistake:
            raise self.track.mistake
        fresh = self.track.observations[self.looked_at :]
        self.looked_at += len(fresh)
        return fresh


class Story:
    def __init__(self, history: History, assert_healthy: Callable[[], None]) -> None:
        self.history = history
        self.failures: list[Failure] = []
        self.measurements: dict[str, float] = {}
        self.notes: list[str] = []
        self._assert_healthy = assert_healthy
        self._steps: list[Entry] = []
        self._guards: list[_Following] = []
        self._unchecked: list[str] = []

    @contextmanager
    def step(self, title: str, *, carry_on: bool = False) -> Iterator[None]:
        """Name a part of the story. With carry_on, a failed check ends only this step; the scenario still fails."""
        with self._step(title, carry_on=carry_on, stricter=False):
            yield

    def stricter(self, title: str) -> AbstractContextManager[None]:
        """A step that asks for more than the document promises. Its failure says so, and the story goes on."""
        return self._step(title, carry_on=True, stricter=True)

    @contextmanager
    def rule(self, text: str, source: str, *, carry_on: bool = False) -> Iterator[None]:
        """Checks that stand for a rule, which their failure names. One from "good practice" only warns."""
        first = len(self.failures)
        try:
            yield
        except CheckFailed:
            for failure in self.failures[first:]:
                failure.rule = failure.rule or f"{text} (from {source})"
            if source == PRACTICE and all(f.rule == f"{text} (from {source})" for f in self.failures[first:]):
                for failure in self.failures[first:]:
                    self.note(f"Warning: {failure.rule}: {failure.subject}: {failure.seen}")
                del self.failures[first:]
            elif not carry_on:
                raise

    def eventually(
        self, probe: Probe[T], matcher: Matcher, *, within: float = DEADLINE, measure: str | None = None
    ) -> T:
        """Wait until the probe matches, and return its value. `measure` records the time since the last action."""
        seconds, cause = scaled(within), self.history.last_cause()
        deadline = time.monotonic() + seconds
        with self._following(probe, matcher, f"within {seconds:g} s:") as (check, refresh):
            while not (match := judging.first_match(check.news(), matcher)) and time.monotonic() < deadline:
                with check.track.changed:
                    quiet = not check.track.changed.wait_for(
                        lambda: len(check.track.observations) > check.looked_at, PULSE_SECONDS
                    )
                self.pulse()
                if quiet and check.track.observations[-1].blind:
                    refresh()
            if not match:
                refresh()
            judgement = judging.judge_eventually([match] if match else list(check.track.observations), matcher)
            self._conclude(check, judgement)
        assert judgement.evidence
        if measure:
            self.measure(measure, self.history.at(judgement.evidence.time) - cause)
        value: T = judgement.evidence.value
        return value

    def always(self, probe: Probe[Any], matcher: Matcher, *, lasting: float = 0) -> AbstractContextManager[None]:
        """The probe must match for the whole `with` block, and for at least `lasting` seconds."""
        self._unchecked.append(probe.description)
        return self._guard(probe, matcher, lasting)

    def never(self, probe: Probe[Any], matcher: Matcher, *, lasting: float = 0) -> AbstractContextManager[None]:
        return self.always(probe, is_not(matcher), lasting=lasting)

    def expect(self, subject: Any, matcher: Matcher, description: str = "the value") -> None:
        """Check a value, or a probe as it is now."""
        _require_matcher(matcher)
        probe = subject if isinstance(subject, Probe) else None
        try:
            seen = Observation(time.monotonic(), probe.now() if probe is not None else subject)
        except CannotObserve as error:
            seen = Observation(time.monotonic(), blind=str(error))
        description = description if probe is None else probe.description
        expected = matcher.describe(self.history.redactor)
        judgement = judging.judge_always([seen], matcher)
        data = {"verdict": judgement.verdict, "seen": seen.value}
        command = () if probe is None else probe.command
        self.history.add(
            Entry(self.history.now(), "check", "checks", f"{description}: {expected}", None, data, command)
        )
        self._raise_unless_passed(description, expected, matcher, judgement)

    def measure(self, name: str, seconds: float) -> None:
        self.measurements[name] = round(seconds, 4)

    def note(self, text: str) -> None:
        """Something that a reader of the result should know, whatever the verdict."""
        if text not in self.notes:
            self.notes.append(text)
            self.history.record("note", "notes", text)

    def pulse(self) -> None:
        """End a wait early if the cluster has broken, or if an enclosing `always` has failed already."""
        self._assert_healthy()
        for guard in self._guards:
            if violation := judging.first_match(guard.news(), is_not(guard.matcher)):
                self._guards.remove(guard)
                self._conclude(guard, Judgement("failed", violation))

    def before_failure(self, failure: Failure) -> None:
        """A chance to add what led to it."""

    def finish(self) -> None:
        if self._unchecked:
            raise UsageError(
                f"A check of {self._unchecked[0]} never ran.", "Use always and never in a `with` statement."
            )
        if self.failures:
            raise CheckFailed(self.failures[0].text())

    @contextmanager
    def _step(self, title: str, *, carry_on: bool, stricter: bool) -> Iterator[None]:
        failures = len(self.failures)
        with self.history.span("step", "steps", title, stricter=stricter, depth=len(self._steps)) as entry:
            self._steps.append(entry)
            try:
                yield
            except CheckFailed:
                if not carry_on:
                    raise
            finally:
                self._steps.pop()
                entry.data["verdict"] = "failed" if len(self.failures) > failures else "passed"

    @contextmanager
    def _guard(self, probe: Probe[Any], matcher: Matcher, lasting: float) -> Iterator[None]:
        self._unchecked.remove(probe.description)
        until = time.monotonic() + lasting
        with self._following(probe, matcher, "throughout:") as (check, refresh):
            self._guards.append(check)
            try:
                yield
                while (left := until - time.monotonic()) > 0:
                    self.pulse()
                    time.sleep(min(left, 0.1))
            finally:
                undecided = check in self._guards
                if undecided:
                    self._guards.remove(check)
            if undecided:
                refresh()
                check.news()
                self._conclude(check, judging.judge_always(list(check.track.observations), matcher))

    @contextmanager
    def _following(
        self, probe: Probe[Any], matcher: Matcher, when: str
    ) -> Iterator[tuple[_Following, Callable[[], None]]]:
        if not isinstance(probe, Probe):
            raise UsageError(
                f"A check needs a probe, not a {type(probe).__name__}.", "For a plain value, use lab.expect."
            )
        _require_matcher(matcher)
        expected = f"{when} {matcher.describe(self.history.redactor)}"
        check = _Following(probe, matcher, Track(probe.convert), expected, self.history.now())
        with probe.source.feeding(check.track) as refresh:
            yield check, refresh

    def _conclude(self, check: _Following, judgement: Judgement) -> None:
        probe, history, observations = check.probe, self.history, list(check.track.observations)
        began, previous = check.began, None
        for seen in observations:
            if previous is None or (seen.value, seen.blind) != (previous.value, previous.blind):
                data = {"blind": seen.blind} if seen.blind else {"seen": seen.value}
                history.add(Entry(history.at(seen.time), "observation", "checks", probe.description, data=data))
            previous = seen
        rate = len(observations) / max(history.now() - began, 0.1)
        method = (
            f"sampled {len(observations)} times, {rate:.1f} a second" if probe.source.method == "sampled" else "watched"
        )
        data = {"verdict": judgement.verdict, "method": method, "seen": judgement.evidence and judgement.evidence.value}
        command = _waiting_command(probe, check.matcher) if check.expected.startswith("within") else probe.command
        history.add(
            Entry(began, "check", "checks", f"{probe.description} {check.expected}", history.now(), data, command)
        )
        self._raise_unless_passed(probe.description, check.expected, check.matcher, judgement)

    def _raise_unless_passed(self, subject: str, expected: str, matcher: Matcher, judgement: Judgement) -> None:
        if judgement.verdict == "passed":
            return
        redactor, evidence = self.history.redactor, judgement.evidence or Observation(0, blind="no observation")
        value = redactor.value(evidence.value)
        exact = not matcher.wording and not evidence.blind
        failure = Failure(
            verdict=judgement.verdict,
            step=" > ".join(step.text for step in self._steps) or None,
            stricter=any(step.data["stricter"] for step in self._steps),
            subject=redactor.text(subject),
            expected=expected,
            seen=f"could not tell: {redactor.text(evidence.blind)}" if evidence.blind else show(value),
            diff=diff(redactor.value(matcher.operands[0]), value) if exact and matcher.operands else None,
            time=round(max(self.history.at(evidence.time), 0), 3),
        )
        self.failures.append(failure)
        self.before_failure(failure)
        raise CheckFailed(failure.text())


def _require_matcher(matcher: object) -> None:
    if not isinstance(matcher, Matcher):
        raise UsageError(f"A check needs a matcher, not a {type(matcher).__name__}.", "Write equals(...), for example.")


def _waiting_command(probe: Probe[Any], matcher: Matcher) -> list[str]:
    """`kubectl wait`, where that can say the same."""
    wanted = matcher.operands[0] if matcher.operands and not matcher.wording else None
    if probe.jsonpath and isinstance(wanted, str | int) and not isinstance(wanted, bool):
        command = ["wait" if word == "get" else word for word in probe.command[:-1]]
        return [*command, f"--for=jsonpath={probe.jsonpath}={wanted}", f"--timeout={DEADLINE}s"]
    return list(probe.command)
