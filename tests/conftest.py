import os
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """No test sees the developer's environments. The cache is shared, so that nothing is fetched twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRIVERLAB_HOME", str(tmp_path_factory.mktemp("home")))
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
    """A folder, and the loopback URL that serves it."""
    folder = tmp_path / "web"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()
