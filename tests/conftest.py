import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda
from driverlab.waiting import poll

ROOT = Path(__file__).resolve().parent.parent
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "standing" in item.fixturenames:
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """No test sees the developer's environments. The cache is shared, so that nothing is fetched twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRIVERLAB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("DRIVERLAB_ACCELERATOR", os.environ.get("DRIVERLAB_ACCELERATOR") or "tcg")
        patch.delenv("GITHUB_ACTIONS", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A script's background job ignores SIGINT, and the commands that we interrupt would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVERLAB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVERLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start(*arguments, cwd, **variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    return subprocess.Popen(
        [sys.executable, "-m", "driverlab", *map(str, arguments)],
        cwd=cwd,
        env={**environment, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture
def cli(tmp_path):
    """Run the command line as a user would, require an exit status, and return what it printed."""

    def run(*arguments, status=0, **variables):
        process = start(*arguments, cwd=tmp_path, **variables)
        output = process.communicate()[0]
        assert process.returncode == status, output
        assert "Traceback" not in output
        return output

    return run


@pytest.fixture
def web(tmp_path):
    """A directory, and the loopback URL that serves it."""
    folder = tmp_path / "web"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def standing(_private_home):
    """One real environment for all the tests that need not make their own."""
    environment = environments.create(EnvironmentSpec(provider="local"), "standing")
    home = os.environ["DRIVERLAB_HOME"]
    yield environment
    os.environ["DRIVERLAB_HOME"] = home
    environment.destroy()


@pytest.fixture
def sample(request, tmp_path):
    """Copy samples/NAME.py, from beside the test, to mine/test_mine.py. Gives the flag that selects it."""

    def sample(name):
        (tmp_path / "mine").mkdir(exist_ok=True)
        shutil.copy(request.path.parent / "samples" / f"{name}.py", tmp_path / "mine/test_mine.py")
        return "--path=mine"

    return sample


@pytest.fixture
def perform(cli, standing, sample, tmp_path):
    """Run a sample's scenarios in the standing environment. Returns the results by name, and the output."""

    def perform(name, *flags, status=0):
        output = cli("e2e", "--name", standing.name, sample(name), *flags, status=status)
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
