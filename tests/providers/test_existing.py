import json
import signal

import pytest
import yaml

from driverlab.components.confining import Confinement
from driverlab.kube import ApiError
from driverlab.providers import environments
from driverlab.providers.spec import EnvironmentSpec
from driverlab.waiting import poll
from tests.conftest import ROOT, results_in, start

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


SPECIMEN = ROOT / "fixtures/specimen"
FREEZING = """
import pathlib, time
from driverlab.scenario import equals, scenario

@scenario("mine/freeze", "A call is held, and a container frozen", components=["share-driver"], needs=["node-access"])
def test_freeze(lab):
    driver = lab.component("share-driver")
    driver.hold("NodePublishVolume")
    driver.plugin_pod().freeze(driver.plugin().container)
    pathlib.Path("frozen").touch()
    time.sleep(600)
"""


def flags(environment, registry=None):
    more = [f"--registry={registry}/team"] if registry else []
    return ["--provider=existing", f"--kubeconfig={environment.kubeconfig}", *more]


def test_check_names_a_defect_there_and_goes_on_with_a_new_install(cli, theirs, registry, tmp_path):
    api = theirs.cluster().api
    before, defect = inventory(api), f"--defect={SPECIMEN}/defects/swallows-mount-error.yaml"
    chosen = "--select=contract/failing-steps:folder,contract/driver-restart:folder,contract/node-reboot:folder"
    output = cli("check", SPECIMEN, *flags(theirs, registry), defect, chosen, status=1)

    assert "DaemonSet: driverlab-agents/driverlab-node-agent" in output
    assert "the driver is installed again" in output
    assert "could not delete" not in output
    results = results_in(tmp_path)
    assert "csi.publish-mounts" in [each["rule_id"] for each in results["failing-steps:folder"]["failures"]]
    assert results["driver-restart:folder"]["verdict"] == "passed"
    assert "--disruptive" in results["node-reboot:folder"]["reason"]
    assert inventory(api) == before


def test_a_run_ends_with_the_volumes_that_it_could_not_delete(cli, theirs, registry):
    defect = f"--defect={SPECIMEN}/defects/forgets-to-delete.yaml"
    output = cli("check", SPECIMEN, *flags(theirs, registry), defect, "--select=contract/mount:folder", status=1)
    assert "(the volume pvc-" in output.partition("could not delete")[2]


def test_all_that_is_missing_is_said_once_before_anything_is_installed(cli, theirs, tmp_path):
    api = theirs.cluster().api
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    rbac, named = {"apiVersion": "rbac.authorization.k8s.io/v1"}, {"name": "reader"}
    api.apply({**rbac, "kind": "ClusterRole", "metadata": named, "rules": rules})
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **named}
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": "default"}]
    api.apply({**rbac, "kind": "ClusterRoleBinding", "metadata": named, "roleRef": reference, "subjects": subjects})
    config = yaml.safe_load(theirs.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": api.token("default", "default", 600)["status"]["token"]}
    (tmp_path / "reader").write_text(json.dumps(config))

    output = cli("check", SPECIMEN, "--provider=existing", "--kubeconfig=reader", status=2)
    for missing in ("create pods/portforward", "create, patch, delete clusterroles.rbac", "agent:latest is built here"):
        assert output.count(missing) == 1


def test_a_driver_that_serves_somebody_elses_volume_is_refused(cli, theirs, registry):
    source = {"driver": "specimen.driverlab.invalid", "volumeHandle": "theirs"}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Mi"}, "csi": source}
    api = theirs.cluster().api
    api.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "payroll"}, "spec": spec})
    before = inventory(api)
    assert "did not make: PersistentVolume payroll" in cli("check", SPECIMEN, *flags(theirs, registry), status=2)
    assert inventory(api) == before


def test_faults_end_by_themselves_when_driverlab_is_no_longer_heard_from(cli, theirs, registry, tmp_path):
    def stopped():
        return theirs.cluster().node("node-1").run(["sh", "-c", "grep -l '^State:.T' /proc/[0-9]*/status"]).text

    api = theirs.cluster().api
    before = inventory(api)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/test_mine.py").write_text(FREEZING)
    run = start("e2e", "--path=mine", *flags(theirs, registry), cwd=tmp_path)
    try:
        poll(lambda: (tmp_path / "frozen").exists() or run.poll() is not None, 180, AssertionError)
        assert stopped(), run.stdout.read()
        # A process that is stopped keeps its lock, so its watchdog does nothing.
        run.send_signal(signal.SIGSTOP)
        poll(lambda: not stopped(), 60, AssertionError, every=1)
        (plugin,) = api.select("v1/Pod", labels="app=share-driver")
        poll(lambda: "faults have ended" in api.logs(plugin, "driverlab-proxy"), 30, AssertionError, every=1)
    finally:
        run.kill()
        run.communicate()
    poll(lambda: inventory(api) == before, 120, AssertionError, every=1)


def test_a_confined_webhook_sees_a_scenarios_requests_and_our_dry_runs_alone(theirs):
    cluster, rule = theirs.cluster(), {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    hook = {
        "name": "down.example.com",
        "clientConfig": {"service": {"name": "absent", "namespace": "default"}},
        "rules": [{**rule, "operations": ["CREATE"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab-mine"}})
    cluster.apply(Confinement.of(cluster)({**header, "metadata": {"name": "down"}, "webhooks": [hook]}))

    def is_refused(namespace, **options):
        obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "a", "namespace": namespace}}
        try:
            cluster.api.create(obj, **options)
        except ApiError as error:
            return "down.example.com" in str(error)
        return False

    poll(lambda: is_refused("lab-mine"), 20, AssertionError)
    assert is_refused("default", dry_run=True)
    assert not is_refused("default")
