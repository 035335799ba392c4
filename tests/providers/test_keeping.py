"""What --keep leaves of a run that passes."""

import pytest

from driverlab.providers import environments

pytestmark = pytest.mark.cluster


def test_a_lone_walk_through_is_left_standing(cli, home, sample):
    output = cli("e2e", sample("walkthrough"), "--select=mine/tour", "--nodes=1", "--keep")
    (kept,) = (path.name for path in home.glob("environments/*/"))
    try:
        assert f"env --name {kept}" in output
        api = environments.load(kept).cluster().api
        (sight,) = api.select("v1/ConfigMap", fields="metadata.name=sight")
        assert api.get("v1/Namespace", sight["metadata"]["namespace"])["status"]["phase"] == "Active"
    finally:
        cli("down", "--name", kept)


def test_among_other_scenarios_it_is_not(cli, home, sample):
    assert "2 passed" in cli("e2e", sample("walkthrough"), "--nodes=1", "--keep")
    assert not list(home.glob("environments/*/"))
