"""In somebody else's cluster, nothing of theirs is replaced, changed or deleted."""

import json
import subprocess

import pytest

from driverlab.components import commands
from driverlab.kube import describe
from driverlab.providers import environments, gateway, marking
from driverlab.providers.spec import EnvironmentSpec
from driverlab.waiting import poll
from tests.components.conftest import write_chart
from tests.conftest import results_in


def made(kind, name, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "default", **metadata}}


def hook(name, when="pre-install"):
    return made("Secret", name, annotations={"helm.sh/hook": when})


def definition(kind):
    plural = f"{kind.lower()}s"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "example.com", "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": {**spec, "versions": [version]},
    }


def text(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def chart(directory, *objects, crds=()):
    write_chart(directory, text(*objects))
    for crd in crds:
        (directory / "crds").mkdir()
        (directory / "crds/all.yaml").write_text(text(crd))
    return {"helm": {"chart": directory.name, "release": directory.name}}


def component(directory, *steps, **keys):
    directory.mkdir(exist_ok=True)
    described = {"format": 1, "name": "app", "install": steps, **keys}
    (directory / "component.yaml").write_text(json.dumps(described))


def as_owner(cluster, *argv):
    subprocess.run(argv, env=commands.variables(cluster), check=True, capture_output=True)


def state(cluster):
    kinds = ("Secret", "ConfigMap", "CustomResourceDefinition", "Namespace")
    found = [obj for kind in kinds for obj in cluster.api.select(kind)]
    # Kubernetes' own change as it runs.
    lasting = [obj for obj in found if "kube-" not in describe(obj)]
    return {(obj["kind"], obj["metadata"]["name"], obj["metadata"]["resourceVersion"]) for obj in lasting}


@pytest.fixture(scope="module")
def owners(tmp_path_factory):
    environment = environments.create(EnvironmentSpec(provider="local", nodes=1), "owners")
    try:
        cluster, directory = environment.cluster(), tmp_path_factory.mktemp("charts") / "shop"
        chart(directory, made("Secret", "tls"), hook("farewell", "pre-delete"), crds=[definition("Gadget")])
        as_owner(cluster, "helm", "install", "shop", directory)
        yield cluster
    finally:
        environment.destroy()


@pytest.fixture
def target(owners):
    """Give the flags for the owner's cluster, which must be as it was after the test."""
    before = state(owners)
    yield ["--provider=existing", f"--kubeconfig={owners.kubeconfig}"]
    poll(lambda: state(owners) == before, 30, lambda: AssertionError(state(owners) ^ before))


@pytest.mark.cluster
@pytest.mark.parametrize("helm", ["3", "4"])
def test_all_steps_are_compared_with_the_cluster_before_the_first_runs(cli, target, tmp_path, helm):
    (tmp_path / "own.yaml").write_text(text(made("ConfigMap", "own")))
    (tmp_path / "taken.yaml").write_text(text({**made("Namespace", "default"), "metadata": {"name": "default"}}))
    app = chart(tmp_path / "app", hook("tls", "post-upgrade"), crds=[definition("Gadget")])
    looked_up = (
        f'{{{{ if lookup "v1" "Secret" "default" "tls" }}}}{text(made("ServiceAccount", "default"))}{{{{ end }}}}'
    )
    (tmp_path / "app/templates/lookup.yaml").write_text(looked_up)
    steps = [{"run": ["touch", "ran"]}, {"manifests": ["own.yaml"]}, app, chart(tmp_path / "shop")]
    component(tmp_path, *steps, {"manifests": ["taken.yaml"]})

    output = cli("run", *target, f"--helm={helm}", "--deploy=.", "--", "true", status=2)
    taken = ["Secret default/tls", "gadgets.example.com", "Release default/shop", "Namespace default"]
    assert [name for name in [*taken, "ServiceAccount default/default"] if f"{name} exists already" not in output] == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.cluster
def test_a_required_component_is_not_installed_for_one_that_is_refused(cli, target, tmp_path):
    component(tmp_path / "base", {"run": ["touch", "ran"]}, name="base")
    component(tmp_path, chart(tmp_path / "app", hook("tls")), requires=["./base"])
    assert "Secret default/tls exists already" in cli("run", *target, "--deploy=.", "--", "true", status=2)
    assert not (tmp_path / "base/ran").exists()


@pytest.mark.cluster
@pytest.mark.parametrize("helm", ["3", "4"])
def test_what_a_chart_and_a_script_made_is_removed(cli, target, tmp_path, helm):
    app = chart(tmp_path / "app", made("ConfigMap", "app"), hook("own"), crds=[definition("Widget")])
    script = "kubectl create configmap scripted; kubectl label configmap scripted app a=b; helm upgrade app ./app"
    component(tmp_path, app, {"run": ["sh", "-ec", script]})
    look = ["kubectl", "get", "configmap/scripted", "secret/own", "crd/widgets.example.com"]
    cli("run", *target, f"--helm={helm}", "--deploy=.", "--", *look)


@pytest.mark.cluster
def test_a_script_can_wait_for_its_pod_and_run_a_command_in_it(cli, target, tmp_path):
    script = """
        kubectl run own --image=busybox --overrides='{"spec": {"terminationGracePeriodSeconds": 1}}' -- sleep 600
        kubectl wait --for=condition=Ready pod/own --timeout=90s
        echo hello | kubectl exec -i own -- cat >heard
    """
    component(tmp_path, {"run": ["sh", "-ec", script]})
    cli("run", *target, "--deploy=.", "--", "true")
    assert (tmp_path / "heard").read_text() == "hello\n"


@pytest.mark.cluster
@pytest.mark.parametrize(
    "script",
    [
        "kubectl delete secret tls || true",
        "kubectl label secret tls a=b",
        "kubectl delete --raw /api/v1/namespaces/default/secrets",
        "helm uninstall shop",
        "helm upgrade shop ./empty",
    ],
)
def test_a_script_cannot_change_what_is_somebody_elses(cli, target, tmp_path, script):
    chart(tmp_path / "empty")
    component(tmp_path, {"run": ["sh", "-ec", script]})
    assert "this environment did not make it" in cli("run", *target, "--deploy=.", "--", "true", status=2)


@pytest.mark.cluster
def test_a_scenarios_helm_is_guarded(cli, target, sample, tmp_path):
    path = sample("helm_elsewhere")
    chart(tmp_path / "mine/greedy", made("ConfigMap", "first"), hook("tls", "post-install"))
    chart(tmp_path / "mine/modest", made("ConfigMap", "modest"))
    cli("e2e", *target, path)
    assert [result["verdict"] for result in results_in(tmp_path).values()] == ["passed"]


@pytest.mark.cluster
@pytest.mark.parametrize("removal", [["undeploy", "app"], ["down"]], ids=" ".join)
def test_removal_leaves_what_others_have_put_in_place_since(cli, owners, target, tmp_path, removal):
    (tmp_path / "own.yaml").write_text(text(definition("Gizmo"), made("ConfigMap", "gone", namespace="team")))
    kept, swapped = chart(tmp_path / "kept", made("ConfigMap", "replaced")), chart(tmp_path / "swapped")
    component(tmp_path, {"manifests": ["own.yaml"], "namespace": "team"}, kept, swapped)
    cli("up", *target, "--name=borrowed")
    for _ in range(2):
        cli("deploy", ".", "--name=borrowed")
    as_owner(owners, "helm", "uninstall", "swapped")
    as_owner(owners, "helm", "install", "swapped", tmp_path / "swapped")
    owners.api.delete(made("ConfigMap", "replaced"))
    gizmo = {"apiVersion": "example.com/v1", "kind": "Gizmo", "metadata": {"name": "g"}}
    theirs = [made("ConfigMap", "replaced"), made("Secret", "precious", namespace="team"), gizmo]
    theirs = [*map(owners.api.create, theirs), owners.api.current(made("Secret", "sh.helm.release.v1.swapped.v1"))]

    output = cli(*removal, "--name=borrowed")
    cli("down", "--name=borrowed")
    assert [owners.api.current(obj) for obj in theirs] == theirs
    assert "Namespace team is left, since it holds what driverlab did not make: Secret team/precious." in output
    assert not owners.api.current(made("ConfigMap", "gone", namespace="team"))
    assert not owners.api.select("Secret", "default", labels="owner=helm,name=kept")
    for obj in (*theirs, definition("Gizmo"), made("Namespace", "team")):
        owners.api.delete(obj)


@pytest.mark.cluster
def test_a_release_from_before_the_ledger_had_uids_is_uninstalled(cli, owners, target, tmp_path):
    environment = environments.create(EnvironmentSpec(provider="existing", kubeconfig=owners.kubeconfig), "old")
    (environment.record.folder / marking.MARK).unlink()
    release = {"apiVersion": "helm", "kind": "Release", "metadata": {"name": "old", "namespace": "default"}}
    (environment.cluster().folder / "made.jsonl").write_text(f"{json.dumps(release)}\n")
    chart(tmp_path / "old", made("ConfigMap", "old"))
    as_owner(owners, "helm", "install", "old", tmp_path / "old")
    cli("down", "--name=old")


@pytest.mark.parametrize(
    ("request_line", "changed"),
    [
        ("GET /api/v1/namespaces/a/secrets/b", None),
        ("PUT /api/v1/namespaces/a/secrets/b?dryRun=All", None),
        ("POST /api/v1/namespaces/a/pods/b/exec?command=ls", None),
        ("POST /api/v1/namespaces/a/pods/b/eviction", ("/api/v1/namespaces/a/pods", "a", "b", "eviction")),
        ("DELETE /api/v1/namespaces/a", ("/api/v1/namespaces", None, "a", None)),
        ("PUT /api/v1/namespaces/a/finalize", ("/api/v1/namespaces", None, "a", "finalize")),
        ("DELETE /apis/apps/v1/namespaces/a/daemonsets", ("/apis/apps/v1/namespaces/a/daemonsets", "a", None, None)),
        ("PATCH /apis/a.io/v1/things/b/status", ("/apis/a.io/v1/things", None, "b", "status")),
    ],
)
def test_what_a_request_would_change(request_line, changed):
    assert gateway.target_of(*request_line.split()) == changed
