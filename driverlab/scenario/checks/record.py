"""The record of what a run did and saw, and the functions that judge it. Nothing here reads or waits."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from driverlab.reports.results import RuleResult
from driverlab.scenario.checks.rules import Rule

GAP = "gap"
"""The kind of fact which says that some rules could not be checked, or are about something that is not offered."""


@dataclass(frozen=True)
class Fact:
    """One observation, as plain data. `fact["key"]` gives what was recorded beside its value."""

    kind: str
    value: Any = None
    """What was observed."""
    context: Mapping[str, Any] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)
    """The contract's state at that moment, as its operations have left it."""
    error: str | None = None
    """Why the thing that was looked at is unusable, as a dead mount is. The value is then None."""
    blind: str | None = None
    time: float = 0
    step: str | None = None
    after: str | None = None

    def __getitem__(self, key: str) -> Any:
        return self.context[key]


class Record:
    """The facts of one scenario, in their order."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self._by_kind = defaultdict[str, list[Fact]](list)

    def of(self, kind: str) -> Sequence[Fact]:
        """Return the facts of one kind, the oldest first."""
        return self._by_kind[kind]

    def _append(self, fact: Fact) -> None:
        self.facts.append(fact)
        if not fact.blind:
            self._by_kind[fact.kind].append(fact)


@dataclass(frozen=True)
class Violation:
    """What a rule returns when it is broken."""

    cause: str
    """What the component did wrong, as a sentence that names no id, so that one cause always reads the same."""
    seen: str = ""
    """What was seen, with its ids and paths."""
    symptom: str | None = None
    """What a user would notice."""
    fatal: bool = True
    """Whether the plan cannot go on after it."""
    harmless: bool = False
    """It fails the run once, and no scenario, since something else makes up for it."""
    variety: str | None = None
    diff: str | None = None


class Inapplicable(Exception):
    pass


def assume(condition: object) -> None:
    """End a rule's function, without counting an evaluation, unless the condition holds."""
    if not condition:
        raise Inapplicable


Outcome = Violation | Iterable[Violation] | None
RuleFunction = Callable[[Fact, Record], Outcome]


@dataclass(frozen=True)
class Check:
    """A function that judges each fact of one kind for one rule."""

    rule: Rule
    kind: str
    function: RuleFunction

    def violations(self, fact: Fact, earlier: Record) -> list[Violation] | None:
        """Return None if the rule does not apply to this fact."""
        try:
            outcome = self.function(fact, earlier)
            return [outcome] if isinstance(outcome, Violation) else list(outcome or ())
        except Inapplicable:
            return None
        except AssertionError as failed:
            cause = str(failed).partition("\n")[0] or f"It is not so that: {self.rule.text}"
            return [Violation(cause, fact.error or json.dumps(fact.value, ensure_ascii=False))]


def rule(checked: Rule, *, on: str) -> Callable[[RuleFunction], Check]:
    """Make a function judge each fact of the kind `on`.

    It is given the fact and the record before it, and nothing else, so that it can also judge a stored run. The rule
    is broken if the function fails an `assert`, or returns or yields a `Violation`.
    """
    return lambda function: Check(checked, on, function)


def checks_in(*namespaces: object) -> list[Check]:
    """Return the checks that modules or classes hold, singly or in lists."""
    members = [member for namespace in namespaces for member in vars(namespace).values()]
    flat = [each for member in members for each in (member if isinstance(member, list) else [member])]
    return list(dict.fromkeys(each for each in flat if isinstance(each, Check)))


class Judge:
    """Judges a record as it grows, and keeps account of how often each rule was evaluated."""

    def __init__(self, checks: Iterable[Check] = ()) -> None:
        self.record = Record()
        self.rules: dict[str, RuleResult] = {}
        self._checks = defaultdict[str, list[Check]](list)
        self.include(checks)

    def include(self, checks: Iterable[Check]) -> None:
        for check in checks:
            if check not in self._checks[check.kind]:
                self._checks[check.kind].append(check)

    def would_object(self, fact: Fact) -> bool:
        """Say whether a fact would break a rule, without recording it."""
        return any(check.violations(fact, self.record) for check in self._checks[fact.kind])

    def add(self, fact: Fact) -> list[tuple[Rule, Violation]]:
        found, evaluated = [], {}
        for check in self._checks[fact.kind]:
            if fact.blind:
                self.account(check.rule.id, RuleResult(state="not-checked", reason=fact.blind, blind=True))
            elif (violations := check.violations(fact, self.record)) is not None:
                evaluated[check.rule.id] = True
                found += [(check.rule, _completed(each, fact)) for each in violations]
        for identifier in evaluated:
            self.account(identifier, RuleResult(state="held", evaluations=1))
        for identifier in fact["rules"] if fact.kind == GAP else ():
            self.account(identifier, RuleResult(state=fact["state"], reason=fact.value))
        self.record._append(fact)
        return found

    def account(self, identifier: str, result: RuleResult) -> None:
        self.rules[identifier] = result.merged(self.rules.get(identifier))


def _completed(violation: Violation, fact: Fact) -> Violation:
    return replace(violation, seen=fact.error, diff=None) if fact.error else violation


def plain(value: Any) -> Any:
    """Return a value as it will be read back from a stored record."""
    return json.loads(json.dumps(value, default=_encoded))


def _encoded(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes, SHA-256 {hashlib.sha256(value).hexdigest()[:16]}>"
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"a {type(value).__name__} cannot be recorded; observe text, numbers, lists and dicts")
