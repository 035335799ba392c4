import itertools
from unittest.mock import MagicMock

import pytest

from driverlab.contracts import CsiContract, Fact
from driverlab.contracts.csi.calls import gist, is_backing_off, is_owed_a_try, lasting_refusal, was_cut_short
from driverlab.contracts.csi.monitor import Answered, Monitor
from driverlab.contracts.csi.target import CsiTarget
from driverlab.errors import EnvironmentFailure
from driverlab.scenario.checks.record import Judge, plain

TARGET = {"volumeId": "v", "targetPath": "/t"}
NUMBERS = itertools.count()


def call(method, code="OK", *, began=0.0, request=TARGET, reply=None, message="why", proxy="a"):
    answer = {"code": code, "message": message, "reply": reply or {}}
    identity = {"id": f"{proxy}-{next(NUMBERS)}", "node": "n", "role": "node", "method": method, "request": request}
    return {**identity, "began": began, "ended": began, "code": code, "answers": [answer]}


def mounted(count, kind="filled", held=True):
    return {"kind": kind, "mounts": [{"source": "s", "path": "/t", "type": "tmpfs"}] * count, "held": held}


def broken(*answers, disturbed=False, **declared):
    """Record the answers as the target does, and return the ids of the rules that they break."""
    judge, found = Judge(CsiContract.checks()), []
    target = MagicMock(_tried=set(), declared=declared, **{"calm_since.return_value": 1 if disturbed else -1})
    target.record = lambda kind, value, **context: found.extend(judge.add(Fact(kind, value, plain(context))))
    for each, path in answers:
        target.inline = each["request"] is INLINE
        CsiTarget._record_answer(target, Answered(each, 0, path))
    return [rule.id for rule, _ in found]


STAGE, PUBLISH, UNPUBLISH = "NodeStageVolume", "NodePublishVolume", "NodeUnpublishVolume"
GONE, INLINE = mounted(0, "absent"), {"volumeId": "csi-1", "targetPath": "/t"}
ABANDONED = {**call(PUBLISH, "CANCELLED"), "abandoned": 0.0}
SIZED = {"name": "a", "capacityRange": {"requiredBytes": "100"}}


def made(identifier, size=100):
    return call("CreateVolume", request=SIZED, reply={"volume": {"volumeId": identifier, "capacityBytes": size}}), None


@pytest.mark.parametrize(
    ("answers", "rules"),
    [
        ([(call(PUBLISH), mounted(1)), (call(PUBLISH), mounted(1)), (call(UNPUBLISH), GONE)], []),
        ([(call(PUBLISH), mounted(2)), (call(PUBLISH), mounted(2))], []),
        ([(call(PUBLISH), mounted(1)), (call(PUBLISH), mounted(2))], ["csi.mounts-once"]),
        ([(call(STAGE), mounted(1)), (call(PUBLISH), mounted(1)), (call(STAGE), mounted(2))], ["csi.mounts-once"]),
        (
            [(call(method), mounted(n)) for method, n in ((STAGE, 1), (PUBLISH, 1), (PUBLISH, 2), (STAGE, 2))],
            ["csi.mounts-once"],
        ),
        ([(call(PUBLISH), mounted(1)), (ABANDONED, None), (call(PUBLISH), mounted(2))], []),
        ([(call(PUBLISH), mounted(0, "empty"))], ["csi.publish-mounts"]),
        ([(call(PUBLISH), mounted(0, "link-or-device"))], []),
        ([(call(PUBLISH, request=INLINE), mounted(0))], []),
        ([(call(PUBLISH, request={**INLINE}), mounted(0))], ["csi.publish-mounts"]),
        ([(call(UNPUBLISH), mounted(1))], ["csi.unpublish-unmounts"]),
        ([(call(UNPUBLISH), mounted(0, "empty"))], ["csi.unpublish-removes-target"]),
        ([(call(UNPUBLISH), mounted(0, "empty", held=False))], []),
        ([(call("NodeUnstageVolume"), mounted(1))], ["csi.unstage-unmounts"]),
        ([(call(UNPUBLISH), GONE), (call(UNPUBLISH, "NOT_FOUND"), GONE)], ["csi.idempotent"]),
        ([(call(UNPUBLISH), GONE), (call(UNPUBLISH, "ABORTED"), GONE)], []),
        ([(call(UNPUBLISH), GONE), (call(UNPUBLISH, "INTERNAL", proxy="b"), GONE)], []),
        ([(call(PUBLISH), mounted(1)), (call(UNPUBLISH), GONE), (call(PUBLISH, "INTERNAL"), GONE)], []),
        ([(call(PUBLISH, "INTERNAL"), mounted(1))], ["csi.error-leaves-nothing"]),
        ([(call(PUBLISH, "UNAVAILABLE"), mounted(1))], []),
        ([(call(PUBLISH, "INTERNAL", message=""), GONE)], ["csi.error-form"]),
        ([made("one"), made("one")], []),
        ([made("one"), made("two")], ["csi.idempotent"]),
        ([made("one"), (call("DeleteVolume", request={"volumeId": "one"}), None), made("two")], []),
        ([made("one", size=99)], ["csi.capacity"]),
        ([made("one", size=0)], []),
    ],
)
def test_each_answer_is_judged_by_those_before_it(answers, rules):
    assert broken(*answers) == rules


def test_a_driver_may_ask_for_a_retry_after_a_fault():
    assert broken((call(PUBLISH), mounted(1)), (call(PUBLISH, "INTERNAL"), mounted(1)), disturbed=True) == []


@pytest.mark.parametrize(
    ("code", "times", "now", "lasting"),
    [
        ("INTERNAL", [0, 0.5, 1.5, 3.5, 7.5, 15.5], 16, True),
        ("INTERNAL", [0, 0.5, 1.5, 3.5, 7.5], 15, False),
        ("INTERNAL", [0, 120], 240, False),
        ("INTERNAL", [0, 16, 48], 49, True),
        ("ABORTED", [0, 16, 48], 49, False),
        ("ABORTED", [0, 0.5, 1.5, 3.5, 7.5, 15.5, 31.5], 60, False),
        ("ABORTED", [0, 0.5, 1.5, 3.5, 7.5, 15.5, 31.5, 63.5], 64, True),
        ("INVALID_ARGUMENT", [0], 16, True),
    ],
)
def test_only_tries_and_time_together_make_a_refusal_last(code, times, now, lasting):
    calls = [call(PUBLISH, code, began=began) for began in times]
    assert bool(lasting_refusal(calls, 0, now, deadline=45)) == lasting
    assert not lasting_refusal([*calls, call(PUBLISH, began=now)], 0, now, deadline=45)
    assert not lasting_refusal(calls, since=now, now=now, deadline=45)


def test_the_wait_for_a_retry_is_kubernetes_own():
    refused, under_way = call(PUBLISH, "INTERNAL"), call(PUBLISH)
    del under_way["ended"]
    assert is_backing_off([refused])
    assert not any(map(is_backing_off, ([], [refused, under_way], [refused, call(PUBLISH)])))


@pytest.mark.parametrize(
    "text",
    [
        "FailedMount: driver name x not found in the list of registered CSI drivers",
        'FailedMapVolume: connection error: desc = "transport: Error while dialing: connection refused"',
    ],
)
def test_so_is_the_wait_after_a_try_that_found_no_driver(text):
    earlier, warnings = [call(PUBLISH, began=10)], [(50, text), (100, text)]
    assert is_owed_a_try(earlier, warnings, now=220, due=150)
    assert not is_owed_a_try(earlier, warnings, now=240, due=150)
    assert not is_owed_a_try([*earlier, call(PUBLISH, began=101)], warnings, now=102, due=150)
    assert not is_owed_a_try(earlier, [(100, "FailedMount: secret not found")], now=102, due=150)


def test_a_driver_that_never_registers_is_excused_for_one_back_off_past_its_deadline():
    warnings = [(when, "not found in the list of registered CSI drivers") for when in (20, 140, 260, 380)]
    excused = [now for now in (150, 265, 275, 390) if is_owed_a_try([], warnings, now=now, due=150)]
    assert excused == [150, 265]


def test_what_grpc_says_when_a_caller_gives_up_is_no_answer_of_the_driver():
    cancelled = call("CreateVolume", "CANCELLED")
    (answer,) = cancelled["answers"]
    assert not was_cut_short(cancelled, answer)
    assert was_cut_short({**cancelled, "abandoned": 10.0}, answer)


def test_one_error_reads_the_same_for_any_volume_and_another_does_not():
    assert gist('volume "82-a" is published at /a/b') == gist('volume "19-c" is published at /c') != gist("no device")


@pytest.mark.parametrize(("calm_since", "is_blind"), [(-1, True), (1, False)])
def test_a_look_that_fails_is_not_checked_unless_a_fault_took_the_node_down(calm_since, is_blind):
    proxies = MagicMock(**{"recorded.return_value": [call(PUBLISH)], "agents.return_value": [MagicMock()]})
    proxies.place.cluster.node().check.side_effect = EnvironmentFailure("nsenter failed")
    monitor = Monitor(proxies, lambda: calm_since)
    monitor.catch_up()
    (answered,) = monitor.pending
    assert (answered.path, bool(answered.blind)) == (None, is_blind)


@pytest.mark.parametrize(("processes", "rules"), [([4, 7, 10], ["csi.growth"]), ([1, 9, 9], []), ([1, 2, 3], [])])
def test_only_what_grows_with_every_volume_piles_up(processes, rules):
    series = [{"processes": count, "descriptors": 10, "memory_kib": 1000, "programs": {}} for count in processes]
    assert [rule.id for rule, _ in Judge(CsiContract.checks()).add(Fact("usage", series, {"volumes": 3}))] == rules


def test_a_routine_republish_may_fail_and_a_repeated_one_may_not():
    first, again = (call(PUBLISH), mounted(1)), call(PUBLISH, "INTERNAL")
    assert broken(first, (again, None), requiresRepublish=True) == []
    assert broken(first, ({**again, "fault": "repeat"}, None), requiresRepublish=True) == ["csi.idempotent"]


def violations(kind, value, **context):
    return [(rule.id, each.cause) for rule, each in Judge(CsiContract.checks()).add(Fact(kind, value, context))]


WAIT = {"goal": "use", "symptom": "the pod never starts", "calls": [], "since": 0, "deadline": 45, "faulted": True}


def test_a_dead_mount_is_named_within_the_deadline_although_the_driver_is_never_called():
    dead = {**WAIT, "dead": ["/globalmount: Transport endpoint is not connected"], "dead_since": 0}
    assert violations("wait", "waiting", **dead, now=10) == []
    ((_, cause),) = violations("wait", "waiting", **dead, now=44)
    assert "dead or hangs" in cause


def test_a_wait_in_which_no_call_came_points_at_the_sidecars():
    ((_, cause),) = violations("wait", "expired", **WAIT, now=45, events=[], was_called=False)
    assert cause == "The pod never starts, and the driver was never called for it."


@pytest.mark.parametrize(("code", "count"), [("ABORTED", 0), ("INTERNAL", 1)])
def test_a_direct_call_may_be_told_to_try_again(code, count):
    asked = {"sort": "missing", "request": "x", "allowed": ["INVALID_ARGUMENT"], "code": code, "message": ""}
    assert len(violations("requests", [asked])) == count


@pytest.mark.parametrize(("counts", "broken_rules"), [([3, 6, 9], ["csi.growth"]), ([3, 4, 3], [])])
def test_objects_that_grow_with_every_volume_pile_up(counts, broken_rules):
    series = [{"CertificateRequest": count} for count in counts]
    assert [rule for rule, _ in violations("objects", series, volumes=3, void_owners={})] == broken_rules


def test_a_loss_names_each_change_to_a_lost_file_once_and_none_to_a_whole_one():
    traced = [{"verb": "open", "subject": f"/cache/{name}", "time": 1} for name in ("lost", "lost", "whole")]
    context = {"across": "sync", "before": {"lost": "a", "whole": "b"}, "traced": traced}
    ((_, violation),) = Judge(CsiContract.checks()).add(Fact("content", {"lost": "", "whole": "b"}, context))
    assert [line for line in violation.seen.splitlines() if "/cache" in line] == [
        "The driver wrote to /cache/lost at 1.0 s."
    ]


@pytest.mark.parametrize(("count", "usual", "expected"), [(2, 2, []), (1, 0, []), (2, 1, ["csi.mounts-once"])])
def test_a_republish_adds_no_mount(count, usual, expected):
    found = Judge(CsiContract.checks()).add(Fact("republished", count, {"usual": usual}))
    assert [rule.id for rule, _ in found] == expected
