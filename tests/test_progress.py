import io
import re

import pytest

from driverlab.progress import plain, say
from driverlab.reports import github
from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner.narrator import Narrator
from driverlab.scenario.history import History

HOSTILE = "a \x1b[2J\n::error::forged\n \t::stop-commands::x\r::a::\u2028::b::\n\u200b::c::\nmid ##[error]forged"
RESULT = Result(id="a/b", verdict="failed", reason=HOSTILE, notes=[HOSTILE])


def steering(text):
    return [line for line in text.splitlines() if re.search(r"^[\s\u200b]*::|##\[|\x1b", line)]


def test_progress_stays_text(capsys):
    say(HOSTILE)
    printed = capsys.readouterr().err
    assert "forged" in printed and steering(printed) == []


def test_results_and_narration_stay_text(tmp_path):
    stream = io.StringIO()
    terminal, history = Terminal(stream, tmp_path), History()
    terminal.finished(RESULT, 1, 1)
    terminal.summary(Results(scenarios=[RESULT]))
    history.listeners = [Narrator(stream, tmp_path, pause=False, until=None)]
    history.note(HOSTILE)
    assert "forged" in stream.getvalue() and steering(stream.getvalue()) == []


def test_an_annotation_is_the_only_command(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    github.announce(Results(scenarios=[RESULT]))
    [line] = steering(capsys.readouterr().err)
    assert line.startswith("::error title=a/b") and steering(line[2:]) == []
    assert steering((tmp_path / "summary").read_text()) == []


@pytest.mark.parametrize("text", ["test_a.py::test_b", "listening on [::]:80", "## A [link]", "é\n\tb"])
def test_ordinary_text_is_unchanged(text):
    assert plain(text) == text
