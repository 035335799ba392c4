"""Probes of directories, the record of events, and the harness's own agents."""

import io
import tarfile
from unittest.mock import MagicMock

import pytest

from driverlab.errors import EnvironmentFailure
from driverlab.kube import Change, Output
from driverlab.scenario import equals
from driverlab.scenario.checks.checker import Checker, CheckFailed
from driverlab.scenario.cluster.folders import files_probe
from driverlab.scenario.cluster.logs import WholeLog
from driverlab.scenario.faults import agents
from driverlab.scenario.history import History
from driverlab.scenario.history.recorder import Recorder

TABLE = b"30 1 0:40 / /data rw - fuse daemon rw\n"


@pytest.mark.parametrize(
    ("table", "readable", "verdict"), [(TABLE, 1, "failed"), (TABLE, 0, "inconclusive"), (b"", 1, "inconclusive")]
)
@pytest.mark.parametrize("check", ["expect", "eventually", "never"])
def test_a_stale_mount_fails_any_check_and_a_mere_error_does_not(table, readable, verdict, check):
    outputs = {
        "tar": Output(1, b"", b"no"),
        "cat": Output(0, table, b""),
        "sh": Output(readable, b"", b"not connected"),
    }
    probe, checker = files_probe(lambda argv: outputs[argv[0]], "/data/part", "the files", ()), Checker(History(), list)
    with pytest.raises(CheckFailed):
        if check == "never":
            with checker.never(probe, equals({})):
                pass
        else:
            getattr(checker, check)(probe, equals({}), **({"within": 0} if check == "eventually" else {}))
    assert checker.failures[0].verdict == verdict


def test_an_empty_folder_with_hidden_data_gets_a_note():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("./..2024_old/token"))
    checker = Checker(History(), list)
    checker.expect(files_probe(lambda _: Output(0, archive.getvalue(), b""), "/data", "the files", ()), equals({}))
    assert "..2024_old/token is still there" in checker.notes[0]


def test_events_of_either_api_are_recorded():
    history = History()
    event = {"kind": "Event", "metadata": {"uid": "1", "resourceVersion": "1"}, "reason": "Pulled", "note": "done"}
    Recorder(history, "")(Change("ADDED", {**event, "regarding": {"kind": "Pod", "name": "p"}}), MagicMock())
    assert [(entry.lane, entry.text) for entry in history.entries] == [("pod/p", "Pulled: done")]


def test_our_own_agent_not_starting_is_not_the_components_failure(monkeypatch):
    monkeypatch.setenv("DRIVERLAB_PATIENCE", "0.001")
    place = MagicMock(**{"cluster.breakdown.return_value": None, "cluster.api.current.return_value": None})
    place.cluster.is_borrowed = False
    place.create.return_value = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "agent"}, "spec": {}}
    place.cluster.api.select.return_value = []
    with pytest.raises(EnvironmentFailure, match="own agent"):
        agents.start(place, "node-1", "file_hold", [], {})


def test_a_log_includes_what_was_rotated_away():
    pod = {"metadata": {"name": "p", "uid": "1"}, "spec": {"nodeName": "n", "containers": [{"name": "c"}]}}
    place = MagicMock(**{"cluster.lack.return_value": None, "api.current.return_value": pod})
    place.api.logs.side_effect = ["PANIC\n", "PANIC\nmore\n", "after\n"]
    rotated = b"T stdout P PA\nT stdout F NIC\nT stderr F more\n"
    place.cluster.node().run.side_effect = [Output(0, b"", b""), Output(0, rotated, b"")]
    log = WholeLog(place, pod, None)
    assert [log.read() for _ in range(3)] == ["PANIC\n", "PANIC\nmore\n", "PANIC\nmore\nafter\n"]


def test_the_log_of_a_pod_that_has_no_node_yet_is_empty():
    pod = {"metadata": {"name": "p", "uid": "1"}, "spec": {"containers": [{"name": "c"}]}}
    place = MagicMock(**{"cluster.lack.return_value": None, "api.current.return_value": pod})
    place.api.logs.return_value = ""
    assert WholeLog(place, pod, None).read() == ""
