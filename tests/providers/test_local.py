import json
import os
import subprocess

from driverlab.kube import ApiError, Client
from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from tests.conftest import ROOT, results_in


def test_ordinary_workloads(cli, standing, tmp_path):
    cli("e2e", "--name", standing.name, "--path", ROOT / "fixtures/examples", "--strict")
    assert len(results_in(tmp_path)) == 2


def test_env_points_kubectl_and_helm_at_the_environment(cli, standing):
    script = cli("env", "--name", standing.name).partition("export")
    shell = f"export{script[2]}\nkubectl get nodes -o name && helm list"
    done = subprocess.run(["sh", "-c", shell], capture_output=True, text=True, check=True)
    assert done.stdout.split()[:2] == ["node/node-1", "node/node-2"]
    assert standing.kubeconfig.stat().st_mode & 0o777 == 0o600


def test_a_name_in_use_is_refused_and_its_owner_unharmed(cli, standing):
    assert "exists already" in cli("up", "--name", standing.name, status=2)
    (found,) = json.loads(cli("status", "--json", "--name", standing.name))["environments"]
    assert found["state"] == "running"


def test_a_node_has_only_its_own_identity(standing, tmp_path):
    cluster = standing.cluster()
    config = json.loads(cluster.node("node-1").check("cat", "/etc/kubernetes/kubelet.kubeconfig"))
    config["clusters"][0]["cluster"]["server"] = cluster.api.server
    (tmp_path / "config").write_text(json.dumps(config))
    as_node = Client.from_kubeconfig(tmp_path / "config")
    assert as_node.get("Node", "node-1")
    try:
        as_node.patch(cluster.api.get("Node", "node-2"), {"metadata": {"labels": {"a": "b"}}})
    except ApiError as error:
        assert error.status == 403
    else:
        raise AssertionError("one node changed another")


def test_deploy_and_undeploy(cli, standing):
    api = standing.cluster().api
    cli("deploy", "share-driver", "--name", standing.name)
    assert len(api.get("CSINode", "node-1")["spec"]["drivers"]) == 1
    cli("undeploy", "share-driver", "--name", standing.name)
    assert api.get("Namespace", "csi-driver-projected-resource") is None
    assert api.get("ClusterRole", "share-driver") is None


def test_clusters_of_one_environment_reach_each_other(sample, standing, home, cli, tmp_path):
    environment = environments.create(EnvironmentSpec(nodes=1, clusters=["east", "west"]), "pair")
    try:
        cli("e2e", "--name=pair", sample("pair"), "--strict")
        assert "kubectl --context west" in environment.directions()
    finally:
        environment.destroy()
    assert results_in(tmp_path)["pair"]["clusters"] == ["east", "west"]
    assert os.listdir(home / "environments") == [".lock"]


def test_services_outlast_kube_proxys_full_sync(perform):
    """It makes one every hour, at its start, and before 1.34 whenever its node's labels change."""
    perform("resync")
