import json

import pytest

from driverlab.components import images, preflight, rendering, swapping
from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from tests.components.conftest import config_map, write_chart


def pod(image="example.com/team/driver:1", **container):
    spec = {"containers": [{"name": "c", "image": image, **container}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "labels": {"app": "x"}}, "spec": spec}


@pytest.fixture
def install(tmp_path):
    def install(*objects):
        (tmp_path / "objects.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
        return [{"manifests": ["objects.yaml"]}]

    return install


def test_what_matches_nothing_is_named(component, install):
    found = component(
        Catalogue(renames={"nosuch": "other", "driver": "fine"}),
        install=install(pod()),
        images={"example.com/misspelt:1": {}},
        patches=[
            {"target": {"labelSelector": "app=x"}, "patch": [{"op": "add", "path": "/spec/hostPID", "value": True}]},
            {"patch": json.loads(config_map("misspelt"))},
        ],
    )
    findings = preflight.examine([found])
    (flag,), (patch, image) = findings.mistakes, findings.warnings
    assert flag.startswith("--image nosuch=other matches no image")
    assert "patches[1] (kind ConfigMap, name misspelt) matches no object" in patch
    assert "example.com/misspelt:1 is built, but" in image


def test_all_mistakes_are_told_at_once(component, install):
    plugin = {"namespace": "default", "selector": "app=x", "container": "nosuch"}
    found = component(
        install=install(pod(), {"apiVersion": "a.example/v1", "kind": "Thing", "metadata": {"name": "t"}}),
        images={"example.com/team/driver:1": {"binary": "unbuilt"}},
        csi={"driver": "x", "nodePlugin": plugin, "controller": {**plugin, "selector": "app=typo"}},
    )
    with pytest.raises(UsageError) as refusal:
        preflight.require_sound([found], fresh=True)
    for words in ("unbuilt, which does not", "csi.controller: no workload", "no container nosuch", "a.example/v1"):
        assert words in str(refusal.value)


def test_the_setup_files_are_examined_too(component, install, tmp_path):
    (tmp_path / "setup.yaml").write_text(
        "{apiVersion: $VERSION, kind: Thing, metadata: {name: t}}\n---\n"
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '${NOT_SET_ANYWHERE}'}}"
    )
    plugin = {"namespace": "default", "selector": "app=x", "container": "c"}
    found = component(install=install(pod()), csi={"driver": "x", "nodePlugin": plugin, "setup": ["setup.yaml"]})
    mistakes = " ".join(preflight.examine([found]).mistakes)
    assert "$VERSION is not an API version" in mistakes
    assert "${NOT_SET_ANYWHERE}, which is not set" in mistakes


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        ({**pod(), "metadata": {"name": 123}}, "f:1: Pod 123: metadata.name must be text"),
        ({**pod(), "spec": {"containers": {"name": "c"}}}, "spec.containers must be a list"),
        ({**pod(), "spec": {"containers": [None]}}, r"spec.containers\[0\] must be a mapping"),
    ],
)
def test_a_misshapen_object_gets_a_plain_message(obj, message):
    with pytest.raises(UsageError, match=message):
        rendering.parse(json.dumps(obj), "f")


def test_a_chart_may_ask_for_kinds_and_generate_names(component, tmp_path):
    hook = json.dumps({**pod(), "metadata": {"generateName": "h-", "annotations": {"helm.sh/hook": "pre-install"}}})
    write_chart(
        tmp_path / "chart", f'{{{{ if .Capabilities.APIVersions.Has "apps/v1/DaemonSet" }}}}{hook}{{{{ end }}}}'
    )
    found = component(Catalogue(renames={"driver": "x"}), install=[{"helm": {"chart": "chart", "release": "r"}}])
    assert preflight.examine([found]) == preflight.Findings()


def test_secrets_are_known_and_stay_out_of_a_mistake(component, tmp_path, monkeypatch):
    write_chart(tmp_path / "chart", "{{ fail .Values.password }}")
    (tmp_path / "setup.yaml").write_text('{kind: Secret, stringData: {a: "${PLAIN_NAME}"}}')
    monkeypatch.setenv("PLAIN_NAME", "from-environment")
    found = component(
        Catalogue(settings={"password": "from-the-flag", "replicas": "1234"}),
        settings={"apiKey": "from-a-setting"},
        install=[{"helm": {"chart": "chart", "release": "r", "values": {"db": {"token": "from-values"}}}}],
        csi={
            "driver": "x",
            "nodePlugin": {"namespace": "n", "selector": "a", "container": "c"},
            "setup": ["setup.yaml"],
        },
    )
    assert set(found.secret_values()) == {b"from-environment", b"from-the-flag", b"from-a-setting", b"from-values"}
    mistake = preflight.examine([found]).mistakes[0]
    assert ("<secret" in mistake, "from-the-flag" in mistake) == (True, False)


@pytest.mark.parametrize(
    ("old", "matches"),
    [
        *[(old, True) for old in ("example.com/team/driver:1", "example.com/team/driver", "driver", "example.com/*")],
        *[(old, False) for old in ("example.com/team/driver:2", "driver:2", "team", "other.com/team/driver")],
    ],
)
def test_which_images_a_flag_names(old, matches):
    assert swapping.names(old, "example.com/team/driver:1") == matches


def test_a_folder_of_programs_stands_in_for_the_images_that_they_are_named_for(tmp_path):
    for name in ("driver", "tool"):
        (tmp_path / name).touch(0o755)
    objects = [pod(), pod("b", command=["/tool"], securityContext={"runAsNonRoot": True}), pod("c")]
    found = {image: swap.new for image, swap in swapping.swaps({"*": str(tmp_path)}, objects).items()}
    assert {image: source.binary.name for image, source in found.items()} == {
        "example.com/team/driver:1": "driver",
        "b": "tool",
    }
    assert (found["b"].files, found["b"].user) == ({"/tool": tmp_path / "tool"}, "65534")


def test_a_build_command_runs_when_its_result_is_missing_or_when_asked(component, install, cli, tmp_path):
    source = {"binary": "out", "build": ["sh", "-c", "echo built >> out; chmod +x out"]}
    found = component(install=install(pod()), images={"example.com/team/driver:1": source})
    assert preflight.examine([found]) == preflight.Findings()
    assert [images.compile_inputs(found.file.images, found.folder) for _ in range(2)] == [1, 0]
    cli("build", ".")
    assert (tmp_path / "out").read_text() == "built\nbuilt\n"
