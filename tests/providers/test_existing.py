import pytest

from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from tests.conftest import results_in

pytestmark = pytest.mark.cluster
KINDS = ("Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "CSIDriver")


@pytest.fixture
def theirs(cli, home):
    """A local environment stands in for the user's own cluster."""
    environment = environments.create(EnvironmentSpec(nodes=1), "theirs")
    yield environment
    environment.destroy()


def inventory(api):
    return {(kind, obj["metadata"]["name"]) for kind in KINDS for obj in api.select(kind)}


def test_scenarios_run_in_an_existing_cluster_and_leave_it_as_it_was(cli, theirs, registry, tmp_path):
    api = theirs.cluster().api
    target = [
        "--provider=existing",
        f"--kubeconfig={theirs.kubeconfig}",
        "--context=main",
        f"--registry={registry}/team",
    ]
    before = inventory(api)

    output = cli("e2e", *target, "--select=share/removal,share/node-reboot")
    assert output.startswith(f"Target: the context main at {api.server}")
    results = results_in(tmp_path)
    assert (results["removal"]["verdict"], results["node-reboot"]["verdict"]) == ("passed", "skipped")
    assert "did not make" in results["node-reboot"]["reason"]
    assert inventory(api) == before

    role = api.apply(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "share-driver"}}
    )
    assert "ClusterRole share-driver exists already" in cli("e2e", *target, "--select=share/removal", status=2)
    assert api.current(role) == role
    assert inventory(api) == before | {("ClusterRole", "share-driver")}
