"""The tutorial's commands, run as they are written. Its first block installs driverlab: see test_wheel.py."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.cluster
def test_the_tutorial_does_what_it_says(tmp_path):
    _install, *blocks = BLOCK.findall((ROOT / "docs/tutorial.md").read_text())
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    folder, output = tmp_path, ""
    for language, text in blocks:
        for line in text.splitlines():
            if language == "sh" and line.startswith("cd "):
                folder /= line.removeprefix("cd ")
            elif language == "sh":
                done = subprocess.run(["sh", "-c", line], cwd=folder, env=environment, capture_output=True, text=True)
                output = done.stdout + done.stderr
                assert done.returncode == (1 if line.endswith("# fails") else 0), f"{line}\n{output}"
            elif language == "text":
                assert re.search(shown(line), " ".join(output.split())), f"{line}\nis not in:\n{output}"


def shown(line):
    """A pattern for a line of output, in which times and whatever stands for `...` may differ."""
    parts = re.split(r"\s*(?:\.\.\.|[\d.]+ s\b)\s*", " ".join(line.split()))
    return ".*".join(map(re.escape, parts))


def test_the_specimen_is_never_written_over_a_folder(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/component.yaml").write_text("mine")
    assert "exists already" in cli("specimen", "mine", status=2)
    assert (tmp_path / "mine/component.yaml").read_text() == "mine"
