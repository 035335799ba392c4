"""Stand-in sidecars, and the proxy for an operator's pods."""

import json

import pytest
import yaml

from driverlab.components import operators, slowing
from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.sidecars import stock_sidecar
from driverlab.components.stand_ins import with_stand_ins
from driverlab.images.references import Reference
from tests.conftest import ROOT, results_in

SPECIMEN = ROOT / "fixtures/specimen"
STOCK = "registry.k8s.io/sig-storage"
OPERATOR = """
import json, sys, time
from driverlab.kube import Client
while True:
    Client.in_cluster().apply(json.loads(sys.argv[1]), manager="operator")
    time.sleep(1)
"""


def workload(*containers):
    template = {"spec": {"containers": [{"name": str(n), **each} for n, each in enumerate(containers)]}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {"template": template}}


def containers_of(obj):
    return obj["spec"]["template"]["spec"]["containers"]


@pytest.mark.parametrize(
    ("image", "name"),
    [
        (f"{STOCK}/csi-provisioner:v6.3.0", "provisioner"),
        ("public.ecr.aws/eks-distro/kubernetes-csi/external-attacher:v4.5.0-eks-1-29-5", "attacher"),
        ("quay.io/minio/csi-node-driver-registrar@sha256:183b", "registrar"),
        ("localhost:5000/longhornio/livenessprobe", "livenessprobe"),
        ("example.com/csi-provisioner/driver:1", None),
        ("example.com/local-path-provisioner:1", None),
    ],
)
def test_a_stock_sidecar_is_known_by_its_image(image, name):
    assert (stock_sidecar({"image": image}) or [None])[0] == name


def test_a_sidecar_that_the_component_builds_stays():
    images = [f"{STOCK}/{name}:v8.6.0" for name in ("csi-snapshotter", "csi-attacher", "csi-resizer")]
    built = {Reference.parse(name) for name in images[:2]}
    changed, *_ = with_stand_ins([workload(*({"image": name} for name in images))], "ns", built)
    assert [each["image"] for each in containers_of(changed)] == [*images[:2], AGENT_IMAGE]


def test_a_stand_in_keeps_the_flags_and_the_defaults_of_its_release():
    old = {"image": "quay.io/k8scsi/csi-provisioner:v1.5.0", "args": ["--timeout=300s"], "resources": {"limits": {}}}
    lone = workload({"image": f"{STOCK}/snapshot-controller:v8.6.0"})
    changed, *rights = with_stand_ins([workload({"image": "driver"}, old, containers_of(lone)[0]), lone], "ns")
    driver, provisioner = containers_of(changed)
    assert (driver["image"], provisioner["image"], "resources" in provisioner) == ("driver", AGENT_IMAGE, False)
    assert provisioner["args"] == ["--default-fstype=ext4", "--feature-gates=Topology=false", "--timeout=300s"]
    assert rights[-1]["subjects"] == [{"kind": "ServiceAccount", "name": "default", "namespace": "ns"}]


@pytest.mark.parametrize(
    ("given", "last"),
    [([], "--timeout=40s"), (["-timeout", "1m30s"], "--timeout=360s"), (["--timeout=$(T)"], "--timeout=$(T)")],
)
def test_a_sidecar_gives_a_slow_node_more_time(given, last):
    slowed = slowing.slowed(workload({"image": f"{STOCK}/csi-resizer:v2.2.1", "args": given}), 4)
    assert containers_of(slowed)[0]["args"][-1] == last


@pytest.mark.parametrize(
    ("resources", "verbs", "expected"),
    [
        (["daemonsets"], ["create"], True),
        (["*"], ["*"], True),
        (["daemonsets"], ["get"], False),
        (["pods"], ["*"], False),
    ],
)
def test_an_operator_is_known_by_its_rights(resources, verbs, expected):
    assert (
        operators.has_operator([{"kind": "ClusterRole", "rules": [{"resources": resources, "verbs": verbs}]}])
        == expected
    )


def write_specimen(directory, change):
    """Write the specimen's component with its objects changed."""
    objects = list(yaml.safe_load_all((SPECIMEN / "plugin.yaml").read_text()))
    (directory / "plugin.yaml").write_text(yaml.safe_dump_all(change(objects)))
    component = yaml.safe_load((SPECIMEN / "component.yaml").read_text())
    component["install"][0]["manifests"] = [str(SPECIMEN / "snapshot-crds.yaml")]
    component["csi"]["setup"] = [str(SPECIMEN / "setup.yaml")]
    for image in component["images"].values():
        image["files"] = {path: str(SPECIMEN / source) for path, source in image["files"].items()}
    (directory / "component.yaml").write_text(yaml.safe_dump(component))


@pytest.mark.cluster
def test_one_setting_runs_a_deployment_whose_sidecars_cannot_be_pulled(cli, tmp_path):
    def with_stock_sidecars(objects):
        driver = containers_of(objects[-1])[0]
        path = driver["args"].pop()
        flags = {
            "csi-provisioner": ["--leader-election", "--extra-create-metadata", "-v", "5"],
            "csi-resizer": [],
            "csi-snapshotter": [],
            "csi-node-driver-registrar": [path],
            "livenessprobe": ["--health-port=9898"],
        }
        driver["readinessProbe"] = {"httpGet": {"path": "/healthz", "port": 9898}, "periodSeconds": 1}
        containers_of(objects[-1])[1:] = [
            {
                "name": name,
                "image": f"{STOCK}/{name}:v9.0.0",
                "args": ["--csi-address=/csi/csi.sock", *more],
                "volumeMounts": driver["volumeMounts"][:2],
            }
            for name, more in flags.items()
        ]
        return objects

    write_specimen(tmp_path, with_stock_sidecars)
    cli(
        "check",
        ".",
        "--nodes=1",
        "--set=standInSidecars=true",
        "--select=contract/clones:folder,contract/snapshots:folder",
    )
    results = results_in(tmp_path)
    assert results["clones:folder"]["verdict"] == "passed"
    assert "has no snapshotter" in results["snapshots:folder"]["reason"]
    history = json.loads(
        (tmp_path / "driverlab-report" / results["clones:folder"]["folder"] / "history.json").read_text()
    )
    request = next(each["data"]["request"] for each in history["entries"] if each["text"].startswith("CreateVolume"))
    assert request["parameters"]["csi.storage.k8s.io/pvc/name"] == "user-1"
    assert list(request["accessibilityRequirements"]["preferred"][0]["segments"].values()) == ["node-1"]


@pytest.mark.cluster
def test_pods_that_an_operator_makes_get_the_proxy(cli, tmp_path):
    def with_an_operator(objects):
        plugin = objects.pop() | {"kind": "DaemonSet", "metadata": {"name": "specimen", "namespace": "specimen"}}
        next(each for each in objects if each["kind"] == "ClusterRole")["rules"].append(
            {"apiGroups": ["apps"], "resources": ["daemonsets"], "verbs": ["create", "patch"]}
        )
        container = {
            "name": "main",
            "image": "driverlab.invalid/specimen:latest",
            "command": ["python", "-c", OPERATOR, json.dumps(plugin)],
        }
        spec = {"serviceAccountName": "specimen", "terminationGracePeriodSeconds": 1, "containers": [container]}
        return [*objects, {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "operator"}, "spec": spec}]

    write_specimen(tmp_path, with_an_operator)
    cli("check", ".", "--nodes=1", "--select=contract/driver-restart:folder")
    assert results_in(tmp_path)["driver-restart:folder"]["rules"]["csi.publish-mounts"]["evaluations"]
