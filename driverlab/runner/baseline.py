"""A baseline: the findings that a component had when it was recorded, so that only new ones fail a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.files import write_atomically
from driverlab.reports.results import Failure, Result, Results
from driverlab.yamlfiles import FormatOne, Model, Text, dump, read_model

ACCEPTED = "it is in the baseline"


class Entry(Model):
    """A finding is known by its rule, call and point. With no fault to give a point, its cause stands for that."""

    rule: Text | None = None
    """None for a scenario's own check, which is known by its scenario."""
    call: Text | None = None
    point: Text | None = None
    volume: Text | None = None
    cause: Text
    scenarios: list[Text]
    """Those that met it."""

    @classmethod
    def of(cls, failure: Failure, scenario: str) -> "Entry":
        if not failure.cause:
            return cls(rule=failure.rule_id, cause=failure.step or failure.subject, scenarios=[scenario])
        keys = {"rule": failure.rule_id, "call": failure.call, "point": failure.point, "volume": failure.volume}
        return cls(**keys, cause=failure.cause, scenarios=[scenario])

    def covers(self, failure: Failure, scenario: str) -> bool:
        other = Entry.of(failure, scenario)
        if (self.rule, self.call, self.volume) != (other.rule, other.call, other.volume):
            return False
        if not failure.cause:
            return scenario in self.scenarios and self.cause == other.cause
        # What shows with no fault shows under any.
        return self.point == other.point if self.point else self.cause == other.cause

    def __str__(self) -> str:
        where = "".join(f" ({each})" for each in (self.volume, self.point) if each)
        return f"{self.rule or self.scenarios[0]}: {self.cause}{where}"


class Baseline(Model):
    format: FormatOne
    findings: list[Entry] = []


def read(path: str | None) -> list[Entry]:
    if path and not Path(path).exists():
        raise UsageError(f"--baseline {path} does not exist.", "Record one with --write-baseline.")
    return read_model(Path(path), Baseline).findings if path else []


def read_if_present(path: str | None) -> list[Entry]:
    """A file that is no baseline is refused, and so is never replaced."""
    return read(path) if path and Path(path).exists() else []


def gone(entries: Sequence[Entry], results: Results) -> list[Entry]:
    """Return those that nothing has met, although one of their scenarios ran to its end."""
    passed = {result.id for result in results.scenarios if result.verdict == "passed"}
    met = list(_met(results.scenarios))
    return [each for each in entries if passed & set(each.scenarios) and not any(each.covers(*pair) for pair in met)]


def write(path: str, results: Results) -> int:
    """Return how many findings it lists. Those of scenarios that did not run now stay in it."""
    earlier = read_if_present(path)
    ran = {each.id for each in results.scenarios if each.verdict in ("passed", "failed") or each.accepted}
    left = [each.model_copy(update={"scenarios": [n for n in each.scenarios if n not in ran]}) for each in earlier]
    entries = [each for each in left if each.scenarios]
    for failure, scenario in sorted(_met(results.scenarios), key=lambda pair: bool(pair[0].point)):
        if not (entry := next((each for each in entries if each.covers(failure, scenario)), None)):
            entries.append(Entry.of(failure, scenario))
        elif scenario not in entry.scenarios:
            entry.scenarios.append(scenario)
    listed = [each.model_dump(exclude_none=True) for each in sorted(entries, key=str)]
    write_atomically(Path(path), dump({"format": 1, "findings": listed}), 0o644)
    return len(listed)


def accepting_all(results: Results) -> Results:
    """Return the results with each scenario passed whose failures a baseline can hold."""
    copy = results.model_copy(deep=True)
    for result in copy.scenarios:
        result.warnings = []
        if result.verdict == "failed" and result.failures and all(each.verdict == "failed" for each in result.failures):
            result.verdict = "passed"
    return copy


def _met(scenarios: Sequence[Result]) -> Iterator[tuple[Failure, str]]:
    for result in scenarios:
        for failure in (*result.failures, *result.accepted, *(each for each in result.warnings if each.harmless)):
            if failure.verdict == "failed" and failure.accepted_because in (None, ACCEPTED):
                yield failure, result.id
