import base64
import json
import subprocess
import sys

import pytest
import yaml

from driverlab.waiting import poll
from tests.conftest import results_in, start

pytestmark = pytest.mark.cluster
PASSWORD = "correct-horse-battery"


def test_each_verdict_with_its_evidence(perform, tmp_path):
    results, output = perform("each_verdict", status=1)
    assert {name: result["verdict"] for name, result in results.items()} == {
        "passes": "passed",
        "sees-a-passing-state": "failed",
        "fails": "failed",
        "cannot-tell": "inconclusive",
        "misspells": "error",
        "skips": "skipped",
    }
    assert "Did you mean phase?" in results["misspells"]["reason"]
    assert "--nodes 9" in results["skips"]["reason"]
    assert "patch" in results["passes"]["measurements"]
    for part in ("Step:     Look at the files", "Expected: {}", "Seen:", "pod/teller: Started"):
        assert part in output

    evidence = tmp_path / "driverlab-report" / results["fails"]["folder"]
    assert "told <secret" in next(evidence.glob("pods/*/teller/main.log")).read_text()
    objects = yaml.safe_load_all((evidence / "objects.yaml").read_text())
    node = next(obj["spec"]["nodeName"] for obj in objects if obj["metadata"]["name"] == "teller" and "spec" in obj)
    assert "/teller" in (evidence / f"nodes/{node}/kubelet.log").read_text()
    everything = output + "".join(p.read_text() for p in (tmp_path / "driverlab-report").rglob("*") if p.is_file())
    assert PASSWORD not in everything
    assert base64.b64encode(PASSWORD.encode()).decode() not in everything


def test_strict_makes_a_skip_a_failure(perform):
    results, _ = perform("each_verdict", "--select", "mine/skips,mine/passes", "--strict", status=1)
    assert results["skips"]["verdict"] == "failed"


def test_repeat_reports_a_flaky_scenario(perform):
    assert "mine/flaky: passed 2 of 3 runs" in perform("flaky", "--repeat", "3", status=1)[1]


def test_plain_pytest_runs_scenarios_beside_other_tests(standing, sample, tmp_path):
    sample("beside_other_tests")
    argv = [sys.executable, "-m", "pytest", f"--lab-name={standing.name}"]
    assert "2 passed" in subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stdout
    assert list(results_in(tmp_path)) == ["nodes"]


def test_a_planted_defect_is_caught_and_keep_leaves_it_to_look_at(cli, home, tmp_path):
    output = cli("e2e", "--select=share/many-consumers", "--defect=share-first-volume-only", "--keep", status=1)
    (kept,) = (path.name for path in home.glob("environments/*/"))
    try:
        assert (
            results_in(tmp_path)["many-consumers"]["failures"][0]["step"] == "Deleting the Share empties every volume"
        )
        assert f"down --name {kept}" in output
        assert "components share-driver" in cli("status")
    finally:
        cli("down", "--name", kept)


def test_an_invalid_object_of_the_chart_is_a_failure_and_not_the_scenarios_mistake(cli, tmp_path):
    cli("e2e", "--select=installer/windows-manifests", "--defect=installer-no-host-network", status=1)
    result = results_in(tmp_path)["windows-manifests"]
    assert result["verdict"] == "failed"
    assert "hostNetwork must be true" in str(result["failures"])


def test_a_second_run_waits_and_undoes_what_the_killed_first_left(standing, sample, tmp_path):
    flags = ("e2e", f"--name={standing.name}", sample("standing"))
    first = start(*flags, "--select=mine/leaves-faults", cwd=tmp_path)
    poll((tmp_path / "began").exists, 120, AssertionError)
    second = start(*flags, "--select=mine/finds-them-undone", "--report-dir=second", cwd=tmp_path)
    assert "Another run is using standing" in second.stdout.readline()
    first.kill()
    first.communicate()
    output = second.communicate()[0]
    assert second.returncode == 0, output
    assert "Undoing what a killed run left in force: the kubelet of node-1 is stopped" in output


def test_a_component_may_be_disturbed_but_may_not_die_unprovoked(cli, perform, standing, tmp_path):
    script = "trap exit TERM; until [ -e /tmp/end ]; do usleep 50000; done; echo last words; exit 3"
    pod = {"containers": [{"name": "main", "image": "busybox", "command": ["sh", "-c", script]}]}
    labels = {"app": "server"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    server = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "server"}, "spec": spec}
    (tmp_path / "server.json").write_text(json.dumps(server))
    component = {"format": 1, "name": "server", "install": [{"manifests": ["server.json"]}]}
    (tmp_path / "component.yaml").write_text(json.dumps({**component, "knownFailures": {"mine/known": "later"}}))
    try:
        results, output = perform("components", status=1)
        argv = [sys.executable, "-m", "pytest", f"--lab-name={standing.name}", "--lab-select=mine/known", "mine"]
        under_pytest = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    finally:
        cli("undeploy", "server", f"--name={standing.name}")
    assert [result["verdict"] for result in results.values()] == ["passed", "failed", "skipped"], output
    assert results["unprovoked"]["failures"][0]["rule_id"] == "component.stays-up"
    assert "last words" in output
    assert (under_pytest.returncode, "1 xfailed" in under_pytest.stdout) == (0, True), under_pytest.stdout


def test_finished_results_survive_sigkill(perform, tmp_path):
    results, _ = perform("killed", status=-9)
    assert {name: result["verdict"] for name, result in results.items()} == {"first": "passed"}
    assert json.loads((tmp_path / "driverlab-report/results.json").read_text())["unfinished"] == ["mine/second"]
