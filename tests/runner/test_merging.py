import json

from driverlab.explore import coverage
from driverlab.reports import folder
from driverlab.reports.results import Failure, PointResult, Result, Results, RuleResult
from tests.conftest import results_in


def shard(directory, tried, plan="plans/releases.yaml"):
    points = [PointResult(occasion="o", call="c", fault="kill", text=text, run=text == tried) for text in "abc"]
    part = Result(id="", verdict="passed", counts={"histories": 2}, points=points)
    part.rules = {"csi.answers": RuleResult(state="held", evaluations=3)}
    failure = Failure(rule_id="csi.releases", cause="It broke.", subject="", expected="", seen="", plan=plan)
    found = Result(id="explore/releases", verdict="failed", failures=[failure], replays=[True], folder="evidence/t")
    found.command = "driverlab replay driverlab-report/plans/releases.yaml --nodes=1"
    folder.save_evidence(directory, "evidence/t", {"pods/a.log": tried})
    (directory / "plans").mkdir()
    (directory / "plans/releases.yaml").write_text(tried)
    (directory / "results.json").write_text(
        Results(scenarios=[found, coverage.covered("v", "1", [part])]).model_dump_json()
    )


def test_shards_give_one_finding_for_a_cause_and_their_coverage_together(cli, tmp_path):
    for name in "ab":
        shard(tmp_path / name, name)
    output = cli("merge", "a", "--report-dir", "driverlab-report", "b", status=1)
    found, covered = results_in(tmp_path).values()
    assert "2 of 3 points and 4 sequences" in output
    assert covered["rules"]["csi.answers"]["evaluations"] == 6
    assert (tmp_path / "driverlab-report" / found["folder"] / "pods/a.log").read_text() == "a"
    assert (tmp_path / found["command"].split()[2]).read_text() == "a"


def test_a_report_cannot_bring_in_a_file_from_outside(cli, tmp_path):
    (tmp_path / "private").write_text("mine")
    shard(tmp_path / "a", "a", plan="../private")
    (tmp_path / "a/evidence/t/link.log").symlink_to(tmp_path / "private")
    cli("merge", "a", status=1)
    assert not any(
        path.read_bytes() == b"mine" for path in (tmp_path / "driverlab-report").rglob("*") if path.is_file()
    )


def test_a_shard_is_never_written_over(cli, tmp_path):
    shard(tmp_path / "driverlab-report", "a")
    assert "one of the reports to join" in cli("merge", "driverlab-report", status=2)
    assert len(json.loads((tmp_path / "driverlab-report/results.json").read_text())["scenarios"]) == 2
