import os
import subprocess

import pytest

from driverlab.contracts import CsiContract, Fact
from driverlab.contracts.csi import growth
from driverlab.scenario.checks.record import Judge

SERVED = {"v1": {"Pod": True, "Node": False}, "example.com/v1": {"Request": True}}


def scopes(version):
    return SERVED.get(version, {})


def request(uid, owner=None, version="v1", kind="Pod", namespace="a", **metadata):
    owners = [{"apiVersion": version, "kind": kind, "uid": owner}] if owner else []
    return {"kind": "Request", "metadata": {"uid": uid, "namespace": namespace, "ownerReferences": owners, **metadata}}


def seen(kind, value, **context):
    ((_, violation),) = Judge(CsiContract.checks()).add(Fact(kind, value, {"volumes": 3, **context}))
    return violation.seen


@pytest.mark.parametrize(
    ("present", "kept"),
    [
        ([request("1")], ["1"]),
        ([request("1", "gone")], []),
        ([request("1"), request("2", "1", "example.com/v1", "Request")], ["1", "2"]),
        ([request("1", "gone"), request("2", "1", "example.com/v1", "Request")], []),
        ([request("1", "gone", "core/v1")], ["1"]),
        ([request("1", "gone", namespace=None)], ["1"]),
        ([request("1", "gone", kind="Node", namespace=None)], []),
        ([request("1", "gone", deletionTimestamp="2020-01-01T00:00:00Z")], ["1"]),
    ],
)
def test_what_the_garbage_collector_will_take_is_not_counted(present, kept):
    assert [obj["metadata"]["uid"] for obj in growth.lasting(present, scopes)] == kept


def test_a_void_owner_reference_is_named_although_nothing_piles_up():
    void = {"Request": growth.void_owner(request("1", "gone", "core/v1"), scopes)}
    text = seen("objects", [{"Request": count} for count in (3, 3, 3)], void_owners=void)
    assert text == "an owner reference names Pod of core/v1, which the cluster does not serve"


def test_the_processes_that_pile_up_are_named():
    series = [growth.parse_usage("9 100 S driver\n" + "0 0 Z server\n" * count) for count in (3, 6, 9)]
    assert seen("usage", series).splitlines()[1:] == ["6 more of server (ended, and never waited for)"]


@pytest.mark.parametrize(("state", "counts", "found"), [("Z", (3, 5, 7), 1), ("Z", (1, 2, 2), 0), ("S", (3, 5, 7), 0)])
def test_ended_processes_pile_up_even_if_only_some_volumes_leave_one(state, counts, found):
    series = [growth.parse_usage(f"0 0 {state} server\n" * count) for count in counts]
    assert len(Judge(CsiContract.checks()).add(Fact("usage", series, {"volumes": 3}))) == found


def test_a_child_that_was_never_waited_for_is_found():
    with subprocess.Popen(["true"]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        script = growth.PROCESSES.replace("/proc/[0-9]*", f"/proc/{child.pid}")
        found = growth.parse_usage(subprocess.check_output(["sh", "-c", script, str(os.getpid())], text=True))
    assert found["programs"] == {"true (ended, and never waited for)": 1}
