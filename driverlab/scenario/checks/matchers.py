"""What a check expects of a value."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from driverlab.errors import UsageError
from driverlab.redaction import Redactor
from driverlab.reports.format import show


@dataclass(frozen=True)
class Matcher:
    """A matcher says what a check expects of a value. Call it to test one."""

    test: Callable[[Any], object]
    wording: str
    operands: tuple[Any, ...] = ()
    exact: bool = False
    """@private It wants just its one operand, so a failure can show a diff."""
    misfit: Callable[[Any], str | None] = lambda _: None
    """@private Why it could never match a value of that sort."""
    negated: "Matcher | None" = None

    def __call__(self, value: Any) -> bool:
        return bool(self.test(value))

    def describe(self, redactor: Redactor) -> str:
        """@private Return it in words, with nothing secret in them."""
        parts = [o.describe(redactor) if isinstance(o, Matcher) else show(redactor.value(o)) for o in self.operands]
        return " ".join(filter(None, [self.wording, *parts]))


def equals(expected: Any) -> Matcher:
    """Match just this value."""
    if _holds_matcher(expected):
        raise UsageError("equals takes plain values, and was given a matcher.", "Use has, some or every.")
    return Matcher(
        lambda value: value == expected, "", (expected,), exact=True, misfit=partial(_other_sort, [expected])
    )


def one_of(*allowed: Any) -> Matcher:
    """Match any of these values."""
    return Matcher(lambda value: value in allowed, "one of", (allowed,), misfit=partial(_other_sort, allowed))


def at_least(minimum: float) -> Matcher:
    """Match this number or a greater one."""
    return Matcher(lambda value: value is not None and value >= minimum, "at least", (minimum,))


def contains(part: Any) -> Matcher:
    """Match whatever has this substring, item or key."""

    def misfit(value: Any) -> str | None:
        if isinstance(part, str) and isinstance(value, list) and any(part in v for v in value if isinstance(v, str)):
            return "contains looks for a whole item of a list; for a part of one, write some(contains(...))"
        return None

    return Matcher(lambda value: value is not None and part in value, "containing", (part,), misfit=misfit)


def matches(pattern: str) -> Matcher:
    """Match a text in which this regular expression is found."""
    expression = re.compile(pattern)
    return Matcher(
        lambda value: isinstance(value, str) and expression.search(value),
        "matching",
        (pattern,),
        misfit=partial(_other_sort, [pattern]),
    )


def has(fields: Mapping[str, Any]) -> Matcher:
    """Match a mapping with at least these keys and values, at any depth.

    Lists match by item; a value may be a matcher.
    """

    def included(wanted: Any, value: Any) -> bool:
        if isinstance(wanted, Mapping):
            return isinstance(value, Mapping) and all(included(item, value.get(key)) for key, item in wanted.items())
        if isinstance(wanted, list):
            return isinstance(value, list) and len(wanted) == len(value) and all(map(included, wanted, value))
        return wanted(value) if isinstance(wanted, Matcher) else bool(wanted == value)

    def worded(wanted: Any) -> Any:
        if isinstance(wanted, Mapping):
            return {key: worded(item) for key, item in wanted.items()}
        if isinstance(wanted, list):
            return list(map(worded, wanted))
        return [wanted.wording, *map(worded, wanted.operands)] if isinstance(wanted, Matcher) else wanted

    return Matcher(
        lambda value: included(fields, value), "having", (worded(fields),), misfit=partial(_other_sort, [{}])
    )


def some(matcher: Matcher) -> Matcher:
    """Match a list of which at least one item matches."""
    return Matcher(lambda values: any(map(matcher, values or ())), "with some item", (matcher,))


def every(matcher: Matcher) -> Matcher:
    """Match a list whose items all match. An empty list does not match: a check of nothing proves nothing."""
    return Matcher(lambda values: values and all(map(matcher, values)), "with items, each", (matcher,))


def is_not(matcher: Matcher) -> Matcher:
    """Match whatever the matcher does not match."""
    return Matcher(lambda value: not matcher(value), "not", (matcher,), negated=matcher)


def satisfies(description: str, test: Callable[[Any], object]) -> Matcher:
    """Match whatever the function accepts. The description says what that is."""
    return Matcher(test, description)


def _holds_matcher(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_matcher, value.values()))
    return any(map(_holds_matcher, value)) if isinstance(value, list | tuple) else isinstance(value, Matcher)


def _sort_of(value: Any) -> str:
    return (
        "number" if type(value) in (int, float) else "mapping" if isinstance(value, Mapping) else type(value).__name__
    )


def _other_sort(wanted: Sequence[Any], value: Any) -> str | None:
    sorts = {_sort_of(each) for each in wanted if each is not None}
    if value is None or not sorts or _sort_of(value) in sorts:
        return None
    return f"the value is a {_sort_of(value)}, and the matcher wants a {' or a '.join(sorted(sorts))}"
