from math import inf

import pytest

from driverlab.scenario.restarts import Termination, is_provoked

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
