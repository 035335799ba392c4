"""What a check expects of a value."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from driverlab.reports.redaction import Redactor
from driverlab.reports.showing import show


@dataclass(frozen=True)
class Matcher:
    test: Callable[[Any], object]
    wording: str
    operands: tuple[Any, ...] = ()

    def __call__(self, value: Any) -> bool:
        return bool(self.test(value))

    def describe(self, redactor: Redactor) -> str:
        parts = [o.describe(redactor) if isinstance(o, Matcher) else show(redactor.value(o)) for o in self.operands]
        return " ".join(filter(None, [self.wording, *parts]))


def equals(expected: Any) -> Matcher:
    return Matcher(lambda value: value == expected, "", (expected,))


def one_of(*allowed: Any) -> Matcher:
    return Matcher(lambda value: value in allowed, "one of", (allowed,))


def at_least(minimum: float) -> Matcher:
    return Matcher(lambda value: value is not None and value >= minimum, "at least", (minimum,))


def contains(part: Any) -> Matcher:
    """A substring, an item or a key."""
    return Matcher(lambda value: value is not None and part in value, "containing", (part,))


def matches(pattern: str) -> Matcher:
    expression = re.compile(pattern)
    return Matcher(lambda value: isinstance(value, str) and expression.search(value), "matching", (pattern,))


def has(fields: Mapping[str, Any]) -> Matcher:
    """A mapping with at least these keys and values, at any depth. A value may be a matcher."""

    def included(wanted: Any, value: Any) -> bool:
        if isinstance(wanted, Mapping):
            return isinstance(value, Mapping) and all(included(item, value.get(key)) for key, item in wanted.items())
        return wanted(value) if isinstance(wanted, Matcher) else bool(wanted == value)

    def worded(wanted: Any) -> Any:
        if isinstance(wanted, Mapping):
            return {key: worded(item) for key, item in wanted.items()}
        return [wanted.wording, *map(worded, wanted.operands)] if isinstance(wanted, Matcher) else wanted

    return Matcher(lambda value: included(fields, value), "having", (worded(fields),))


def some(matcher: Matcher) -> Matcher:
    return Matcher(lambda values: any(map(matcher, values or ())), "with some item", (matcher,))


def every(matcher: Matcher) -> Matcher:
    """An empty list does not match: a check of nothing proves nothing."""
    return Matcher(lambda values: values and all(map(matcher, values)), "with items, each", (matcher,))


def is_not(matcher: Matcher) -> Matcher:
    return Matcher(lambda value: not matcher(value), "not", (matcher,))


def satisfies(description: str, test: Callable[[Any], object]) -> Matcher:
    return Matcher(test, description)
