import os
from math import inf

import pytest

from driverlab.overload import overload
from driverlab.scenario.restarts import Termination, is_provoked, may_have_missed_its_probe

FAULT = [(100.4, 100.5)]


@pytest.mark.parametrize(
    ("ended", "faults", "provoked"),
    [
        (Termination(100, 2, "Error", -inf, had_served=True), [], False),
        (Termination(100, 137, "Error", -inf, had_served=True), FAULT, True),
        (Termination(102, 137, "Error", -inf, had_served=True), FAULT, True),
        (Termination(102, 137, "OOMKilled", -inf, had_served=True), FAULT, False),
        (Termination(102, 2, "Error", -inf, had_served=True), FAULT, False),
        (Termination(102, 1, "Error", -inf, had_served=False), FAULT, True),
        (Termination(200, 1, "Error", -inf, had_served=False), FAULT, False),
        (Termination(90, 137, "Error", -inf, had_served=True), FAULT, False),
        (Termination(500, 2, "Error", -inf, had_served=True), [(100, inf)], True),
        (Termination(105, 1, "Error", 100, had_served=False), [], True),
        (Termination(105, 1, "Error", 100, had_served=True), [], False),
    ],
)
def test_which_ends_are_provoked(ended, faults, provoked):
    assert is_provoked(ended, faults, grace=30) == provoked


@pytest.mark.parametrize(
    ("container", "status", "reason", "expected"),
    [
        ("probed", 0, "Completed", True),
        ("probed", 137, "Error", True),
        ("probed", 137, "OOMKilled", False),
        ("probed", 2, "Error", False),
        ("other", 0, "Completed", False),
    ],
)
def test_only_an_end_by_a_signal_can_be_a_probes_doing(container, status, reason, expected):
    pod = {"spec": {"containers": [{"name": "other"}, {"name": "probed", "livenessProbe": {}}]}}
    assert may_have_missed_its_probe(pod, container, Termination(100, status, reason, -inf, True)) == expected


def test_overload_is_by_the_core(monkeypatch):
    monkeypatch.setattr(os, "getloadavg", lambda: (60, 0, 0))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert "a load of 60 on 2 cores" in overload()
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    assert overload() is None
