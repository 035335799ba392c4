import json

import pytest

from driverlab.components import preflight, rendering
from driverlab.components.catalogue import Catalogue, bundled_names
from driverlab.components.inference.plugins import signs_of_a_driver
from driverlab.errors import UsageError
from driverlab.toolchain import bootstrap
from driverlab.yamlfiles import dump_all
from tests.components.conftest import write_chart
from tests.conftest import ROOT

DRIVER = "disk.example.com"


def thing(kind, name, version="v1", **rest):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **rest}


def container(name, mount, *args, image=None):
    mounts = [{"name": "socket", "mountPath": mount}] if mount else []
    return {"name": name, "image": image or f"example.com/{name}:1", "args": list(args), "volumeMounts": mounts}


def workload(kind, name, *containers, labels=None, **spec):
    volumes = [{"name": "socket", "hostPath": {"path": f"/var/lib/kubelet/plugins/{DRIVER}"}}]
    pod = {
        "metadata": {"labels": labels or {"app": name}},
        "spec": {"containers": list(containers), "volumes": volumes, **spec},
    }
    return thing(kind, name, "apps/v1", spec={"template": pod})


def node(name="node", *more, **options):
    path = f"--kubelet-registration-path=/var/lib/kubelet/plugins/{DRIVER}/csi.sock"
    registrar = container("registrar", "/a", "--csi-address", "/a/csi.sock", path)
    probe = container("liveness-metrics", "/b", "--endpoint=unix:///b/csi.sock")
    return workload("DaemonSet", name, registrar, probe, container("disk", "/b"), *more, **options)


def controller(**options):
    sidecar = container("sidecar", "/run/csi", image="example.com/csi-provisioner:1")
    driver = container("disk-provisioner", "/c", "--endpoint=unix:///c/socket", image="example.com/disk:1")
    return workload("Deployment", "controller", sidecar, driver, container("helper", None), **options)


@pytest.fixture
def put(tmp_path):
    (tmp_path / ".git").mkdir()

    def put(name, *objects):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(dump_all(objects))
        return (tmp_path / name).parent

    return put


def sound(source, **options):
    found = Catalogue(**options).find(source)
    assert preflight.examine([found], fresh=True).mistakes == []
    return found


def whereabouts(plugin):
    return plugin.selector, plugin.container, plugin.socket


def test_plugins_are_found_by_the_socket_that_they_share(put):
    windows = node("windows", labels={"app": "node"}, nodeSelector={"kubernetes.io/os": "windows"})
    csi = sound(put("deploy/all.yaml", node(), windows, controller())).file.csi
    assert csi.driver == DRIVER
    assert whereabouts(csi.node_plugin) == ("app=node", "disk", "/b/csi.sock")
    assert whereabouts(csi.controller) == ("app=controller", "disk-provisioner", "/c/socket")


def test_pods_with_the_same_labels_are_told_apart(put):
    csi = sound(put("deploy/all.yaml", node(labels={"app": "x"}), controller(labels={"app": "x"}))).file.csi
    assert (csi.node_plugin.selector, csi.controller.selector) == (
        "driverlab/workload=node",
        "driverlab/workload=controller",
    )


def test_two_candidates_are_both_named(put, cli, tmp_path):
    folder = put("deploy/all.yaml", node("node", container("other", "/d")))
    with pytest.raises(UsageError, match=r"csi.nodePlugin may be .*container: disk.* or .*container: other"):
        Catalogue().find(folder)
    assert "To do: csi.nodePlugin" in cli("init", "deploy")
    assert (tmp_path / "component.yaml").read_text().count("# nodePlugin: ") == 2


def test_several_deployments_are_all_named_and_old_releases_are_not(put, tmp_path):
    for name in ("deploy/one", "deploy/two", "deploy/v1.0.0", "examples"):
        put(f"{name}/all.yaml", node())
    with pytest.raises(UsageError, match="holds several deployments") as refusal:
        Catalogue().find(tmp_path)
    assert [line.rpartition("/")[2] for line in refusal.value.cause.splitlines()[1:]] == ["one", "two"]


def test_a_chart_in_directories_of_versions_is_the_newest_under_its_own_name(tmp_path):
    for version in ("1.2.0", "1.10.0"):
        write_chart(tmp_path / "charts" / version, json.dumps(thing("ConfigMap", "settings")), name="toy")
    chart = Catalogue().find(tmp_path / "charts").file.install[0].helm
    assert (chart.release, chart.chart.name) == ("toy", "1.10.0")


def test_samples_come_from_the_examples_with_what_they_name(put):
    modes = {"volumeLifecycleModes": ["Persistent", "Ephemeral"]}
    folder = put("deploy/all.yaml", node(), controller(), thing("CSIDriver", DRIVER, "storage.k8s.io/v1", spec=modes))
    inline = {"driver": DRIVER, "volumeAttributes": {"settings": "tuned"}}
    secret = {"csi.storage.k8s.io/provisioner-secret-name": "login"}
    claim = {"storageClassName": "fast", "volumeMode": "Block", "resources": {"requests": {"storage": "8Mi"}}}
    put(
        "examples/all.yaml",
        thing("Pod", "p", spec={"containers": [], "volumes": [{"name": "v", "csi": inline}]}),
        thing("StorageClass", "fast", "storage.k8s.io/v1", provisioner=DRIVER, parameters=secret),
        thing("StorageClass", "foreign", "storage.k8s.io/v1", provisioner="other.example.com"),
        thing("PersistentVolumeClaim", "c", spec=claim),
        thing("ConfigMap", "tuned"),
        thing("Secret", "login"),
    )
    found = sound(folder)
    volumes = {volume.name: volume for volume in found.file.csi.volumes}
    assert volumes["inline"].volume == {"csi": inline}
    assert (
        volumes["block"].claim
        == {**claim, "accessModes": ["ReadWriteOnce"]}
        == {**volumes["filesystem"].claim, "volumeMode": "Block"}
    )
    assert [obj["kind"] for obj in rendering.read(found.file.csi.setup[0])] == ["ConfigMap"]
    assert [obj["kind"] for obj in rendering.read(found.file.install[-1].manifests[0].path)] == [
        "StorageClass",
        "Secret",
    ]
    assert sum("examples/all.yaml" in note for note in found.notes) == 3


def test_a_later_source_gives_the_sample_and_what_else_is_needed(put):
    declared = thing("CSIDriver", DRIVER, "storage.k8s.io/v1", spec={"volumeLifecycleModes": ["Ephemeral"]})
    inline = {"driver": DRIVER, "volumeAttributes": {"a": "1", "b": "2"}}
    put(
        "examples/p.yaml",
        thing("Pod", "p", spec={"containers": [], "volumes": [{"name": "v", "csi": {"driver": DRIVER}}]}),
    )
    user = thing("Pod", "p", spec={"containers": [], "volumes": [{"name": "v", "csi": inline}]})
    more = put("more/all.yaml", user, thing("ConfigMap", "backend"))
    found = sound(f"{put('deploy/all.yaml', node(), declared)},{more}")
    assert found.file.csi.volumes[0].volume == {"csi": inline}
    assert [patch.patch["kind"] for patch in found.file.patches] == ["Pod"]
    assert found.file.install[-1].manifests[0].path == more


def test_what_an_install_script_would_add_is_filled_in_and_told(put):
    binding = thing("ClusterRoleBinding", "b", "rbac.authorization.k8s.io/v1", subjects=[{"name": "a"}])
    plugin = node(serviceAccountName="a")
    plugin["spec"]["template"]["spec"]["volumes"].append({"name": "s", "secret": {"secretName": "cloud"}})
    plugin["spec"]["template"]["spec"]["containers"][-1]["volumeMounts"].append({"name": "s", "mountPath": "/s"})
    objects = [
        plugin,
        binding | {"roleRef": {"kind": "ClusterRole", "name": "absent-runner"}},
        workload("StatefulSet", "relay", container("relay", "/e")),
        thing("Monitor", "m", "watching.example.com/v1"),
        thing("Certificate", "c", "cert-manager.io/v1"),
        thing("ConfigMap", "c") | {"metadata": {"name": "c", "namespace": "elsewhere"}},
    ]
    folder = put("deploy/inner/all.yaml", *objects)
    (folder / "settings.yaml").write_text("not: an object")
    found = Catalogue().find(folder.parent)
    before = rendering.read(found.file.install[0].manifests[0].path)
    assert [obj["metadata"]["name"] for obj in before] == ["elsewhere", "absent-runner"]
    assert ([patch.patch["metadata"]["name"] for patch in found.file.patches], found.file.requires) == (
        ["relay", "m"],
        ["cert-manager"],
    )
    for words in (
        "relay is left out",
        "m is left out",
        "absent-runner",
        "needs the Secret cloud",
        "example.com/disk:1 is pulled",
    ):
        assert words in " ".join(found.notes)


def test_an_address_of_manifests_is_pinned(web):
    (web[0] / "all.yaml").write_text(dump_all([node()]))
    assert len(sound(f"{web[1]}/all.yaml").file.install[0].manifests[0].sha256) == 64


@pytest.mark.parametrize(("name", "source"), [("share-driver", "manifests"), ("disk-driver", "stock-sidecars")])
def test_the_bundled_drivers_are_inferred_as_they_are_described(name, source):
    assert name in bundled_names()
    inferred, described = (Catalogue().find(each).file.csi for each in (ROOT / "deploy" / name / source, name))
    assert inferred.driver == described.driver
    for role in ("node_plugin", "controller"):
        assert len({getattr(csi, role) and getattr(csi, role).container for csi in (inferred, described)}) == 1


def test_init_finds_the_chart_and_keeps_its_flags(put, cli, tmp_path):
    template = json.dumps(node()).replace("example.com/disk:1", "{{ .Values.image }}")
    write_chart(tmp_path / "charts/my-disk", template)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/built").touch(0o755)
    cli("init", "--set", "image=example.com/built:2")
    found = sound(tmp_path)
    assert (found.name, found.file.images["example.com/built:2"].binary) == ("my-disk", tmp_path / "bin/built")
    assert found.file.install[0].helm.set == ["image=example.com/built:2"]
    assert str(tmp_path) not in (tmp_path / "component.yaml").read_text()
    assert "exists already" in cli("init", "charts/my-disk", status=2)


def test_init_among_the_manifests_does_not_take_its_own_files_for_them(put, cli, tmp_path):
    volumes = [{"name": "socket", "hostPath": {"path": "/opt/bin"}}]
    put("all.yaml", workload("DaemonSet", "installer", container("c", "/host"), volumes=volumes))
    assert "may install files on its nodes" in cli("init")
    assert sound(tmp_path).file.csi is None


def test_each_broken_file_of_a_folder_is_told(put):
    put("deploy/a.yaml", thing("Pod", 1))
    with pytest.raises(UsageError, match=r"(?s)a\.yaml:1.*b\.yaml:1"):
        Catalogue().find(put("deploy/b.yaml", {"apiVersion": "v1"}))


def test_a_definition_is_put_before_its_use_in_sources_and_is_a_mistake_after_it_in_a_file(put):
    spec = {"group": "example.com", "names": {"kind": "Pool"}, "versions": [{"name": "v1"}]}
    folders = [
        put("driver/all.yaml", node(), thing("Pool", "pool", "example.com/v1")),
        put("extra/all.yaml", thing("ConfigMap", "extra")),
        put("kinds/all.yaml", thing("CustomResourceDefinition", "pools", "apiextensions.k8s.io/v1", spec=spec)),
    ]
    found = Catalogue().find(",".join(map(str, folders)))
    assert [obj["kind"] for obj in preflight.objects_of(found)] == [
        "CustomResourceDefinition",
        "DaemonSet",
        "Pool",
        "ConfigMap",
    ]
    assert preflight.examine([found], fresh=True).mistakes == []

    written = {"format": 1, "name": "late", "install": [{"manifests": [str(folder)]} for folder in folders]}
    late = Catalogue().find(put("own/component.yaml", written))
    (mistake,) = preflight.examine([late], fresh=True).mistakes
    assert "Pool pool is installed before the CustomResourceDefinition" in mistake
    assert preflight.examine([late], fresh=False).mistakes == []


def written_by_init(directory):
    paths = [directory / "component.yaml", *directory.glob("driverlab/*"), *directory.glob(".github/*/*")]
    return "".join(path.read_text() for path in paths)


def test_init_refers_to_secrets_and_copies_none(put, cli, tmp_path, monkeypatch):
    modes = {"volumeLifecycleModes": ["Persistent", "Ephemeral"]}
    put("deploy/all.yaml", node(), controller(), thing("CSIDriver", DRIVER, "storage.k8s.io/v1", spec=modes))
    inline = {"driver": DRIVER, "nodePublishSecretRef": {"name": "own"}, "volumeAttributes": {"password": "SESAME-1"}}
    parameters = {"csi.storage.k8s.io/provisioner-secret-name": "login", "adminPassword": "SESAME-2"}
    parameters["csi.storage.k8s.io/provisioner-secret-namespace"] = "kube-system"
    put(
        "examples/all.yaml",
        thing("Pod", "p", spec={"containers": [], "volumes": [{"name": "v", "csi": inline}]}),
        thing("StorageClass", "fast", "storage.k8s.io/v1", provisioner=DRIVER, parameters=parameters),
        thing("Secret", "login", stringData={"a": "SESAME-3"}),
        thing("Secret", "own", stringData={"a": "SESAME-4"}),
    )
    output = cli("init", "deploy")
    assert "SESAME" not in output + written_by_init(tmp_path)
    assert "Secret login is not copied: it is read from examples/all.yaml" in output
    assert "the variable SECRET_INLINE_PASSWORD stands for it" in output
    monkeypatch.setenv("SECRET_INLINE_PASSWORD", "SESAME-1")
    found = sound(tmp_path)
    storage_class, login = rendering.read(found.file.install[-1].manifests[0].path)
    assert storage_class["parameters"] == parameters
    assert (login["metadata"]["namespace"], login["stringData"]) == ("kube-system", {"a": "SESAME-3"})
    assert rendering.read(found.file.csi.setup[0])[0]["stringData"] == {"a": "SESAME-4"}
    assert found.secret_values() == [b"SESAME-1"]
    (tmp_path / "examples/all.yaml").unlink()
    assert "examples/all.yaml, and is not there" in preflight.examine([found]).mistakes[0]


def test_a_variable_stands_for_each_secret_setting(cli, tmp_path, monkeypatch):
    values = {"a": "{{ .Values.secrets.github }}", "b": "{{ .Values.plain }}"}
    write_chart(tmp_path / "chart", json.dumps(thing("Secret", "s", stringData=values)))
    keys = ["secrets.github", "auth.key", "secret.accessKey", "plain"]
    output = cli("init", "chart", *(f"--set={key}=SESAME-{key}" for key in keys), "--set=size=2,db.password=SESAME")
    assert "SESAME" not in output + written_by_init(tmp_path)
    chart = Catalogue().find(tmp_path).file.install[0].helm
    assert (chart.set, list(chart.set_from_env)) == (["size=2"], [*keys, "db.password"])
    with pytest.raises(UsageError, match="from the variable SECRET_SECRETS_GITHUB, which is not set"):
        sound(tmp_path)
    for name in chart.set_from_env.values():
        assert f"the variable {name} stands" in output
        assert f"{name}: ${{{{ secrets.{name} }}}}" in written_by_init(tmp_path)
        monkeypatch.setenv(name, "{a,b=c")
    assert preflight.objects_of(sound(tmp_path))[0]["stringData"] == {"a": "{a,b=c", "b": "{a,b=c"}
    assert preflight.objects_of(sound(tmp_path, settings={"plain": "flag"}))[0]["stringData"]["b"] == "flag"


def test_init_drops_no_flag_silently(put, cli):
    put("deploy/all.yaml", node())
    assert "there is no chart here" in cli("init", "deploy", "--set=a=b", status=2)
    assert "--image disk is not written down" in cli("init", "deploy", "--image=disk=example.com/other:1")


def test_init_always_leads_to_check(cli, tmp_path):
    write_chart(tmp_path / "chart", json.dumps(thing("ConfigMap", "c")))
    assert "Next: driverlab check ." in cli("init", "chart")
    assert "driverlab check ." in (tmp_path / ".github/workflows/driverlab.yaml").read_text()


def test_a_driver_whose_plugin_is_not_recognised_is_reported(put, cli, tmp_path):
    registrar = container("r", None, image="example.com/node-driver-registrar:1")
    objects = [thing("CSIDriver", DRIVER, "storage.k8s.io/v1"), workload("DaemonSet", "node", registrar)]
    signs = [f"the CSIDriver {DRIVER}", "the node-driver-registrar in the DaemonSet node"]
    assert signs_of_a_driver(objects) == signs
    put("deploy/all.yaml", *objects)
    assert f"A CSI driver was found ({', '.join(signs)}), but not its node plugin" in cli("init", "deploy")
    assert "TODO: A CSI driver was found" in (tmp_path / "component.yaml").read_text()


def test_a_kustomizations_files_are_measured_before_kustomize_expands_them(put, tmp_path):
    put("overlay/kustomization.yaml", {"resources": ["../base"]})
    put("base/kustomization.yaml", {"resources": ["large.yaml"]})
    (tmp_path / "base/large.yaml").write_text(f"a: &a {'x' * 50_000}\nb: [{'*a,' * 200}]")
    with pytest.raises(UsageError, match=r"large\.yaml:2: with its aliases expanded"):
        Catalogue().find(tmp_path / "overlay")


def test_a_secret_setting_is_not_copied_with_a_sample_that_it_was_rendered_into(cli, tmp_path):
    csi = {"driver": DRIVER, "volumeHandle": "h", "volumeAttributes": {"login": "me:{{ .Values.password }}"}}
    write_chart(tmp_path / "sample", json.dumps(thing("PersistentVolume", "v", spec={"csi": csi})))
    write_chart(tmp_path / "chart", json.dumps(node()))
    assert "SECRET_STATIC_LOGIN" in cli("init", "chart,sample", "--set=password=SESAME")
    assert "SESAME" not in written_by_init(tmp_path)


def test_a_driver_gets_its_dockerfiles_packages_and_the_nodes_that_they_need(put, tmp_path, monkeypatch):
    monkeypatch.setattr(bootstrap, "obstacle", lambda: None)
    (tmp_path / "Dockerfile").write_text("FROM alpine\nRUN apk add nfs-utils py3-six\nENV MODE=a API_TOKEN=hunter2\n")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/disk").write_text("#!/bin/sh\n")
    (tmp_path / "bin/disk").chmod(0o755)
    found = sound(put("deploy/all.yaml", node(), controller()))
    image = found.file.images["example.com/disk:1"]
    assert (image.packages, image.env, found.file.csi.needs) == (["nfs-common"], {"MODE": "a"}, ["nfs"])
    assert all(any(word in note for note in found.notes) for word in ("py3-six", "nfs-server"))


def test_a_chart_that_makes_its_own_namespace_is_released_in_another(tmp_path):
    chart = write_chart(tmp_path / "mine", json.dumps(thing("Namespace", "mine")))
    assert Catalogue().find(str(chart)).file.install[0].helm.namespace == "default"
