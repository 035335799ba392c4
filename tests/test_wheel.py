import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.conftest import ROOT, results_in


@pytest.mark.cluster
def test_a_wheel_does_the_job_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {"driverlab"}

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    subprocess.run([*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed; a directory that a .pth file names does not bring the checkout's own .pth along.
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST_", "PYTHON"))}
    argv = [tmp_path / "venv/bin/driverlab", "e2e", "--select=share/removal"]
    subprocess.run(argv, cwd=tmp_path, env=environment, check=True)
    assert results_in(tmp_path)["removal"]["verdict"] == "passed"
