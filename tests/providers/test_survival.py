"""Whatever happens to a run, the host is as it was, and the next run works."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from driverlab.providers.local import cgroups
from driverlab.waiting import poll, scaled
from tests.conftest import results_in, start

pytestmark = pytest.mark.cluster
SYSCTLS = ("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops", "net/ipv4/ip_forward")


def host_state(home):
    """Less what belongs to other environments, which may come and go meanwhile."""
    commands = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            commands[process.name] = (process / "cmdline").read_bytes()
        except OSError:
            continue
    return {
        "processes": [command for command in commands.values() if os.fsencode(home) in command],
        "environments": list(home.glob("environments/*/")),
        "mounts": Path("/proc/self/mountinfo").read_text(),
        "interfaces": socket.if_nameindex(),
        "sysctls": [Path("/proc/sys", name).read_text() for name in SYSCTLS],
    }


def leftovers(identifier):
    return [path for parent in cgroups.layout().own for path in parent.glob(f"driverlab-{identifier}")]


STAGES = {
    "bring-up": lambda home, work: list(home.glob("environments/*/clusters/main/nodes/1/control.sock")),
    "deploy": lambda home, work: list(home.glob("environments/*/clusters/main/components/*.json")),
    "run": lambda home, work: (work / "running").exists(),
    "teardown": lambda home, work: (work / "driverlab-report/results.json").exists(),
}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_signal_at_any_stage_leaves_nothing(home, sample, tmp_path, stage, ending):
    path = sample({"deploy": "waits_with_component", "teardown": "passes"}.get(stage, "waits"))
    before = host_state(home)
    process = start("e2e", path, "--nodes=1", cwd=tmp_path)
    (record,) = poll(lambda: list(home.glob("environments/*/environment.json")), 120, AssertionError, every=0.01)
    identifier = json.loads(record.read_text())["id"]
    poll(lambda: STAGES[stage](home, tmp_path), 120, AssertionError, every=0.005)
    process.send_signal(ending)
    output = process.communicate()[0]

    assert "Traceback" not in output
    if ending == signal.SIGKILL:
        poll(lambda: host_state(home) == before, 60, lambda: AssertionError(host_state(home)))
    elif stage != "teardown":
        assert process.returncode == 128 + ending, output
        assert json.loads((tmp_path / "driverlab-report/results.json").read_text())["interrupted"]
    # The watchdog needs a moment to see that it has nothing to do.
    poll(lambda: host_state(home) == before, 10, lambda: AssertionError(host_state(home)))
    assert leftovers(identifier) == []


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_a_signal_to_a_parallel_run_ends_its_workers(home, sample, tmp_path, ending):
    before = host_state(home)
    process = start("e2e", sample("four_wait"), "--nodes=1", "--workers=2", cwd=tmp_path)
    poll(lambda: len(list(tmp_path.glob("running-*"))) == 2, 180, AssertionError)
    process.send_signal(ending)
    output = process.communicate(timeout=scaled(90))[0]

    assert "Traceback" not in output
    if ending != signal.SIGKILL:
        assert process.returncode == 128 + ending, output
        assert [result["reason"] for result in results_in(tmp_path).values()] == ["interrupted"] * 2
    poll(lambda: host_state(home) == before, 60, lambda: AssertionError(host_state(home)))


def test_no_loop_device_outlives_a_killed_run(home, tmp_path):
    if os.geteuid():
        pytest.skip("loop devices need root")
    process = start("e2e", "--select=disk/static-provisioning", "--nodes=1", cwd=tmp_path)
    (note,) = poll(lambda: list(home.glob("environments/*/shared/loop-devices/*")), 180, AssertionError)
    poll(lambda: Path(f"/sys/block/loop{note.name}/loop").exists(), 30, AssertionError, every=0.01)
    process.kill()
    process.communicate()
    poll(lambda: not Path(f"/sys/block/loop{note.name}").exists(), 60, AssertionError)


def test_a_dead_kubelet_is_an_error_and_the_next_scenario_gets_a_new_cluster(cli, sample, tmp_path, monkeypatch):
    home = tmp_path / ("a long path with spaces, commas and açcents " * 3).strip()
    monkeypatch.setenv("DRIVERLAB_HOME", str(home))
    # Nothing listens there: any request that went through the proxy would fail.
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:9")
    cli("e2e", sample("dead_programs"), "--nodes=1", status=3, **proxies)
    results = results_in(tmp_path)
    assert [result["verdict"] for result in results.values()] == ["error", "error", "passed"]
    assert "kubelet on node-1 was killed by SIGKILL. The end of its log:" in results["kubelet"]["reason"]
    assert "kube-apiserver was killed" in results["api-server"]["reason"]


def test_a_stuck_namespace_is_named(cli, standing, tmp_path):
    (tmp_path / "stuck.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    (tmp_path / "component.yaml").write_text(
        "{format: 1, name: stuck, install: [{manifests: [stuck.yaml], namespace: stuck}]}"
    )
    cli("deploy", ".", f"--name={standing.name}")
    api = standing.cluster().api
    namespace = api.patch(api.get("Namespace", "stuck"), {"metadata": {"finalizers": ["example.com/never"]}})
    output = cli("undeploy", "stuck", f"--name={standing.name}", status=1, DRIVERLAB_PATIENCE="0.02")
    assert "Namespace stuck (finalizer example.com/never" in output
    api.patch(namespace, {"metadata": {"finalizers": None}})


def test_a_corrupt_state_file_strands_nothing(cli, home):
    before = host_state(home)
    cli("up", "--nodes=1")
    record = home / "environments/default/environment.json"
    identifier = json.loads(record.read_text())["id"]
    record.write_text('{"format": 1, "na')
    assert "default: damaged" in cli("status")
    assert "down --name default" in cli("env", status=3)
    cli("down")
    assert (host_state(home), leftovers(identifier)) == (before, [])
