"""Noticing a check that passed only because it could not fail."""

from collections.abc import Sequence
from typing import Any

from driverlab.scenario.checks.matchers import Matcher


def why_vacuous(matcher: Matcher, values: Sequence[Any]) -> str | None:
    """A negated matcher passes on whatever the inner one cannot apply to."""
    inner = matcher.negated
    if not inner or not values:
        return None
    if all(value is None for value in values):
        return "it was absent all the time; is its name spelt right?"
    return next(filter(None, map(inner.misfit, values)), None)
