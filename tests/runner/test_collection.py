"""What is decided before any cluster is made."""

import json
import subprocess
import sys

import pytest

from driverlab.runner import selection


def test_a_scenario_that_pytest_would_not_collect_is_refused(cli, sample):
    assert "Rename misnamed to test_misnamed" in cli("e2e", sample("misnamed"), status=2)


@pytest.mark.parametrize(("flags", "verdict"), [((), "skipped"), (("--strict",), "failed")])
def test_a_file_that_skips_itself_is_reported(cli, sample, tmp_path, flags, verdict):
    cli("e2e", sample("skips_itself"), *flags, status=1)
    (result,) = json.loads((tmp_path / "driverlab-report/results.json").read_text())["scenarios"]
    assert (result["verdict"], "absent_library" in result["reason"]) == (verdict, True)


@pytest.mark.parametrize("case", ["a,b", "[1]", "x/y", "a b"])
def test_any_id_selects_itself(case):
    identifiers = [f"mine/it:{case}", "mine/it:1", "mine/it:a"]
    assert selection.select(identifiers, identifiers[0]) == {identifiers[0]}
    assert selection.select(identifiers, selection.exactly(identifiers[:2])) == set(identifiers[:2])


def test_a_misspelt_rule_id_is_refused(cli, tmp_path):
    volume = {"name": "a", "volume": {"csi": {"driver": "a"}}}
    csi = {"driver": "a", "nodePlugin": {"namespace": "a", "selector": "a=a", "container": "a"}, "volumes": [volume]}
    component = {"format": 1, "name": "a", "install": [{"run": ["true"]}], "csi": csi}
    (tmp_path / "component.yaml").write_text(json.dumps({**component, "knownFailures": {"csi.readonly": "later"}}))
    assert "Did you mean csi.read-only?" in cli("check", ".", status=2)


def test_an_unrelated_pytest_run_is_left_alone(sample, tmp_path, monkeypatch):
    sample("unrelated")
    monkeypatch.setenv("DRIVERLAB_PATIENCE", "not a number")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "mine"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout
    assert not (tmp_path / "driverlab-report").exists()
