from unittest.mock import MagicMock

import pytest

from runtime.sidecars import credentials, options, topology
from runtime.sidecars.provisioner import Provisioner

CLAIM = {"metadata": {"name": "data", "namespace": "team", "annotations": {"example.com/key": "blue"}}}
NODES = {"a": {"zone": "1"}, "b": {"zone": "2"}, "c": {"zone": "2"}}
ONLY_TWO = {"allowedTopologies": [{"matchLabelExpressions": [{"key": "zone", "values": ["2", "3"]}]}]}


def test_the_stock_flags_are_read_as_go_reads_them():
    given = ["provisioner", "-csi-address", "unix:///csi/a.sock", "--v", "5", "--timeout=2m30s", "--leader-election"]
    flags = options.parse([*given, "--immediate-topology=false", "--http-endpoint=localhost:8080", "--unknown"])
    assert (flags.roles, str(flags.csi_address), flags.timeout, flags.port) == (
        ["provisioner"],
        "/csi/a.sock",
        150,
        8080,
    )
    assert (flags.leader_election, flags.immediate_topology) == (True, False)


@pytest.mark.parametrize(
    ("prefix", "name", "expected"),
    [
        ("node-stage-", "${pvc.name}-${pv.name}", "data-pvc-1"),
        ("node-stage-", "${pvc.annotations['example.com/key']}", "blue"),
        ("", "for-all", "for-all"),
        ("provisioner-", "another", None),
    ],
)
def test_a_class_names_a_secret_by_a_template(prefix, name, expected):
    key = f"csi.storage.k8s.io/{prefix}secret-"
    found = credentials.reference(
        {f"{key}name": name, f"{key}namespace": "${pvc.namespace}"}, "node-stage", "pvc-1", CLAIM
    )
    assert found == (expected and {"name": expected, "namespace": "team"})


def test_a_missing_secret_is_no_empty_one():
    with pytest.raises(LookupError, match="secret keys"):
        credentials.read(MagicMock(**{"get.return_value": None}), {"name": "keys", "namespace": "team"})


@pytest.mark.parametrize(
    ("selected", "storage_class", "flags", "requisite", "preferred"),
    [
        (None, {}, [], "12", "12"),
        ("b", {}, [], "12", "21"),
        ("b", {}, ["--strict-topology"], "2", "2"),
        (None, ONLY_TWO, ["--immediate-topology=false"], "23", "23"),
        (None, {}, ["--immediate-topology=false"], "", ""),
    ],
)
def test_where_a_volume_is_asked_for(selected, storage_class, flags, requisite, preferred):
    found = topology.requirement(NODES, selected, storage_class, options.parse(["provisioner", *flags])) or {}
    zones = ["".join(each["segments"]["zone"] for each in found.get(key, [])) for key in ("requisite", "preferred")]
    assert zones == [requisite, preferred]


def test_a_claim_is_restored_from_its_snapshots_content_once_that_is_ready():
    status = {"readyToUse": False, "boundVolumeSnapshotContentName": "content"}
    objects = {"nightly": {"status": status}, "content": {"status": {"snapshotHandle": "snap-1"}}}
    provisioner = Provisioner.__new__(Provisioner)
    provisioner.api = MagicMock(get=lambda kind, name, namespace=None: objects[name])
    claim = {**CLAIM, "spec": {"dataSource": {"kind": "VolumeSnapshot", "name": "nightly"}}}
    with pytest.raises(LookupError, match="nightly is not ready"):
        provisioner.content_source(claim)
    status["readyToUse"] = True
    assert provisioner.content_source(claim) == {"snapshot": {"snapshot_id": "snap-1"}}
