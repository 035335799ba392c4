import json

import pytest

from tests.conftest import results_in


@pytest.mark.cluster
def test_a_node_restarts_its_own_programs_unless_they_were_stopped(cli, home, sample, tmp_path):
    cli("e2e", sample("restarted_programs"), "--nodes=1", "--workers=1", "--strict")
    results = results_in(tmp_path)
    history = json.loads((tmp_path / "driverlab-report" / results["killed"]["folder"] / "history.json").read_text())
    notes = " ".join(entry["text"] for entry in history["entries"] if entry["kind"] == "note")
    for program in ("kube-proxy", "kubelet", "containerd"):
        assert f"{program} on node-1 was killed by SIGKILL, and was restarted (1 of" in notes
    assert "restarted" not in str(results["stopped"].get("notes"))
