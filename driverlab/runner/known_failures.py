"""`knownFailures`: which failures a component's author has accepted for now."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from driverlab.components.catalogue import Component
from driverlab.contracts.loading import all_rules
from driverlab.errors import UsageError, suggestion
from driverlab.reports.results import Failure
from driverlab.runner import selection


@dataclass(frozen=True)
class KnownFailures:
    reasons: Mapping[str, str]
    """Those of the components under test, by rule id, scenario id or glob."""
    by_component: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Those of each component in the cluster, for a failure that names its component."""

    def of_rule(self, rule_id: str | None) -> str | None:
        patterns = [pattern for pattern in self.reasons if "." in pattern and "/" not in pattern]
        return next((self.reasons[each] for each in patterns if rule_id and fnmatchcase(rule_id, each)), None)

    def of_scenario(self, identifier: str) -> str | None:
        return next((reason for each, reason in self.reasons.items() if selection.matches(identifier, each)), None)

    def mark_harmless(self, warnings: Iterable[Failure]) -> None:
        for warning in warnings:
            warning.accepted_because = self.of_rule(warning.rule_id) if warning.harmless else None

    def sort(self, identifier: str, failures: Iterable[Failure]) -> tuple[list[Failure], list[Failure]]:
        """Return the failures that count, and the accepted ones. An inconclusive one cannot be accepted."""
        counted, accepted = [], []
        for failure in failures:
            known = KnownFailures(self.by_component.get(failure.component, {})) if failure.component else self
            reason = known.of_rule(failure.rule_id) or known.of_scenario(identifier)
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
        for pattern in component.file.known_failures:
            ours = "/" not in pattern and "." in pattern and pattern.partition(".")[0] in families
            if ours and not any(fnmatchcase(identifier, pattern) for identifier in identifiers):
                raise UsageError(
                    f"{component.path}: knownFailures: there is no rule {pattern}.", suggestion(pattern, identifiers)
                )
