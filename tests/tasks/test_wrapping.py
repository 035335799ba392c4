import signal

import pytest

from driverlab.providers import environments
from driverlab.waiting import poll
from tests.conftest import results_in, start

SUITE = """
printf '%s|' "$@" > arguments
kubectl create secret generic login --from-literal=a=open-sesame
kubectl annotate node --all told=open-sesame
kubectl get configmap deployed -o name > seen
kubectl run own --image=a.invalid/own:1 --restart=Never --command -- true
kubectl wait pod/own --for=jsonpath={.status.phase}=Succeeded --timeout=120s >> seen
trap 'exit 7' TERM
touch started
while :; do sleep 0.1; done
"""


@pytest.mark.cluster
def test_a_command_gets_a_cluster_its_arguments_and_signals_and_gives_its_status(home, tmp_path):
    (tmp_path / "map.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: deployed}}")
    words = ["sh", "-c", SUITE, "sh", "two words", "--help", "--"]
    with start(
        "run", "--nodes=1", "--deploy=map.yaml", "--image=a.invalid/own:1=busybox", "--", *words, cwd=tmp_path
    ) as process:
        try:
            poll(lambda: (tmp_path / "started").exists() or process.poll() is not None, 300, AssertionError)
        finally:
            process.send_signal(signal.SIGTERM)
        output = process.communicate()[0]
    assert process.returncode == 7, output
    assert (tmp_path / "arguments").read_text() == "two words|--help|--|"
    assert (tmp_path / "seen").read_text() == "configmap/deployed\npod/own condition met\n"
    evidence = tmp_path / "driverlab-report" / results_in(tmp_path)["sh"]["folder"]
    assert "told: <secret" in (evidence / "objects.yaml").read_text()
    assert list(evidence.glob("nodes/*/kubelet.log"))
    assert environments.names() == []


def test_a_missing_command_is_refused_before_a_cluster_is_made(cli):
    assert "no such program" in cli("run", "--", "nosuch-program", status=2)
    assert "no command" in cli("run", status=2)
