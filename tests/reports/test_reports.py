import io
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driverlab.errors import UsageError
from driverlab.reports import folder, github, junit
from driverlab.reports.coverage import Coverage, coverage
from driverlab.reports.format import diff, show
from driverlab.reports.results import UNMOUNTABLE, Failure, Result, Results, flaky
from driverlab.runner.estimate import Estimate
from driverlab.runner.options import Options


def results(*verdicts):
    return Results(scenarios=[Result(id="a/b", verdict=verdict, reason="<why>\x1b") for verdict in verdicts])


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (["passed", "skipped"], 0),
        (["skipped"], 1),
        (["passed", "inconclusive"], 1),
        (["failed", "error"], 1),
        (["passed", "error"], 3),
    ],
)
def test_exit_status(verdicts, status):
    assert results(*verdicts).exit_status() == status


def test_junit_counts_every_verdict():
    suite = ElementTree.fromstring(junit.render(results("passed", "failed", "inconclusive", "error", "skipped")))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "2", "1", "1"]


def test_a_scenario_that_both_passed_and_failed_is_flaky():
    assert flaky(results("passed", "failed", "passed").scenarios) == {"a/b": "passed 2 of 3 runs"}
    assert flaky(results("failed", "failed").scenarios) == {}


def test_an_interrupted_run_is_no_flake():
    assert flaky([*results("passed").scenarios, Result(id="a/b", verdict="error", reason="interrupted")]) == {}


def tree(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("mine")


def test_only_the_last_report_is_cleared(tmp_path):
    put(tmp_path, "mine.txt")
    folder.prepare(tmp_path)
    folder.save_evidence(tmp_path, "evidence/a/b", {"history.json": ""})
    folder.save_evidence(tmp_path, "evidence/c/d", {"anything": ""})
    put(tmp_path, "evidence/a/put-here-during-the-run.txt")
    folder.write(tmp_path, results("passed"))
    put(tmp_path, "evidence/a/b/notes.txt")
    for _ in range(2):
        folder.prepare(tmp_path)
        mine = ["evidence/a/b/notes.txt", "evidence/a/put-here-during-the-run.txt", "mine.txt"]
        assert sorted(tree(tmp_path)) == ["evidence/.driverlab", *mine]
    assert not (tmp_path / "evidence/c").exists()


def test_a_killed_runs_evidence_is_cleared_and_not_what_was_put_beside_it(tmp_path):
    folder.prepare(tmp_path)
    folder.save_evidence(tmp_path, "evidence/a/b", {"history.json": ""})
    put(tmp_path, "evidence/a/b/notes.txt")
    folder.prepare(tmp_path)
    assert sorted(tree(tmp_path)) == ["evidence/.driverlab", "evidence/a/b/notes.txt"]


def test_what_a_killed_run_of_the_release_left_is_cleared(tmp_path):
    put(tmp_path, "evidence/a/b/history.json", "evidence/a/b/notes.txt")
    (tmp_path / "evidence/.driverlab").write_text('{"foreign": []}')
    folder.prepare(tmp_path)
    assert sorted(tree(tmp_path)) == ["evidence/.driverlab", "evidence/a/b/notes.txt"]


def test_a_second_run_is_kept_out_of_a_report_that_is_being_written(cli, tmp_path):
    folder.prepare(tmp_path / "out")
    folder.save_results(tmp_path / "out", results("passed"))
    before = tree(tmp_path / "out")
    assert "Another run is writing" in cli("e2e", "--select=share/removal", "--report-dir=out", status=2)
    assert tree(tmp_path / "out") == before


@pytest.mark.parametrize("gap", [{"missing": ["the CSI contract: no sample"]}, {"unfinished": ["a/c"]}])
def test_a_run_that_left_something_out_has_not_passed(gap):
    assert results("passed").model_copy(update=gap).exit_status() == 1


def test_failed_also_runs_what_was_kept_from_running(tmp_path):
    scenarios = [
        Result(id="a/failed", verdict="failed"),
        Result(id="a/blocked", verdict="skipped", reason=f"{UNMOUNTABLE}: NodeStageVolume: no"),
        Result(id="a/not-offered", verdict="skipped", reason="not offered"),
        Result(id="a/passed", verdict="passed"),
    ]
    folder.write(tmp_path, Results(scenarios=scenarios, unfinished=["a/cut-off"]))
    again = Options(failed=True, report_dir=str(tmp_path)).with_failed_selected()
    assert again.select.split() == ["a/blocked", "a/cut-off", "a/failed"]


def test_a_report_of_the_first_release_is_cleared(tmp_path):
    shutil.copytree(Path(__file__).with_name("samples") / "released-report", tmp_path, dirs_exist_ok=True)
    put(tmp_path, "evidence/a/b/pods/n/p/c.log", "evidence/a/notes.txt")
    folder.prepare(tmp_path)
    assert sorted(tree(tmp_path)) == ["evidence/.driverlab", "evidence/a/notes.txt"]


@pytest.mark.parametrize("name", ["results.json", "junit.xml", "report.html", "evidence/photo.txt"])
def test_a_users_file_in_the_way_is_refused_before_anything_is_touched(tmp_path, name):
    folder.write(tmp_path, results("passed"))
    put(tmp_path, name)
    before = tree(tmp_path)
    with pytest.raises(UsageError, match=f"holds {name}, which driverlab did not write"):
        folder.prepare(tmp_path)
    assert tree(tmp_path) == before


def test_each_id_and_run_has_a_folder_of_its_own():
    names = [
        "a.b",
        "a b",
        "a-b",
        "a_b",
        "A-b",
        "a:b",
        "a",
        "a/b",
        "a-run-2",
        "[1]",
        "..",
        "\udce9",
        "x" * 300,
        "x" * 301,
    ]
    folders = [folder.subfolder(f"s/p:{name}", run).lower() for name in names for run in (1, 2)]
    assert len(set(folders)) == len(folders)
    assert {len(Path(each).parts) for each in folders} == {3}
    assert max(map(len, folders)) < 255
    assert folder.subfolder("share/mount", 1) == "evidence/share/mount"


def test_all_reports_are_written_whatever_the_text(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    odd = "caf\udce9\0"
    failure = Failure(subject=odd, expected=odd, seen=odd)
    result = Result(id=odd, verdict="failed", reason=odd, failures=[failure], measurements={"m": float("nan")})
    monkeypatch.setattr("sys.stderr", io.StringIO())
    folder.write(tmp_path, Results(scenarios=[result]))
    assert json.loads((tmp_path / "results.json").read_bytes())["scenarios"][0]["reason"] == "caf\\udce9\0"
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure") is not None
    assert all("caf" in (tmp_path / name).read_text() for name in ("report.html", "summary"))


@pytest.mark.parametrize(("verdict", "limit"), [("passed", 400_000), ("failed", 5_000_000)])
def test_a_page_stays_small_and_keeps_the_steps(tmp_path, verdict, limit):
    step = {"time": 0, "kind": "step", "lane": "steps", "text": "the only step"}
    seen = {"time": 1, "kind": "observation", "lane": "checks", "text": "t" * 300, "data": {"seen": "<" * 1000}}
    put(tmp_path, "e/history.json")
    history = {"began": 0, "seconds": 2, "entries": [step, *[seen] * 10_000]}
    (tmp_path / "e/history.json").write_text(json.dumps(history))
    result = Result(id="a/b", verdict=verdict, folder="e", reason="r" * 6_000_000)
    folder.write(tmp_path, Results(scenarios=[result]))
    assert (tmp_path / "report.html").stat().st_size + (tmp_path / "junit.xml").stat().st_size < limit
    assert "the only step" in (tmp_path / "report.html").read_text()


def test_a_diff_of_long_texts_shows_the_first_difference():
    lines = [f"line {n}" for n in range(50_000)]
    changed = [*lines[:30_000], "other", *lines[30_001:]]
    assert "-line 30000\n+other" in diff("\n".join(lines), "\n".join(changed))
    assert '+ "other"' in diff(lines, changed)
    assert len(show(lines)) < 2100


def test_findings_come_first_and_once_in_every_report(tmp_path, monkeypatch, capsys):
    def broken(rule_id, **more):
        return Failure(rule_id=rule_id, cause=f"<{rule_id}> broke", subject="s", expected="e", seen="a\n\n*b*", **more)

    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    failure = broken("x.must", after="a kill", symptom="a stuck pod", log=["last words"], plan="plans/p.yaml")
    scenarios = [Result(id=f"a/{name}", verdict="failed", failures=[failure]) for name in "bc"]
    known = broken("x.known", accepted_because="next release")
    scenarios.append(Result(id="a/d", verdict="passed", warnings=[broken("x.should")], accepted=[known]))
    folder.write(tmp_path, Results(scenarios=scenarios))
    page = (tmp_path / "report.html").read_text().partition("<h2>Scenarios")[0]
    summary = (tmp_path / "summary").read_text().partition("| Scenario")[0]
    told = ["a kill", "a stuck pod", "last words", "plans/p.yaml", "x.should", "x.known", "next release"]
    for text in (page, summary, (tmp_path / "junit.xml").read_text()):
        assert [words for words in told if words not in text] == []
        assert "<x.must>" not in text
    assert [(text.count("a stuck pod"), "a/b, a/c" in text) for text in (page, summary)] == [(1, True)] * 2
    assert "\n*b*" not in summary
    assert "::warning title=x.should::" in capsys.readouterr().err


@pytest.mark.parametrize(("verdict", "minutes", "left"), [("passed", None, 3), ("skipped", None, 15), ("passed", 2, 1)])
def test_the_time_left_is_told_now_and_then_by_what_has_really_run(verdict, minutes, left):
    estimate = Estimate(["a/b"] * 20, minutes, iter([0, *[60] * 5]).__next__)
    said = [estimate.after(Result(id="a/b", verdict=each)) for each in ("passed", *[verdict] * 4)]
    assert said == [None] * 4 + [f"about {left} min left"]


def test_github_gets_an_annotation_for_each_finding_and_at_most_ten(monkeypatch, capsys):
    def failing(name, number):
        failure = Failure(rule_id=f"csi.rule-{number}", cause="It broke.", subject="", expected="", seen="")
        return Result(id=f"contract/{name}-{number}", verdict="failed", failures=[failure])

    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    github.announce(Results(scenarios=[failing(name, number) for number in range(12) for name in "ab"]))
    titles = [line.split("::")[1] for line in capsys.readouterr().err.splitlines() if line.startswith("::")]
    assert titles == [*(f"error title=csi.rule-{number}" for number in range(9)), "error title=3 more"]


def test_a_cause_that_a_scenario_meets_twice_is_told_once():
    failures = [Failure(cause="It broke.", after=after, subject="", expected="", seen="") for after in ("one", "two")]
    details = Result(id="a/b", verdict="failed", failures=failures).details()
    assert (details.count("It broke."), "one" in details) == (1, True)


def test_what_was_left_out_is_gathered_by_its_reason():
    scenarios = [
        Result(id="a/1", verdict="skipped", reason="not offered"),
        Result(id="a/2", verdict="skipped", reason="not offered"),
        Result(id="a/3", verdict="passed", notes=["Not checked: writes."]),
        Result(id="a/4", verdict="passed", counts={"points": 3}, notes=["3 of 9 points"]),
    ]
    assert coverage(Results(scenarios=scenarios)) == Coverage(
        2, ["3 of 9 points"], {"not offered": ["a/1", "a/2"]}, {"Not checked: writes.": ["a/3"]}
    )
