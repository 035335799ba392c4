from unittest.mock import MagicMock

import pytest

from driverlab.contracts.csi.backend import Backend
from driverlab.contracts.csi.monitor import Answered
from driverlab.contracts.csi.rules import backend
from driverlab.plans.pace import Pace
from driverlab.plans.plan import Injection
from driverlab.scenario.checks.record import Fact, Judge, checks_in


def causes(kind, lines, **context):
    return [violation.cause.split()[4] for _, violation in Judge(checks_in(backend)).add(Fact(kind, lines, context))]


@pytest.mark.parametrize(
    ("lines", "private", "left"),
    [
        (["volume 7 pvc-a"], False, ["volume"]),
        (["tmp_pvc-a"], False, ["volume"]),
        (["snapshot 9 of pvc-a"], False, ["snapshot"]),
        (["volume 7 pvc-b", "snapshot pvc-b of pvc-a"], True, []),
        (["volume pvc-ab"], False, []),
        (["volume somebody-elses"], False, []),
        (["volume 8"], True, ["volume"]),
    ],
)
def test_only_what_is_an_ended_volumes_is_a_leak(lines, private, left):
    assert causes("backend after end", lines, ended=["pvc-a"], live=["pvc-b"], private=private) == left


@pytest.mark.parametrize(("own", "bystanders", "is_double"), [(1, 1, False), (2, 1, True), (2, 2, False), (2, 0, True)])
def test_the_bystander_shows_how_many_things_a_volume_is(own, bystanders, is_double):
    lines = ["volume pvc-a"] * own + ["volume pvc-b"] * bystanders + ["attachment pvc-a node-1"]
    assert bool(causes("backend after create", lines, names=["pvc-a"], bystander=["pvc-b"])) == is_double


def creation(identifier, name="pvc-a", **more):
    return {"id": identifier, "method": "CreateVolume", "node": "node-1", "request": {"name": name}, **more}


@pytest.mark.parametrize(
    ("recorded", "unjudged", "is_judged"),
    [
        ([], [], True),
        ([creation("earlier", ended=1)], [], True),
        ([creation("other", "pvc-b")], [], True),
        ([creation("retry", held=1)], [], True),
        ([creation("retry")], [], False),
        ([creation("retry", held=1, released=2)], [], False),
        ([creation("retry", ended=1)], ["OK"], False),
        ([creation("retry", ended=1)], ["FAILED_PRECONDITION"], True),
    ],
)
def test_a_listing_is_not_blamed_on_a_creation_that_has_been_retried_since(recorded, unjudged, is_judged):
    target, call = MagicMock(), creation("first")
    target.monitor.proxies.recorded.return_value = [call, *recorded]
    target.monitor.pending = [Answered(creation("retry", answers=[{"code": code}]), 0) for code in unjudged]
    Backend(target).listing = list
    target.before_any_volume()
    target.on_made(call)
    assert target.record.called == is_judged


@pytest.mark.parametrize(
    "given",
    [
        {"fault": "cut", "step": {"verb": "mount"}},
        {"fault": "stall", "step": {"verb": "request"}},
        {"fault": "hang", "step": {"verb": "request"}, "onwards": True},
    ],
)
def test_a_fault_must_fit_its_step(given):
    with pytest.raises(ValueError, match="request"):
        Injection(call="CreateVolume", **given)


def test_deadlines_follow_the_first_clean_steps():
    pace = Pace()
    pace.learn("bound", 2)
    assert pace.deadline(45) == 45
    pace.learn("attached", 60)
    pace.learn("attached", 500)
    assert (pace.deadline(45), pace.deadline(45, at_once=6)) == (240, 540)
