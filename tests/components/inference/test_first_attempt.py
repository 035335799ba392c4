"""What `init` makes of deployments that are not laid out in the plainest way."""

import json

import pytest

from driverlab.components import rendering
from driverlab.components.catalogue import Catalogue
from driverlab.components.inference import builds
from driverlab.errors import UsageError
from tests.components.conftest import write_chart
from tests.components.inference.test_inference import DRIVER, container, controller, node, put, thing, workload

__all__ = ["put"]


def storage_class(name, **rest):
    return thing("StorageClass", name, "storage.k8s.io/v1", provisioner=DRIVER, **rest)


@pytest.mark.parametrize(
    "worse",
    [
        [storage_class("a", reclaimPolicy="Retain")],
        [storage_class("a", parameters={"pool": "<your pool>"})],
        [storage_class("a", parameters={"csi.storage.k8s.io/provisioner-secret-name": "absent"})],
        [storage_class("a"), thing("PersistentVolume", "v", spec={"storageClassName": "a"})],
    ],
)
def test_the_class_is_one_that_can_work_and_lets_most_be_checked(put, worse):
    put("examples/a.yaml", *worse)
    put("examples/longer.yaml", storage_class("b", parameters={"pool": "main", "tier": "fast"}))
    (volume,) = Catalogue().find(put("deploy/all.yaml", node(), controller())).file.csi.volumes
    assert volume.claim["storageClassName"] == "b"


def test_a_placeholder_is_marked_and_a_provisioners_template_is_not(put):
    parameters = {"clusterID": "<cluster-id>", "key": "CHANGE_ME", "dir": "${pvc.metadata.name}"}
    notes = (
        Catalogue().find(put("deploy/all.yaml", node(), controller(), storage_class("a", parameters=parameters))).notes
    )
    assert any("a placeholder in clusterID, key." in note for note in notes)


def test_the_setup_has_all_that_the_volume_leads_to(put):
    modes = thing("CSIDriver", DRIVER, "storage.k8s.io/v1", spec={"volumeLifecycleModes": ["Ephemeral"]})
    inline = {"name": "v", "csi": {"driver": DRIVER, "volumeAttributes": {"issuer": "ca"}}}
    put(
        "examples/all.yaml",
        thing("Certificate", "ca", "cert-manager.io/v1", spec={"issuerRef": {"name": "first"}}),
        *(thing("Issuer", name, "cert-manager.io/v1") for name in ("ca", "first", "unrelated")),
        thing("Pod", "p", spec={"containers": [], "volumes": [inline]}),
    )
    file = Catalogue().find(put("deploy/all.yaml", node(), modes)).file
    named = [(obj["kind"], obj["metadata"]["name"]) for obj in rendering.read(file.csi.setup[0])]
    assert named == [("Certificate", "ca"), ("Issuer", "ca"), ("Issuer", "first")]
    assert file.requires == ["cert-manager"]


def plugin(name, mount, *args):
    found = container(name, mount, *args)
    found["volumeMounts"].append({"name": "pods", "mountPath": "/pods", "mountPropagation": "Bidirectional"})
    return found


def socket_found(put, *containers, volumes=()):
    registrar = container("registrar", "/csi", "--csi-address=/csi/csi.sock")
    daemons = workload("DaemonSet", "node", registrar, *containers)
    daemons["spec"]["template"]["spec"]["volumes"] += volumes
    found = Catalogue().find(put("deploy/all.yaml", daemons, storage_class("a"))).file.csi.node_plugin
    return found.container, found.socket


def test_a_socket_is_followed_through_a_relay(put):
    relay = container("relay", "/s", "--listen=/s/csi.sock", "--to=/s/csi.sock.inner")
    assert socket_found(put, relay, plugin("disk", "/s", "--on=/s/csi.sock.inner")) == ("disk", "/s/csi.sock.inner")


def test_a_helpers_own_socket_is_not_taken_for_the_drivers(put):
    both = plugin("helper", "/s", "--on=unix:///s/helper.sock"), plugin("disk", "/s", "--on=unix:///s/csi.sock")
    assert socket_found(put, *both) == ("disk", "/s/csi.sock")


def test_a_socket_is_followed_through_another_host_path(put):
    driver = {**container("disk", None), "volumeMounts": [{"name": "kubelet", "mountPath": "/host"}]}
    volumes = [{"name": "kubelet", "hostPath": {"path": "/var/lib/kubelet/"}}]
    assert socket_found(put, driver, volumes=volumes) == ("disk", f"/host/plugins/{DRIVER}/csi.sock")


def test_a_volume_that_no_container_mounts_needs_nothing(put):
    daemons = node()
    daemons["spec"]["template"]["spec"]["volumes"].append({"name": "old", "configMap": {"name": "gone"}})
    assert not any("gone" in note for note in Catalogue().find(put("deploy/all.yaml", daemons)).notes)


def test_a_chart_gets_the_values_given_or_else_those_of_its_ci(cli, tmp_path):
    chart = tmp_path / "chart"
    write_chart(chart, json.dumps(thing("ConfigMap", "SITE")).replace("SITE", '{{ required "site" .Values.site }}'))
    assert "--values FILE" in cli("init", "chart", status=2)
    (chart / "ci").mkdir()
    for path in (chart / "ci/a-values.yaml", tmp_path / "mine.yaml"):
        path.write_text("site: north")
    assert Catalogue().find(chart).file.install[0].helm.values_files == [chart / "ci/a-values.yaml"]
    cli("init", "chart", "--values", "mine.yaml")
    assert Catalogue().find(tmp_path).file.install[0].helm.values_files == [tmp_path / "mine.yaml"]


@pytest.mark.parametrize(
    "names", [["docs/releases/v1.9.0.yml", "docs/releases/v1.10.0.yml"], ["d/x-v1.9/a.yaml", "d/x-v1.10/a.yaml"]]
)
def test_of_many_releases_the_newest_is_taken(put, tmp_path, names):
    for name in names:
        put(name, node())
    assert "1.10" in str(Catalogue().find(tmp_path).file.install[0].manifests)


def test_the_likeliest_deployment_is_offered_as_a_command(put, tmp_path, monkeypatch):
    for name in ("a-windows", "b", "stable"):
        put(f"deploy/{name}/all.yaml", node())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=r"init deploy/stable$"):
        Catalogue().find(".")


MAKEFILE = """
PKG = example.com/disk
VERSION ?= $(shell git describe)
LDFLAGS := -s -X ${PKG}/version.Version=$(VERSION)
LDFLAGS += -X '$(PKG)/version.Edition=free'
tool:
\tgo build -o bin/tool ./cmd/tool
build-%:
\tCGO_ENABLED=0 $(GO) build -a -ldflags "$(LDFLAGS)" \\
\t  -o bin/disk-$*-$(ARCH) $(PKG)/cmd/$*
"""


def test_the_build_is_read_from_the_makefile_and_another_program_is_never_taken(tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "go.mod").write_text("module example.com/disk")
    for name in ("tool", "node"):
        (tmp_path / "cmd" / name).mkdir(parents=True)
        (tmp_path / "cmd" / name / "main.go").write_text("package main")
    found = builds.find(tmp_path, "disk-node:1", ["disk-node"])
    flags = "-ldflags=-X example.com/disk/version.Version=dev -X example.com/disk/version.Edition=free"
    assert (found.package, found.flags) == ("./cmd/node", (flags,))
    assert builds.find(tmp_path, "other:1", ["other"]) is None


def test_a_guessed_build_runs_in_the_project(cli, put, tmp_path):
    put("deploy/all.yaml", node())
    (tmp_path / "cmd/disk").mkdir(parents=True)
    (tmp_path / "cmd/disk/main.go").write_text("package main")
    cli("init", "deploy")
    assert "go, -C, ., build, -o, bin/disk, ./cmd/disk]" in (tmp_path / "component.yaml").read_text()
