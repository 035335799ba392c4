import json
import shutil
from pathlib import Path

import pytest

from driverlab.components.images import Images
from driverlab.kube import condition
from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from driverlab.waiting import poll
from tests.components.conftest import write_chart

pytestmark = pytest.mark.cluster


def pod_spec(word):
    container = {"name": "main", "image": "busybox", "command": ["sh", "-c", f"echo {word}; exec sleep 999"]}
    return {"containers": [container], "terminationGracePeriodSeconds": 0}


def report(directory):
    paths = [path for path in (directory / "driverlab-report").rglob("*") if path.is_file()]
    return "".join(f"{path.relative_to(directory)}\n{path.read_text()}" for path in paths)


def test_evidence_holds_only_what_the_run_made(cli, home, registry, tmp_path):
    environment = environments.create(EnvironmentSpec(nodes=1), "theirs")
    try:
        cluster = environment.cluster()
        head = {"apiVersion": "v1", "metadata": {"name": "bystander", "namespace": "default"}}
        pod = cluster.api.apply(Images(cluster).rewritten({**head, "kind": "Pod", "spec": pod_spec("bystander-log")}))
        volume = {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/tmp"}}
        cluster.api.apply({**head, "kind": "PersistentVolume", "metadata": {"name": "bystander"}, "spec": volume})
        poll(lambda: condition(cluster.api.current(pod), "Ready"), 60, AssertionError)

        template = {"metadata": {"labels": {"app": "own"}}, "spec": pod_spec("OWN-LOG")}
        spec = {"selector": {"matchLabels": {"app": "own"}}, "template": template}
        own = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "own"}, "spec": spec}
        write_chart(tmp_path / "chart", json.dumps(own))
        (tmp_path / "component.yaml").write_text("format: 1\nname: own\ninstall: [helm: {chart: chart, release: own}]")
        (tmp_path / "scenarios").mkdir()
        shutil.copy(Path(__file__).parent / "samples/beside_others.py", tmp_path / "scenarios/test_it.py")
        existing = ["--provider=existing", f"--kubeconfig={environment.kubeconfig}", f"--registry={registry}/team"]
        for command in (
            ["run", *existing, "--deploy=.", "--", "false"],
            ["e2e", *existing, "--path=scenarios"],
            ["e2e", "--name=theirs", "--path=scenarios"],
        ):
            cli(*command, status=1)
            saved = report(tmp_path)
            assert "Z OWN-LOG" in saved and "reason: Scheduled" in saved
            assert [line[:300] for line in saved.splitlines() if "bystander" in line] == []
        assert "RunPodSandbox" in saved
    finally:
        environment.destroy()
