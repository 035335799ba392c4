"""Verdicts on a series of observations. Nothing here waits or reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

# A sample may fail while files change under it; only a longer blindness hides the outcome.
BLINK_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Observation:
    time: float
    value: Any = None
    blind: str | None = None
    """Why nothing could be seen."""
    broken: str | None = None
    """Why the thing itself cannot be used, which no check can accept."""


@dataclass(frozen=True)
class Judgement:
    verdict: Literal["passed", "failed", "inconclusive"]
    evidence: Observation | None = None


def first_match(observations: Sequence[Observation], test: Callable[[Any], bool]) -> Observation | None:
    return next((seen for seen in observations if not (seen.blind or seen.broken) and test(seen.value)), None)


def first_violation(observations: Sequence[Observation], test: Callable[[Any], bool]) -> Observation | None:
    return next((seen for seen in observations if seen.broken or not (seen.blind or test(seen.value))), None)


def judge_eventually(observations: Sequence[Observation], test: Callable[[Any], bool]) -> Judgement:
    if match := first_match(observations, test):
        return Judgement("passed", match)
    last = next((seen for seen in reversed(observations) if not seen.blind), None)
    if last is None or observations[-1].time - last.time > BLINK_SECONDS:
        return Judgement("inconclusive", observations[-1] if observations else None)
    return Judgement("failed", last)


def judge_always(observations: Sequence[Observation], test: Callable[[Any], bool]) -> Judgement:
    """A violation that was seen outweighs any gap; a gap outweighs all that was seen to be well."""
    if violation := first_violation(observations, test):
        return Judgement("failed", violation)
    gap = next((seen for seen in observations if seen.blind), None)
    return Judgement("inconclusive", gap) if gap or not observations else Judgement("passed", observations[-1])
