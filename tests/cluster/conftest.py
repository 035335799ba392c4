import json
import os
import socket
import subprocess
import textwrap

import pytest

from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda
from driverlab.waiting import poll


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


@pytest.fixture
def registry(tmp_path):
    """A real registry on loopback; gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    argv = [conda.bundle("crane") / "bin/crane", "registry", "serve", f"--address={address}"]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as process:
        poll(lambda: is_listening(address), 30, AssertionError)
        yield address
        process.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.partition(":")[2]))) == 0
