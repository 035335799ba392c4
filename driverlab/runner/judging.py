"""A scenario's stored record, and judging a report's records again."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pydantic

from driverlab.components.catalogue import Catalogue, Component, bundled_names
from driverlab.contracts import loading
from driverlab.contracts.idle import idles
from driverlab.errors import UsageError
from driverlab.redaction import Redactor
from driverlab.reports import folder as report_folder
from driverlab.reports.results import NO_OCCASION, Failure, Result, Results, RuleResult, summed
from driverlab.runner.known_failures import KnownFailures
from driverlab.scenario.checks.checker import failure_from
from driverlab.scenario.checks.record import Fact, Judge
from driverlab.scenario.checks.rules import Severity
from driverlab.scenario.restarts import stays_up

FILE = "record.json"
NO_RECORD = "the report holds no record to judge it by"
EVIDENCE = ("calls", "log", "plan", "replay", "contract", "volume", "operations")


class StoredRecord(pydantic.BaseModel):
    format: Literal[1] = 1
    contract: str | None = None
    component: str | None = None
    """The component whose own modules extend the contract: a bundled one's name, or its file's path."""
    complete: bool = True
    """The scenario ran to its end."""
    known: KnownFailures = KnownFailures({})
    facts: list[Fact] = []

    def redacted(self, redactor: Redactor) -> "StoredRecord":
        parts = ("value", "context", "error", "blind", "step", "after")
        facts = [replace(fact, **{part: redactor.value(getattr(fact, part)) for part in parts}) for fact in self.facts]
        return self.model_copy(update={"facts": facts})


def reference_to(component: Component | None) -> str | None:
    if not (component and component.file.contracts):
        return None
    if component.original:
        return str(component.original / component.path.name)
    is_bundled = component.name in bundled_names() and component.folder.parent.name == "deploy"
    return component.name if is_bundled else str(component.path)


def judge_again(directory: Path) -> tuple[Results, list[str]]:
    """Return the results by today's rules, and what they could not be judged for."""
    results = report_folder.read(directory)
    limits: list[str] = []
    unrecorded = []
    for result in results.scenarios:
        names = result.trials or ([result.folder] if result.folder else [])
        records = [_read(directory / name / FILE) for name in names if (directory / name / FILE).exists()]
        if len(records) < len(names):
            unrecorded.append(result)
        else:
            limits += _judge(result, records, directory)
    reasons = {name: rule.reason for name, rule in results.rules.items() if rule.state == "not-checked"}
    applicable = {name: reasons.get(name) or NO_OCCASION for name in results.rules}
    for result in unrecorded:
        result.rules = {}
        if name := loading.NAMES.get(result.id.partition("/")[0].replace("explore", "contract")):
            applicable |= {rule.id: NO_RECORD for rule in loading.rules_of(name, None)}
    if unrecorded:
        limits.append(f"Not judged again: {len(unrecorded)} scenarios have no {FILE}, so their verdicts are as stored.")
    results.account_for(applicable)
    return results, list(dict.fromkeys(limits))


def _read(path: Path) -> StoredRecord:
    try:
        return StoredRecord.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {str(error)[:300]}") from None


def _judge(result: Result, records: list[StoredRecord], directory: Path) -> Iterator[str]:
    """Replace what the rules said of the records then with what they say now. A scenario's own checks stand."""
    if not records:
        return
    component = _component(records[0].component, directory)
    if records[0].component and not component:
        yield f"Not judged again: the rules of {records[0].component}, which is not here. They are as stored."
    checks = [
        stays_up,
        idles,
        *(loading.contract_of(records[0].contract, component).checks() if records[0].contract else ()),
    ]
    judged = {check.rule.id for check in checks}
    stored = [*result.failures, *result.warnings, *result.accepted]
    evidence = {(each.fact, each.rule_id): each for each in stored}
    accounts: list[Mapping[str, RuleResult]] = []
    found: dict[object, tuple[Failure, Severity]] = {}
    for record in records:
        judge = Judge(checks)
        for failure, severity in _failures(judge, record, evidence):
            found.setdefault(failure.identity(), (failure, severity))
        accounts.append(judge.rules)
    kept = {name: rule for name, rule in result.rules.items() if name not in judged or not rule.evaluations}
    result.rules = kept | summed(accounts)

    def own(failures: list[Failure]) -> list[Failure]:
        return [each for each in failures if each.fact is None or each.rule_id not in judged]

    failures = [failure for failure, severity in found.values() if severity == Severity.FAILURE]
    if result.replays is not None:
        # A search reports each cause by itself, with the trial that showed it best.
        failures = [each for each in failures if each.rule_id in {first.rule_id for first in result.failures}][:1]
    counted, accepted = records[0].known.sort(result.id, failures)
    had_failures, result.failures = bool(result.failures), [*counted, *own(result.failures)]
    if result.replays is None and not result.trials:
        result.accepted = [*accepted, *own(result.accepted)]
        result.warnings = [
            *(each for each, severity in found.values() if severity == Severity.WARNING),
            *own(result.warnings),
        ]
        records[0].known.mark_harmless(result.id, result.warnings)
    _conclude(result, had_failures=had_failures, complete=records[0].complete)


def _failures(
    judge: Judge, record: StoredRecord, stored: Mapping[tuple[int | None, str | None], Failure]
) -> Iterator[tuple[Failure, Severity]]:
    for number, fact in enumerate(record.facts):
        for rule, violation in judge.add(fact):
            failure = failure_from(rule, violation, fact, number)
            if earlier := stored.get((number, rule.id)):
                failure = failure.model_copy(update={name: getattr(earlier, name) for name in EVIDENCE})
            yield failure, Severity.WARNING if violation.harmless else rule.severity


def _conclude(result: Result, *, had_failures: bool, complete: bool) -> None:
    failed = [each for each in result.failures if each.verdict == "failed"]
    if result.verdict == "error" or (result.replays is not None and not any(result.replays)):
        return
    if failed:
        result.verdict, result.reason = "failed", failed[0].headline()
    elif had_failures and not result.failures:
        ended = "no rule is broken by today's rules, but the run ended where one was then"
        result.verdict, result.reason = ("passed", None) if complete else ("inconclusive", ended)


def _component(reference: str | None, report: Path) -> Component | None:
    """A report may come from anywhere, so no code that lies inside it is loaded."""
    if reference and (reference in bundled_names() or not Path(reference).resolve().is_relative_to(report.resolve())):
        with suppress(UsageError):
            return Catalogue().find(reference)
    return None
