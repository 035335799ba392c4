import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from driverlab.components import removing
from driverlab.components.catalogue import Catalogue
from driverlab.components.deployer import Deployer
from driverlab.components.installation import installed
from driverlab.csi import proxy_patch
from driverlab.errors import EnvironmentFailure
from driverlab.images import archives, layers, registries, shell
from driverlab.kube import execute
from driverlab.providers import environments
from driverlab.providers.local import outbound
from driverlab.providers.spec import EnvironmentSpec
from tests.components.conftest import write_chart

pytestmark = pytest.mark.cluster
POD = "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {terminationGracePeriodSeconds: 0, containers: [%s]}}"


@pytest.fixture
def deploy(cli, standing, tmp_path):
    def deploy(manifest, more="", *flags, status=0, install="{manifests: [objects.yaml]}"):
        (tmp_path / "objects.yaml").write_text(manifest)
        (tmp_path / "component.yaml").write_text(
            f"format: 1\nname: mine\ninstall: [{install}]\n{textwrap.dedent(more)}"
        )
        return cli("deploy", ".", "--name", standing.name, *flags, status=status)

    yield deploy
    cli("undeploy", ".", "--name", standing.name)


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        (POD % ("no-image", "{name: c, image: absent.invalid/x}"), "absent.invalid/x of container c"),
        (POD % ("crash", "{name: c, image: busybox, command: [sh, -c, 'echo last words; exit 7']}"), "last words"),
        ("{apiVersion: a.example/v1, kind: Absent, metadata: {name: a}}", "is its CustomResourceDefinition installed?"),
    ],
    ids=["image", "crash", "crd"],
)
def test_a_component_that_cannot_become_ready_says_why(deploy, manifest, reason):
    assert reason in deploy(manifest, status=1)


CHART = "{helm: {chart: chart, release: mine, values: {account: '012345678901', answer: 'n'}}}"


def test_a_chart_is_judged_by_what_it_really_installs(deploy, tmp_path):
    failing = POD % ("looked-up", "{name: c, image: 'absent.invalid/x'}")
    write_chart(tmp_path / "chart", f'{{{{ if lookup "v1" "Namespace" "" "default" }}}}{failing}{{{{ end }}}}')
    assert "looked-up cannot be pulled" in deploy("", install=CHART, status=1)


def test_a_hooks_image_is_named_without_waiting_for_helm(deploy, tmp_path):
    hook = POD % ("hook, annotations: {helm.sh/hook: pre-install}", "{name: c, image: 'absent.invalid/hook'}")
    write_chart(tmp_path / "chart", hook)
    assert "the image absent.invalid/hook of container c" in deploy("", install=CHART, status=1)


def test_strings_pass_helm_and_a_patch_unchanged(deploy, standing, tmp_path):
    data = "{account: {{ quote .Values.account }}, answer: {{ quote .Values.answer }}, sha: '1234e56'}"
    write_chart(tmp_path / "chart", f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: kept}}, data: {data} }}")
    deploy(
        "", "patches: [{patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: b}}}]", install=CHART
    )
    expected = {"account": "012345678901", "answer": "n", "sha": "1234e56", "a": "b"}
    assert standing.cluster().api.get("v1/ConfigMap", "kept", "default")["data"] == expected


def test_a_secret_stays_out_of_a_failure(deploy):
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {a: open-sesame}}"
    job = """{apiVersion: batch/v1, kind: Job, metadata: {name: tells}, spec: {backoffLimit: 0, template: {spec: {
      restartPolicy: Never, containers: [{name: c, image: busybox, command: [sh, -c, 'echo with $a; exit 1'],
      envFrom: [{secretRef: {name: login}}]}]}}}}"""
    assert "with <secret 1>" in deploy(f"{secret}\n---\n{job}", status=1)


def test_a_scripts_pods_get_the_proxy_even_if_they_are_not_root(standing):
    cluster, component = standing.cluster(), Catalogue().find(Path(__file__).with_name("samples") / "scripted")
    try:
        for _ in range(2):
            record = Deployer(component, cluster, proxy=True).run()
            assert {piece.name for piece in record.workloads} == {"scripted-controller", "scripted-node"}
            pods = cluster.api.select("v1/Pod", "scripted")
            running = [pod for pod in pods if not pod["metadata"].get("deletionTimestamp")]
            assert {pod["spec"]["containers"][-1]["name"] for pod in running} == {proxy_patch.CONTAINER}
    finally:
        removing.undeploy(cluster, installed(cluster)[component.name], sparing=removing.SLOW)


def greeter(word):
    return shell.busybox().extended(layers.layer_by_content("files", {"word": word.encode()}), Cmd=["sleep", "600"])


def word_in(standing, pod):
    api = standing.cluster().api
    return execute(api, api.get("Pod", pod, "default"), ["cat", "/word"]).text


def test_images_are_pulled_on_the_host_and_can_be_swapped(deploy, standing, registry):
    registries.push(greeter("pulled"), f"{registry}/greeter:1")
    deploy(
        POD % ("pulled", "{name: c, image: 'absent.invalid/old'}"),
        "",
        f"--image=absent.invalid/old={registry}/greeter:1",
    )
    assert word_in(standing, "pulled") == "pulled"


@pytest.mark.parametrize("helm", ["3", "4"])
def test_a_chart_gets_patches_settings_and_an_archived_image(cli, standing, sample, tmp_path, helm):
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: mine, version: 1.0.0}")
    (tmp_path / "chart/templates/pod.yaml").write_text(
        POD % ("{{ .Values.name }}", "{name: c, image: a.invalid/b, imagePullPolicy: Always}")
    )
    layers.write_tar(tmp_path / "image.tar", archives.layout(greeter("archived")))
    component = {
        "install": [{"helm": {"chart": "chart", "release": "mine"}}],
        "images": {"a.invalid/b": {"archive": "image.tar"}},
        "patches": [
            {
                "target": {"kind": "Pod"},
                "patch": [{"op": "add", "path": "/metadata/labels", "value": {"patched": "yes"}}],
            }
        ],
    }
    (tmp_path / "component.yaml").write_text(json.dumps({"format": 1, "name": "mine", **component}))
    try:
        cli("e2e", f"--name={standing.name}", sample("chart"), f"--helm={helm}", "--set=name=chosen", "--strict")
    finally:
        cli("undeploy", "mine", "--name", standing.name)


def test_outbound_access_without_its_device_is_refused(home, monkeypatch):
    monkeypatch.setattr(outbound, "TUN", "/dev/absent")
    with pytest.raises(EnvironmentFailure, match="/dev/absent is not usable; run: sudo modprobe tun"):
        environments.create(EnvironmentSpec(nodes=1, outbound=True), "open")
    assert environments.names() == []


@pytest.mark.skipif(bool(outbound.lack()), reason=str(outbound.lack()))
@pytest.mark.parametrize("asked", [False, True])
def test_outbound_access_reaches_the_hosts_loopback_only_when_asked(home, web, asked):
    (web[0] / "index.html").write_text("from the host")
    # slirp4netns shows the host's loopback at this address.
    fetch = ["timeout", "5", "wget", "-qO-", web[1].replace("127.0.0.1", "10.0.2.2")]
    environment = environments.create(EnvironmentSpec(nodes=1, outbound=True, host_loopback=asked), "open")
    try:
        assert environment.cluster().node("node-1").run(fetch).text == ("from the host" if asked else "")
    finally:
        environment.destroy()


def test_a_standing_environment_has_no_route_out(standing):
    entering = standing.cluster().programs.entering("net")
    routes = subprocess.run(
        [*entering, "cat", "/proc/self/net/route"], capture_output=True, text=True, check=True
    ).stdout
    assert {line.split()[0] for line in routes.splitlines()[1:]} == {"lab0"}
