"""A short selection of the chart contract. `./inv test --full` runs all of it."""

import pytest

from tests.conftest import results_in

pytestmark = pytest.mark.cluster


def test_a_sound_chart_passes(cli, tmp_path):
    cli("check", "plugin-installer", "--select=chart/values,chart/uninstall-overlap", "--nodes=1", "--strict")
    assert [(each["verdict"], each["warnings"]) for each in results_in(tmp_path).values()] == [("passed", [])] * 2
