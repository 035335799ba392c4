"""`judge`, on the records that a scenario's run has stored."""

import json
import shutil
from pathlib import Path

import pytest

from driverlab.contracts import CsiContract, Fact
from driverlab.contracts.csi import rules
from driverlab.reports import folder
from driverlab.reports.results import Results
from driverlab.runner import judging
from driverlab.scenario.checks.record import GAP
from tests.conftest import ROOT


@pytest.fixture
def report(run, tmp_path):
    def report(*facts, known="{}"):
        def scenario(lab):
            lab.context.contract = "csi"
            lab.checker.judge.include(CsiContract.checks())
            for fact in facts:
                lab.checker.submit(fact)

        results = Results(scenarios=[run(scenario, known=known)])
        results.account_for({rules.CLONES.id: "no occasion"})
        folder.write(tmp_path, results)
        return results

    return report


CLEAN, LEAK = Fact("mounts left", []), Fact("mounts left", ["/mnt/a"])
WARNING = Fact("mount options", [["rw"]], {"asked": "noatime"})
BLIND, UNOFFERED = Fact("path", blind="no node"), Fact(GAP, "no", {"state": "not-offered", "rules": ["csi.lists"]})


@pytest.mark.parametrize(
    ("facts", "known", "verdict", "states"),
    [
        ([CLEAN, CLEAN, UNOFFERED], "{}", "passed", {"csi.leaks-mount": "held", "csi.lists": "not-offered"}),
        ([CLEAN, LEAK], "{}", "failed", {"csi.leaks-mount": "broken", "csi.clones": "not-checked"}),
        ([LEAK], "{csi.leaks-mount: later}", "skipped", {"csi.leaks-mount": "accepted"}),
        ([WARNING], "{}", "passed", {"csi.mount-options": "broken"}),
        ([BLIND], "{}", "inconclusive", {"csi.publish-mounts": "not-checked"}),
    ],
)
def test_every_rule_is_accounted_for_and_judge_agrees(report, tmp_path, facts, known, verdict, states):
    results = report(*facts, known=known)
    assert results.scenarios[0].verdict == verdict
    assert {name: results.rules[name].state for name in states} == states
    assert judging.judge_again(tmp_path) == (results, [])
    assert all(name in (tmp_path / "report.html").read_text().partition("<h2>Scenarios")[0] for name in states)


@pytest.mark.parametrize(("known", "status"), [("{}", 1), ("{csi.unpublish-removes-target: later}", 0)])
def test_a_harmless_violation_fails_the_run_and_no_scenario(report, tmp_path, known, status):
    about = {"call": {"method": "NodeUnpublishVolume", "request": {}}, "answer": {"code": "OK"}}
    results = report(Fact("path", {"kind": "empty", "mounts": [], "held": True}, about), CLEAN, known=known)
    assert (results.scenarios[0].verdict, results.exit_status()) == ("passed", status)
    assert results.rules["csi.leaks-mount"].state == "held"
    assert judging.judge_again(tmp_path) == (results, [])


def rewrite(path: Path, old: str, new: str):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_verdict_comes_from_the_record_and_not_from_the_results(report, cli, tmp_path):
    record = tmp_path / report(CLEAN).scenarios[0].folder / judging.FILE
    rewrite(record, '"value":[]', '"value":["/mnt/a"]')
    assert "csi.leaks-mount   A mount that was made" in cli("judge", ".", status=1)


def test_a_run_that_a_rule_cut_short_cannot_pass_when_that_rule_no_longer_objects(report, tmp_path):
    rewrite(tmp_path / report(LEAK).scenarios[0].folder / judging.FILE, '["/mnt/a"]', "[]")
    assert judging.judge_again(tmp_path)[0].scenarios[0].verdict == "inconclusive"


def test_no_code_is_loaded_from_inside_a_report(report, tmp_path):
    record = tmp_path / report(CLEAN).scenarios[0].folder / judging.FILE
    (tmp_path / "evil.py").write_text("raise SystemExit")
    rewrite(tmp_path / "component.yaml", "name: a", "name: a, contracts: [evil.py]")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"component": str(tmp_path / "component.yaml")}))
    (limit,) = judging.judge_again(tmp_path)[1]
    assert limit.startswith("Not judged again: the rules of")


def test_a_report_of_the_release_opens_and_says_what_cannot_be_judged(cli, tmp_path):
    shutil.copytree(ROOT / "tests/released/stored/report", tmp_path / "old")
    assert "have no record.json" in cli("judge", "old", status=1)


def test_a_directory_without_results_is_refused(cli):
    assert "holds no readable results.json" in cli("judge", ".", status=2)
