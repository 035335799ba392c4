"""`knownFailures`: which failures a component's author has accepted for now."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from driverlab.components.catalogue import Component
from driverlab.contracts.loading import all_rules
from driverlab.errors import UsageError, suggestion
from driverlab.reports.results import Failure
from driverlab.runner import selection
from driverlab.runner.baseline import ACCEPTED, Entry
from driverlab.scenario.csi.calls import METHODS


@dataclass(frozen=True)
class KnownFailures:
    reasons: Mapping[str, str]
    """Those of the components under test. A key is a scenario's id, or "RULE [CALL [POINT]]", each part a glob."""
    by_component: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Those of each component in the cluster, for a failure that names its component."""
    baseline: Sequence[Entry] = ()

    def of_rule(self, rule_id: str | None) -> str | None:
        """Return the reason for which all of a rule is accepted."""
        patterns = [pattern for pattern in self.reasons if _is_about_a_rule(pattern)]
        return next((self.reasons[each] for each in patterns if rule_id and fnmatchcase(rule_id, each)), None)

    def of_failure(self, failure: Failure, scenario: str) -> str | None:
        parts = [failure.rule_id or "", failure.call or "", failure.point or ""]
        for key, reason in self.reasons.items():
            if failure.rule_id and _is_about_a_rule(key) and all(map(fnmatchcase, parts, key.split(maxsplit=2))):
                return reason
        return ACCEPTED if any(entry.covers(failure, scenario) for entry in self.baseline) else None

    def of_scenario(self, identifier: str) -> str | None:
        return next((reason for each, reason in self.reasons.items() if selection.matches(identifier, each)), None)

    def mark_harmless(self, identifier: str, warnings: Iterable[Failure]) -> None:
        for warning in warnings:
            warning.accepted_because = self.of_failure(warning, identifier) if warning.harmless else None

    def sort(self, identifier: str, failures: Iterable[Failure]) -> tuple[list[Failure], list[Failure]]:
        """Return the failures that count, and the accepted ones. An inconclusive one cannot be accepted."""
        counted, accepted = [], []
        for failure in failures:
            known = replace(self, reasons=self.by_component.get(failure.component, {})) if failure.component else self
            reason = known.of_failure(failure, identifier) or known.of_scenario(identifier)
            if reason is not None and failure.verdict == "failed":
                accepted.append(failure.model_copy(update={"accepted_because": reason}))
            else:
                counted.append(failure)
        return counted, accepted


def validate(components: Iterable[Component]) -> None:
    """A misspelt id of one of our rules would accept nothing."""
    identifiers = [rule.id for rule in all_rules()]
    families = {identifier.partition(".")[0] for identifier in identifiers}
    for component in components:
        for key in filter(_is_about_a_rule, component.file.known_failures):
            pattern, *narrower = key.split(maxsplit=2)
            where = f"{component.path}: knownFailures: there is no"
            if pattern.partition(".")[0] in families and not fnmatch.filter(identifiers, pattern):
                raise UsageError(f"{where} rule {pattern}.", suggestion(pattern, identifiers))
            if narrower and not fnmatch.filter(METHODS, narrower[0]):
                raise UsageError(f"{where} call {narrower[0]}.", suggestion(narrower[0], METHODS))


def _is_about_a_rule(key: str) -> bool:
    first = key.partition(" ")[0]
    return "." in first and "/" not in first
