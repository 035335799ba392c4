import json

import pytest

from driverlab.components.catalogue import Catalogue
from driverlab.contracts import choosing, differences
from driverlab.reports.results import Result

PLAIN = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}


@pytest.fixture
def component(tmp_path):
    def component(obj=PLAIN, **keys):
        (tmp_path / "all.yaml").write_text(json.dumps(obj))
        file = {"format": 1, "name": "mine", "install": [{"manifests": ["all.yaml"]}], **keys}
        (tmp_path / "component.yaml").write_text(json.dumps(file))
        return tmp_path

    return component


@pytest.mark.parametrize(
    ("name", "contracts"),
    [("share-driver", ["contract"]), ("ready-webhook", ["admission"]), ("plugin-installer", ["chart"])],
)
def test_each_bundled_component_gets_its_contract(name, contracts):
    assert choosing.contracts_for(Catalogue().find(name)) == contracts


def test_manifests_that_write_on_their_nodes_get_the_chart_contract(component):
    spec = {
        "containers": [{"name": "a", "image": "a", "volumeMounts": [{"name": "host", "mountPath": "/host"}]}],
        "volumes": [{"name": "host", "hostPath": {"path": "/opt/bin"}}],
    }
    installer = {**PLAIN, "apiVersion": "apps/v1", "kind": "DaemonSet", "spec": {"template": {"spec": spec}}}
    assert choosing.contracts_for(Catalogue().find(component(installer, webhook={}))) == ["admission", "chart"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "nothing to check"),
        ({"webhook": {"samples": [{"name": "a"}]}}, "exactly one of object, path"),
        ({"webhook": {"samples": [{"name": "a", "object": {"kind": "Pod"}}]}}, "needs apiVersion and kind"),
        ({"webhook": {"samples": [{"name": "a", "object": {**PLAIN, "data": {"a": "${TYPO}"}}}]}}, "TYPO"),
        ({"installer": {"paths": ["etc"]}}, "paths"),
        ({"installer": {}, "knownFailures": {"chart.host-klean": "why"}}, "chart.host-clean"),
    ],
)
def test_bad_input_is_refused_before_a_cluster_is_made(cli, component, keys, said):
    assert said in cli("check", component(**keys), status=2)


def test_a_driver_whose_plugin_is_not_found_is_no_plain_component(cli, component):
    driver = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "x.example.com"}, "spec": {}}
    assert "x.example.com, but its node plugin was not found" in cli("check", component(driver), status=2)


def test_a_driver_without_a_sample_volume_cannot_be_checked(component):
    csi = {"driver": "x", "nodePlugin": {"namespace": "a", "selector": "a=b", "container": "c"}}
    (missing,) = choosing.uncheckable(Catalogue().find(component(csi=csi, installer={})))
    assert "no sample under csi.volumes" in missing


@pytest.mark.parametrize(
    ("skipped", "passed", "missing"),
    [
        (["admission/down", "admission/updates"], ["chart/values"], ["the admission contract: why."]),
        (["admission/mutation"], ["admission/uninstall"], ["the admission contract: why."]),
        (["admission/renewal", "contract/mount:block"], ["admission/mutation", "contract/mount:folder"], []),
    ],
)
def test_a_contract_that_could_not_run_is_missing(skipped, passed, missing):
    results = [Result(id=each, verdict="skipped", reason="why") for each in skipped]
    assert choosing.unchecked([*results, *(Result(id=each, verdict="passed") for each in passed)]) == missing


def test_explore_says_first_that_no_contract_applies(cli, component):
    assert "there is nothing to explore" in cli("explore", str(component()), status=2)


def test_differences_are_found_by_path():
    old, new = {"a": [{"b": 1}], "time": 1}, {"a": [{"b": 2}, 3], "time": 2}
    assert differences.between(old, new, ["time"]) == {"a[0].b": (1, 2), "a[1]": (differences.ABSENT, 3)}
    assert differences.holds(new, {"a": [3, {}]})
    assert not differences.holds(new, {"a": [{"b": 1}]})
