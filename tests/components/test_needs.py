"""What a component asks of its nodes: how `init` infers that, and which nodes it gets."""

import pytest
import yaml

from driverlab.components import fitting, slowing
from driverlab.components.catalogue import Catalogue
from driverlab.components.inference import dockerfiles, needs
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.providers.local import host
from driverlab.providers.local.vm import qemu
from driverlab.providers.spec import EnvironmentSpec


def component(folder, **keys):
    file = {"format": 1, "name": "mine", "install": [{"run": ["true"]}], **keys}
    (folder / "component.yaml").write_text(yaml.safe_dump(file))
    return Catalogue().find(str(folder))


@pytest.fixture
def able(monkeypatch):
    monkeypatch.setattr(qemu, "obstacle", lambda: None)
    monkeypatch.setattr(host, "why_no_disks", lambda: None)
    monkeypatch.setattr(host, "examine", list)


@pytest.mark.parametrize(
    ("keys", "machine", "more"),
    [
        ({}, "container", {}),
        ({"needs": ["spare-disk"]}, "container", {"spare_disks": ["2Gi"]}),
        ({"needs": ["nfs"]}, "vm", {}),
        ({"nodes": {"packages": ["zsh"]}}, "vm", {"packages": ["zsh"]}),
        ({"needs": ["device-mapper"], "nodes": {"spareDisks": ["1Gi", "3Gi"]}}, "vm", {"spare_disks": ["1Gi", "3Gi"]}),
    ],
)
def test_a_component_gets_the_lightest_nodes_that_serve_it(able, tmp_path, keys, machine, more):
    found = fitting.fit(EnvironmentSpec(provider="local"), [component(tmp_path, **keys)])
    assert found.spec.model_dump() == EnvironmentSpec(provider="local", machine=machine, **more).model_dump()
    assert (bool(found.reason), found.missing) == (machine == "vm", "")


def test_the_machine_that_was_asked_for_stands(able, tmp_path):
    with pytest.raises(EnvironmentFailure, match=r"mine needs nfs: .*use --machine vm"):
        fitting.required_spec(EnvironmentSpec(machine="container"), [component(tmp_path, needs=["nfs"])])


def test_where_no_node_can_serve_the_obstacle_is_named(able, monkeypatch, tmp_path):
    monkeypatch.setattr(qemu, "obstacle", lambda: "virtual machines need root")
    with pytest.raises(EnvironmentFailure, match=r"mine needs udev: .*virtual machines need root"):
        fitting.required_spec(EnvironmentSpec(), [component(tmp_path, needs=["udev"])])


def test_a_run_is_refused_before_a_cluster_is_made(cli, home, tmp_path):
    component(tmp_path, needs=["iscsi"])
    output = cli("run", "--machine=container", "--deploy=.", "--", "true", status=3)
    assert "mine needs iscsi" in output
    assert "Starting Kubernetes" not in output


@pytest.mark.parametrize("name", ["--hook=rm", "a b", "a,b", "./a.deb", "a-"])
def test_a_package_is_only_ever_a_name(tmp_path, name):
    with pytest.raises(UsageError, match="not the name of a Debian package"):
        component(tmp_path, images={"mine": {"packages": [name]}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FROM debian\nRUN apt-get update && apt-get -q install -y --no-install-recommends a1 b2=1.0 $X", ["a1", "b2"]),
        ("FROM base\nRUN apt update && \\\n  # why\n  clean-install \\\r\n  nfs-common; rm -rf x1", ["nfs-common"]),
        ("FROM alpine\nRUN apk --no-cache add lvm2-extra lvm2 libc6-compat nfs-utils", ["lvm2", "nfs-common"]),
        ("FROM golang AS build\nRUN apt install gcc\nfrom ubi\nrun dnf -y install xfsprogs", ["xfsprogs"]),
        ("FROM --platform=$P debian as base\nRUN apt install a1\nFROM base\nRUN apt install b2", ["a1", "b2"]),
        ("FROM scratch\nCOPY driver /", []),
    ],
)
def test_the_packages_of_a_dockerfiles_last_stage(tmp_path, text, expected):
    (tmp_path / "Dockerfile").write_text(text)
    assert dockerfiles.read(tmp_path / "Dockerfile").packages == expected


def test_what_a_dockerfile_leaves_open_is_not_guessed(tmp_path):
    text = 'FROM alpine\nRUN apk add py3-six\nENV A=1 B="2 3" C=$PATH\nENV D 4 5\nWORKDIR /a\nWORKDIR b\n'
    (tmp_path / "Dockerfile").write_text(text)
    expected = dockerfiles.Contents([], ["py3-six"], {"A": "1", "B": "2 3", "D": "4 5"}, "/a/b")
    assert dockerfiles.read(tmp_path / "Dockerfile") == expected


def test_the_dockerfile_is_the_one_that_names_the_program(tmp_path):
    for name in ("Dockerfile", "cmd/plugin/Dockerfile", "cmd/plugin/Dockerfile.Windows", "test/Dockerfile"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("FROM a\n" + "COPY plugin /" * (name != "Dockerfile"))
    assert dockerfiles.find(tmp_path, "example.com/plugin:1") == tmp_path / "cmd/plugin/Dockerfile"
    assert dockerfiles.find(tmp_path, "example.com/other:1") == tmp_path / "Dockerfile"


@pytest.mark.parametrize(
    ("paths", "packages", "samples", "expected"),
    [
        (["/dev", "/lib/modules", "/var/lib/kubelet"], ["udev", "xfsprogs"], [{"parameters": {"type": "fast"}}], []),
        (["/etc/iscsi", "/run/udev/data"], [], [], ["iscsi", "udev"]),
        ([], ["cifs-utils"], [], ["cifs"]),
        ([], [], [{"mountOptions": ["nfsvers=4.1"]}], ["nfs"]),
        ([], [], [{"parameters": {"volumeGroup": "a"}}], ["device-mapper"]),
    ],
)
def test_the_signs_of_a_need(paths, packages, samples, expected):
    pod = {"kind": "Pod", "spec": {"containers": [], "volumes": [{"hostPath": {"path": path}} for path in paths]}}
    assert sorted(needs.signs([pod], packages, samples)) == expected


def test_on_slow_nodes_a_pods_probes_get_more_time():
    probes = {"livenessProbe": {"initialDelaySeconds": 5}, "readinessProbe": {"periodSeconds": 2}}
    pod = {"kind": "Pod", "spec": {"containers": [probes]}}
    assert slowing.slowed(pod, 1) == pod
    assert slowing.slowed(pod, 4)["spec"]["containers"][0] == {
        "livenessProbe": {"initialDelaySeconds": 20, "periodSeconds": 40, "timeoutSeconds": 4},
        "readinessProbe": {"periodSeconds": 2, "timeoutSeconds": 4},
    }
