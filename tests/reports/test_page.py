"""report.html in a real browser."""

import json
import shutil

import pytest

from development import browser
from driverlab.reports import folder
from driverlab.reports.results import Failure, Result, Results
from driverlab.scenario.history import History

HOSTILE = "</script><img src=x onerror=\"document.title='hacked'\">|*\n::error::"
# Appended to a copy of the page without its policy, to press keys as a reader would.
KEYS = """<script>
document.querySelector(".mark").focus();
for (const key of ["ArrowDown", "ArrowDown"])
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
</script>"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    history = History()
    with history.span("step", "steps", "A step"):
        history.record("object", "node/one", "present", state="Ready")
        history.record(
            "object", "pod/p", "modified", state="Ready", node="one", changes=[["status.phase", HOSTILE, "Running"]]
        )
    (tmp_path / "evidence").mkdir()
    (tmp_path / "evidence/history.json").write_text(json.dumps(history.export()))
    failure = Failure(subject="files", expected="{}", seen=HOSTILE)
    failed = Result(id="z/failed", verdict="failed", reason=HOSTILE, failures=[failure], folder="evidence")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    folder.write(tmp_path, Results(scenarios=[Result(id="a/passed", verdict="passed"), failed]))
    return tmp_path / "report.html"


def rendered(path):
    if not shutil.which(browser.BROWSER):
        pytest.skip("chromium is not on PATH")
    return browser.rendered(path)


def test_failures_come_first_and_text_stays_text(report, capsys):
    page = report.read_text()
    assert page.index("z/failed") < page.index("a/passed")
    assert "<img" not in page
    assert "<img" not in (report.parent / "summary.md").read_text()


def test_the_timeline_is_drawn_under_the_pages_own_policy(report):
    page = rendered(report)
    assert 'class="name inner" title="pod/p"' in page
    assert "<title>driverlab: 1 passed, 1 failed" in page


def test_the_timeline_works_by_keyboard(report):
    report.write_text(report.read_text().replace("Content-Security-Policy", "none") + KEYS)
    assert 'status.phase: "&lt;/script&gt;&lt;img' in rendered(report)


def test_each_failure_is_one_annotation(capsys, report):
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert line.startswith("::error title=z/failed%3A failed::")
