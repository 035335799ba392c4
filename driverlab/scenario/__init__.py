"""The public API for writing scenarios. See docs/scenarios.md."""

from driverlab.kube import ApiError, Object, Output
from driverlab.scenario.declaring import component, scenario
from driverlab.scenario.handles import Handle
from driverlab.scenario.lab import Lab
from driverlab.scenario.matchers import (
    Matcher,
    at_least,
    contains,
    equals,
    every,
    has,
    is_not,
    matches,
    one_of,
    satisfies,
    some,
)
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve, Probe, sampled

__all__ = [
    "ApiError",
    "CannotObserve",
    "Handle",
    "Lab",
    "Matcher",
    "Object",
    "Output",
    "Place",
    "Pod",
    "Probe",
    "at_least",
    "component",
    "contains",
    "equals",
    "every",
    "has",
    "is_not",
    "matches",
    "one_of",
    "sampled",
    "satisfies",
    "scenario",
    "some",
]
