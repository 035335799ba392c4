import pytest

from driverlab.errors import ComponentFailure, EnvironmentFailure, UsageError
from driverlab.kube import ApiError, Unreachable
from driverlab.reports.results import Failure
from driverlab.runner.verdicts import decide
from driverlab.scenario import CannotObserve
from driverlab.scenario.checks import fieldpaths
from driverlab.scenario.checks.checker import CheckFailed
from driverlab.scenario.checks.probes import StaleMount

FAILED = Failure(subject="a", expected="b", seen="c")
UNSURE = FAILED.model_copy(update={"verdict": "inconclusive"})
SKIP = pytest.skip.Exception("later")


def raised(function):
    with pytest.raises(Exception) as caught:
        function()
    return caught.value


def own_assertion():
    raise AssertionError("mine")


@pytest.mark.parametrize(
    ("error", "failures", "breakdown", "verdict", "owner"),
    [
        (None, [], None, "passed", None),
        (SKIP, [], None, "skipped", None),
        (SKIP, [FAILED], None, "failed", "component"),
        (SKIP, [UNSURE], None, "inconclusive", "harness"),
        (CheckFailed(), [UNSURE, FAILED], None, "failed", "component"),
        (CheckFailed(), [FAILED], "the kubelet died", "error", "harness"),
        (KeyError("typo"), [FAILED], None, "failed", "component"),
        (KeyboardInterrupt(), [FAILED], None, "error", "harness"),
        (ComponentFailure("x"), [], None, "failed", "component"),
        (StaleMount("x"), [], None, "failed", "component"),
        (raised(own_assertion), [], None, "failed", "component"),
        (CannotObserve("x"), [], None, "inconclusive", "harness"),
        (EnvironmentFailure("x"), [], None, "error", "harness"),
        (Unreachable("x"), [], None, "error", "harness"),
        (raised(lambda: fieldpaths.pick([1], [("a", "b")])), [], None, "error", "harness"),
        (UsageError("x"), [], None, "error", "user"),
        (raised(lambda: {}["typo"]), [], None, "error", "user"),
        (ApiError(422, "invalid"), [], None, "error", "user"),
        (ApiError(404, "no mutatingwebhookconfigurations"), [], None, "error", "user"),
    ],
)
def test_the_verdict_table(error, failures, breakdown, verdict, owner):
    outcome = decide(error, failures, breakdown)
    assert (outcome.verdict, outcome.owner) == (verdict, owner)
