import os
from pathlib import Path

import pytest

from driverlab.components import commands
from driverlab.errors import ComponentFailure
from driverlab.waiting import poll


def run(script, **options):
    return commands.run(["sh", "-c", script], dict(os.environ), **options)


def is_gone(pid):
    try:
        return " Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_a_child_in_the_background_is_not_waited_for_and_does_not_stay():
    pid = run("sleep 600 & echo $!").strip()
    poll(lambda: is_gone(pid), 30, AssertionError)


def test_a_command_has_a_time_limit():
    with pytest.raises(ComponentFailure, match="did not end within"):
        run("sleep 600", seconds=0.01)


def test_output_need_not_be_utf_8():
    assert run(r"printf 'caf\351'") == "caf\ufffd"
    with pytest.raises(ComponentFailure, match="failed: caf"):
        run(r"printf 'caf\351' >&2; exit 1")
