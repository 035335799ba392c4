import json
import os
import subprocess

from driverlab.kube import ApiError, Client
from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from tests.conftest import ROOT

from .conftest import results_in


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


def test_clusters_of_one_environment_reach_each_other(perform, standing, home, cli, tmp_path):
    environment = environments.create(EnvironmentSpec(nodes=1, clusters=["east", "west"]), "pair")
    (tmp_path / "test_pair.py").write_text(
        """
from driverlab.scenario import *

@scenario("mine/pair", "Pods reach another cluster's", clusters=["east", "west"])
def test_pair(lab):
    server = lab.at("west").pod("server", command=["sh", "-c", "echo west >/tmp/index.html; exec httpd -f -h /tmp"])
    client = lab.pod("client")
    address = lab.eventually(server.field("status.podIP"), matches("."))
    lab.eventually(client.output("wget", "-qO-", address), equals("west\\n"))
"""
    )
    try:
        cli("e2e", "--name=pair", "--path=test_pair.py", "--strict")
    finally:
        environment.destroy()
    assert results_in(tmp_path)["pair"]["clusters"] == ["east", "west"]
    assert os.listdir(home / "environments") == [".lock"]


def test_services_outlast_kube_proxys_full_sync(perform):
    """It makes one every hour, at its start, and before 1.34 whenever its node's labels change."""
    source = """
        def test_resync(lab):
            node = lab.cluster.node("node-1")
            pod = lab.pod("client", nodeName=node.name)
            lab.eventually(pod.ready(), equals(True))
            node.programs.stop("kube-proxy")
            node.start_proxy()
            synced = lab.node(node.name).output("wget", "-qO-", "http://127.0.0.1:10249/metrics")
            lab.eventually(synced, matches("sync_full_proxy_rules_duration_seconds_count.*IPv4.* [1-9]"))
            call = pod.run("sh", "-c", "nc -w 5 $KUBERNETES_SERVICE_HOST 443 </dev/null", check=False)
            lab.expect(call.status, equals(0))
    """
    perform(source)
