"""The tracer on a child of the test's own. Nothing here kills: outside a container, that would reach the test."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses ptrace")
SAMPLE = Path(__file__).with_name("samples") / "traced.py"


def traced(tmp_path, trap):
    done = subprocess.run(
        [sys.executable, SAMPLE, json.dumps(trap)],
        cwd=tmp_path,
        env={"PYTHONPATH": ROOT},
        capture_output=True,
        text=True,
        check=True,
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return [(each["verb"], Path(each["subject"]).name, each["fired"]) for each in lines]


def test_each_change_is_told_and_no_read(tmp_path):
    expected = [("mkdir", "d"), ("open", "new"), ("write", "new"), ("sync", "new"), ("rename", "state")]
    assert traced(tmp_path, None) == [(*each, False) for each in expected]


def test_a_chosen_call_fails_and_changes_nothing(tmp_path):
    trap = {"action": "fail", "verb": "rename", "subject": "d/st*", "errno": errno.ENOSPC}
    assert ("rename", "state", True) in traced(tmp_path, trap)
    assert sorted(path.name for path in (tmp_path / "d").iterdir()) == [f"errno-{errno.ENOSPC}", "new"]
