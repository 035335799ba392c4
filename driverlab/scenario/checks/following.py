"""A check under way: the observations that it has had, and their entries in the history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from driverlab.scenario.checks.matchers import Matcher
from driverlab.scenario.checks.observations import Judgement, Observation
from driverlab.scenario.checks.probes import Probe, Track
from driverlab.scenario.history.entries import CheckData, Entry, ObservationData
from driverlab.scenario.history.timeline import History

DEADLINE = 60
# Of a value that keeps changing, such as a log, the history keeps the first and the last changes.
KEPT_CHANGES = 20


@dataclass(eq=False)
class Following:
    """It looks at each observation once, however long it lasts."""

    probe: Probe[Any]
    matcher: Matcher
    track: Track
    refresh: Callable[[], None]
    expected: str
    command: list[str]
    began: float
    looked_at: int = 0

    def news(self) -> list[Observation]:
        if self.track.mistake:
            raise self.track.mistake
        fresh = self.track.observations[self.looked_at :]
        self.looked_at += len(fresh)
        return fresh

    def wait_for_news(self, seconds: float) -> bool:
        with self.track.changed:
            return self.track.changed.wait_for(lambda: len(self.track.observations) > self.looked_at, seconds)

    def values(self) -> list[Any]:
        return [seen.value for seen in self._changes() if not (seen.blind or seen.broken)]

    def record(self, history: History, judgement: Judgement) -> None:
        changes, description = self._changes(), self.probe.description
        for seen in changes[:KEPT_CHANGES] + changes[KEPT_CHANGES:][-KEPT_CHANGES:]:
            trouble = seen.blind or seen.broken
            data = ObservationData(blind=trouble) if trouble else ObservationData(seen=seen.value)
            history.add(Entry(history.at(seen.time), "observation", "checks", description, data=data))
        count, method = len(self.track.observations), str(self.probe.source.method)
        if self.probe.source.method == "sampled":
            method += f" {count} times, {count / max(history.now() - self.began, 0.1):.1f} a second"
        outcome = CheckData(
            verdict=judgement.verdict, method=method, seen=judgement.evidence and judgement.evidence.value
        )
        text = f"{description} {self.expected}"
        history.add(Entry(self.began, "check", "checks", text, history.now(), outcome, self.command))

    def _changes(self) -> list[Observation]:
        changes: list[Observation] = []
        for seen in list(self.track.observations):
            if not changes or _content(seen) != _content(changes[-1]):
                changes.append(seen)
        return changes


def _content(seen: Observation) -> tuple[Any, str | None, str | None]:
    return seen.value, seen.blind, seen.broken


def waiting_command(probe: Probe[Any], matcher: Matcher) -> list[str]:
    """`kubectl wait`, where that can say the same."""
    wanted = matcher.operands[0] if matcher.exact else None
    if probe.jsonpath and isinstance(wanted, str | int) and not isinstance(wanted, bool):
        command = ["wait" if word == "get" else word for word in probe.command[:-1]]
        return [*command, f"--for=jsonpath={probe.jsonpath}={wanted}", f"--timeout={DEADLINE}s"]
    return list(probe.command)
