import json
import os
import textwrap

import pytest

from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec


def pytest_collection_modifyitems(items):
    for item in items:
        if "tests/cluster/" in item.path.as_posix():
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def standing(_private_home):
    """One real environment for all the tests that need not make their own."""
    environment = environments.create(EnvironmentSpec(provider="local"), "standing")
    home = os.environ["DRIVERLAB_HOME"]
    yield environment
    os.environ["DRIVERLAB_HOME"] = home
    environment.destroy()


@pytest.fixture
def perform(cli, standing, tmp_path):
    """Run scenarios, given as source text, in the standing environment. Returns the results by name, and the output."""

    def perform(source, *flags, status=0):
        (tmp_path / "mine").mkdir(exist_ok=True)
        (tmp_path / "mine/test_mine.py").write_text("from driverlab.scenario import *\n" + textwrap.dedent(source))
        output = cli("e2e", "--name", standing.name, "--path", "mine", *flags, status=status)
        return results_in(tmp_path), output

    return perform


def results_in(folder):
    report = json.loads((folder / "driverlab-report/results.json").read_text())
    return {result["id"].partition("/")[2]: result for result in report["scenarios"]}
