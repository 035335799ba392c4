"""Most machines have cgroup v2. On one that does not, a mount namespace of the test's own shows it."""

import os
import subprocess
import sys

import pytest

from driverlab.providers.local import cgroups
from driverlab.toolchain import services
from tests.conftest import results_in


@pytest.mark.cluster
@pytest.mark.parametrize("runtime", ["crun", "runc"])
def test_pods_under_cgroup_v2(home, sample, tmp_path, monkeypatch, runtime):
    if runtime == "runc":
        # It is what arm64 gets.
        (tmp_path / "own").mkdir()
        (tmp_path / "own/runc").symlink_to(services.program("runc"))
        monkeypatch.setenv("DRIVERLAB_BINARIES", str(tmp_path / "own"))
    layout = cgroups.layout()
    if not (layout.own if layout.unified else os.geteuid() == 0):
        pytest.skip("it needs a cgroup v2 of our own, or root")
    view = ["unshare", "--mount", "sh", "-c", 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"', "sh"]
    argv = [sys.executable, "-m", "driverlab", "e2e", sample("host_pid"), "--provider=local", "--nodes=1", "--strict"]
    variables = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    done = subprocess.run(argv if layout.unified else [*view, *argv], cwd=tmp_path, env=variables, capture_output=True)
    assert [result["verdict"] for result in results_in(tmp_path).values()] == ["passed"] * 2, done.stdout.decode()


@pytest.mark.parametrize(
    ("passed_down", "has", "marks", "limits"),
    [
        ("cpu memory pids", "cpu memory pids", [], True),
        ("", "cpu io memory pids", ["user.delegate"], True),
        ("", "cpu io memory pids", [], False),
        ("", "memory pids", ["user.delegate"], False),
    ],
)
def test_limits_need_controllers_that_are_ours_to_give(tmp_path, monkeypatch, passed_down, has, marks, limits):
    (tmp_path / "cgroup.subtree_control").write_text(passed_down)
    (tmp_path / "cgroup.controllers").write_text(has)
    monkeypatch.setattr(os, "listxattr", lambda _: marks)
    assert cgroups._has_controllers_to_give(tmp_path) == limits
