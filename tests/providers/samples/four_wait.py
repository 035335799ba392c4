import pathlib

import pytest

from driverlab.scenario import equals


@pytest.mark.parametrize("number", range(4))
def test_waits(lab, number):
    pathlib.Path(f"running-{number}").touch()
    lab.eventually(lab.find_pod("absent").exists(), equals(True), within=600)
