import json

import pytest
import yaml

from runtime.common.placement import HELD, LEAVING, STATUS
from runtime.dns_zone.__main__ import zone_file
from runtime.glbc import routing
from runtime.glbc.routing import DELETE_AT
from runtime.syncer.translation import Translator
from tests.conftest import ROOT


def ingress(*clusters, **marks):
    status = {STATUS + c: json.dumps({"loadBalancer": {"ingress": [{"ip": f"10.0.0.{ord(c)}"}]}}) for c in clusters}
    return {"metadata": {"name": "i", "annotations": {**status, **marks}}, "spec": {}}


@pytest.mark.parametrize(("clusters", "going_to", "announced"), [("a", "b", ["a"]), ("ab", "b", ["b"]), ("a", "", [])])
def test_a_cluster_leaves_dns_when_its_successor_serves(clusters, going_to, announced):
    assert list(routing.announced(ingress(*clusters, **{LEAVING + "a": going_to}))) == announced


def test_the_timer_starts_when_dns_has_been_seen_to_change():
    def marks(answered, now, **more):
        return routing.annotations_for(
            ingress("a", "b", **{LEAVING + "a": "b", HELD + "a": "x", **more}), "h", answered, now, 60
        )

    assert DELETE_AT + "a" not in {**marks(None, 0), **marks(["10.0.0.97"], 0)}
    timer = {DELETE_AT + "a": marks(["10.0.0.98"], 1000)[DELETE_AT + "a"]}
    assert HELD + "a" not in marks([], 1060, **timer)
    assert marks([], 1062, **timer)[HELD + "a"] is None


def test_namespaces_of_different_workspaces_never_collide():
    names = {
        Translator(workspace, "").namespace(name) for workspace, name in [("a", "b-c"), ("a-b", "c"), ("b", "b-c")]
    }
    assert len(names) == 3


def test_a_host_cannot_smuggle_a_record_into_the_zone():
    with pytest.raises(ValueError, match="not in the zone"):
        zone_file("example.com", {"a 1 IN A 1.1.1.1\nb.example.com": []}, 1, 1)


def test_the_crd_and_the_export_have_one_schema():
    crd, export = (
        next(yaml.safe_load_all((ROOT / "deploy/glbc" / name).read_text())) for name in ("crd.yaml", "export.yaml")
    )
    assert crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] == export["spec"]["versions"][0]["schema"]
