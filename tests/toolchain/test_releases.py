"""Release downloads, against a mirror on loopback, and which program each platform gets."""

import hashlib
import io
import sys
import tarfile

import pytest

from driverlab.components import rendering
from driverlab.components.model import Manifest
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.providers import tuning
from driverlab.providers.kind import configuration
from driverlab.providers.local.provider import LocalProvider
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda, distributions, kind, kubernetes, releases, services, system
from driverlab.toolchain.kubernetes import Kubernetes

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def mirror(web, monkeypatch):
    monkeypatch.setenv("DRIVERLAB_K8S_MIRROR", web[1])
    monkeypatch.setenv("DRIVERLAB_GITHUB_MIRROR", web[1])
    monkeypatch.delenv("DRIVERLAB_BINARIES", raising=False)
    on_platform(monkeypatch, "linux", "x86_64")
    return web[0]


def on_platform(monkeypatch, system, machine):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr("platform.machine", lambda: machine)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return hashlib.sha256(content).hexdigest()


def publish(mirror, version, platform="linux/amd64"):
    for name in (*kubernetes.SERVERS, "kubectl"):
        path = mirror / f"release/v{version}/bin/{platform}/{name}"
        put(path.with_name(f"{name}.sha256"), put(path, f"{name} {version} {platform}".encode()).encode())
    for name in ("stable.txt", f"stable-{kubernetes.minor_of(version)}.txt"):
        (mirror / "release" / name).write_text(f"v{version}\n")


def publish_archive(mirror, url, checksums, programs):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in programs.items():
            member = tarfile.TarInfo(f"bin/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    url, checksums = (mirror / each.removeprefix(f"{releases.GITHUB}/") for each in (url, checksums))
    put(checksums, f"{'0' * 64}  other\n{put(url, packed.getvalue())}  {url.name}\n".encode())


def settled(**fields):
    return LocalProvider.settle(EnvironmentSpec(**fields)).kubernetes


def test_a_release_is_taken_by_its_minor_or_exact_version(mirror):
    publish(mirror, "1.36.1")
    publish(mirror, "1.36.8")
    assert settled(k8s="1.36") == Kubernetes("1.36", "1.36.8")
    assert settled(k8s="v1.36.1").server("kubelet").read_text() == "kubelet 1.36.1 linux/amd64"


def test_a_warm_cache_needs_no_network(mirror, monkeypatch):
    publish(mirror, "1.36.8")
    first = settled(k8s="1.36")
    (mirror / "release").rename(mirror / "gone")
    monkeypatch.setattr(releases, "REMEMBERED_SECONDS", 0)
    assert settled(k8s="1.36") == first


def test_a_program_that_differs_from_its_checksum_is_refused(mirror):
    publish(mirror, "1.36.8")
    (mirror / "release/v1.36.8/bin/linux/amd64/kubelet").write_text("tampered")
    with pytest.raises(EnvironmentFailure, match="not the expected"):
        settled(k8s="1.36")


def test_a_failed_download_is_exit_3_and_names_the_address(cli, mirror, web, home):
    assert f"{web[1]}/release/v1.36.2/bin/linux/" in cli("up", "--provider=local", "--k8s=1.36.2", status=3)


def test_the_default_is_the_newest_supported_release_or_else_the_packaged_one(mirror, monkeypatch, capsys):
    assert settled() == Kubernetes(kubernetes.PACKAGED)
    assert "Using the packaged Kubernetes" in "".join(capsys.readouterr())
    monkeypatch.setattr(releases, "REMEMBERED_SECONDS", 0)
    publish(mirror, f"{kubernetes.NEWEST}.4")
    assert settled().release == f"{kubernetes.NEWEST}.4"
    publish(mirror, "1.99.0")
    assert settled().release == f"{kubernetes.NEWEST}.4"


def test_a_folder_of_binaries_gives_its_own_version(tmp_path):
    for name in kubernetes.SERVERS:
        put(tmp_path / "built" / name, b"#!/bin/sh\necho Kubernetes v1.38.0-alpha.1.5+0123abc\n")
    assert settled(k8s=str(tmp_path / "built")) == Kubernetes("1.38", str(tmp_path / "built"))
    (tmp_path / "built/kube-proxy").unlink()
    with pytest.raises(UsageError, match="has no program kube-proxy"):
        settled(k8s=str(tmp_path / "built"))


def test_a_settled_spec_is_stored_whole(mirror):
    spec = EnvironmentSpec(k8s="1.36.1")
    assert EnvironmentSpec.model_validate_json(spec.model_dump_json(by_alias=True)).kubernetes == spec.kubernetes
    overridden = EnvironmentSpec.model_validate(spec.model_dump(exclude_unset=True) | {"k8s": "1.35"})
    assert overridden.kubernetes == Kubernetes("1.35")


@pytest.mark.parametrize(
    ("minor", "gates", "cgroup_v1"),
    [("1.31", [], None), ("1.34", ["KubeletCrashLoopBackOffMax"], None), ("1.37", [], False)],
)
def test_the_kubelets_settings_follow_the_version(minor, gates, cgroup_v1):
    settings = tuning.kubelet(minor)
    assert (list(settings["featureGates"]), settings.get("failCgroupV1")) == (gates, cgroup_v1)


def test_kind_takes_any_node_image():
    assert configuration.node_image(EnvironmentSpec(provider="kind", k8s="1.35.1")) == "kindest/node:v1.35.1"
    assert configuration.node_image(EnvironmentSpec(provider="kind", k8s="1.35", node_image="mine")) == "mine"
    with pytest.raises(UsageError, match="--node-image"):
        configuration.node_image(EnvironmentSpec(provider="kind", k8s="1.31"))


@pytest.mark.parametrize(("given", "minor"), [({}, "1.37"), ({"k8s": "1.34"}, "1.34"), ({"node_image": "a"}, "1.34")])
def test_kind_takes_the_newest_version_unless_one_is_named(given, minor):
    assert configuration.with_version(EnvironmentSpec(provider="kind", **given)).k8s == minor


@pytest.mark.parametrize(
    ("system", "machine", "name"), [("linux", "x86_64", "kind-linux-amd64"), ("darwin", "arm64", "kind-darwin-arm64")]
)
def test_a_new_kubernetes_gets_a_kind_that_can_make_it(mirror, monkeypatch, system, machine, name):
    on_platform(monkeypatch, system, machine)
    path = mirror / kind.RELEASE.removeprefix(f"{releases.GITHUB}/") / name
    put(path.with_name(f"{name}.sha256sum"), f"{put(path, name.encode())}  {name}\n".encode())
    assert kind.kind_program("1.37").read_text() == name


def test_a_manifest_on_github_comes_from_the_mirror(mirror):
    manifest = Manifest(url=f"{releases.GITHUB}/maker/all.yaml", sha256=put(mirror / "maker/all.yaml", b"kind: A"))
    assert rendering.located(manifest).read_text() == "kind: A"


@pytest.mark.parametrize(
    ("system", "machine", "platform"), [("linux", "aarch64", "linux/arm64"), ("darwin", "x86_64", "darwin/amd64")]
)
def test_kubectl_is_the_releases_where_conda_forge_has_none(mirror, monkeypatch, system, machine, platform):
    publish(mirror, "1.34.9", platform)
    on_platform(monkeypatch, system, machine)
    assert conda.kubectl("1.34").read_text() == f"kubectl 1.34.9 {platform}"


def test_on_arm64_every_program_of_a_cluster_is_its_makers(mirror, monkeypatch):
    on_platform(monkeypatch, "linux", "aarch64")
    publish(mirror, "1.34.9", "linux/arm64")
    assert settled(k8s="1.34").server("kube-apiserver").read_text().endswith("linux/arm64")
    for release in services.RELEASES:
        url, checksums = release.archive.format("arm64"), release.checksums.format("arm64")
        if release.programs == ("runc",):
            folder = mirror / url.removeprefix(f"{releases.GITHUB}/").rpartition("/")[0]
            put(folder / "runc.sha256sum", f"{put(folder / 'runc.arm64', b'runc')}  runc.arm64\n".encode())
        else:
            publish_archive(mirror, url, checksums, {name: name.encode() for name in release.programs})
    names = ["etcd", "coredns", "runc", *services.CNI_PLUGINS]
    assert [services.program(name).read_text() for name in names] == names


def test_a_fallback_is_checked_and_gives_way_to_the_release(mirror, monkeypatch, tmp_path):
    url = f"{releases.GITHUB}/maker/tool.tar.gz"
    tool = system.Tool("tool", ("tool",), url, checksums=f"{url}.sha256sum", oldest=(1, 6))
    monkeypatch.setenv("PATH", f"{tmp_path / 'path'}:/usr/bin:/bin")
    monkeypatch.setattr("driverlab.toolchain.debian.shutil.which", lambda _: None)
    put(tmp_path / "path/tool", b"#!/bin/sh\necho tool v1.5.9\n")
    with pytest.raises(EnvironmentFailure, match=r"is not 1\.6 or newer"):
        system.provide(tool)
    put(tmp_path / "path/tool", b"#!/bin/sh\necho tool v1.6.0\n")
    assert system.version(tool) == (1, 6)

    publish_archive(mirror, url, tool.checksums, {"tool": b"#!/bin/sh\necho tool v2.3.4\n"})
    monkeypatch.setattr(releases, "REMEMBERED_SECONDS", 0)
    assert system.version(tool) == (2, 3)

    put(tmp_path / "own/tool", b"#!/bin/sh\necho tool v2.9.0\n")
    monkeypatch.setenv("DRIVERLAB_BINARIES", str(tmp_path / "own"))
    assert system.version(tool) == (2, 9)


@pytest.mark.parametrize(
    ("release", "remedy"),
    [
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "apt-get install iproute2"),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "dnf install iproute"),
        ({"ID": "nixos"}, "distribution's iproute2 package."),
    ],
)
def test_a_remedy_suits_the_distribution(monkeypatch, release, remedy):
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    assert distributions.install_remedy("iproute2").endswith(remedy)
