import hashlib

import pytest

from driverlab.contracts.csi.calls import STARTING, naming_text
from driverlab.contracts.csi.screening.requests import BASED_ON, Requests
from driverlab.contracts.csi.screening.saved_state import SavedState
from driverlab.plans.syscalls import steps_of, without_scratch_files
from runtime.agents.csi_proxy import decoding

NAME = "pvc-0cf2395f-2048-4a8a-90c2-0c1af6d3f2b8"
POD = "/var/lib/kubelet/pods/99e3296a-a834-47ed-96a4-10403d456b8b/volumes/kubernetes.io~csi"


def staging(identifier):
    return f"/var/lib/kubelet/plugins/kubernetes.io/csi/d/{hashlib.sha256(identifier.encode()).hexdigest()}/globalmount"


def real(**requests):
    return {method: {"method": method, "request": request} for method, request in requests.items()}


PROVISIONED = real(
    CreateVolume={"name": NAME, "parameters": {"pv/name": NAME, "pool": "a"}, "secrets": {"key": "<secret>"}},
    NodePublishVolume={"volumeId": "7", "targetPath": f"{POD}/{NAME}/mount", "stagingTargetPath": staging("7")},
)


def test_a_made_up_volume_shares_no_name_or_path_with_the_real_one():
    volume = Requests(PROVISIONED)
    assert volume.changes("CreateVolume")["parameters"] == {"pv/name": volume.name}
    volume.learn("CreateVolume", {"volume": {"volumeId": "8", "volumeContext": {"lun": "2"}}})
    assert volume.changes("NodePublishVolume") == {
        "volumeId": "8",
        "volumeContext": {"lun": "2"},
        "publishContext": {},
        "stagingTargetPath": staging("8"),
        "targetPath": f"{POD}/{volume.name}/mount",
    }
    assert volume.name != NAME
    assert (volume.basis("DeleteVolume")["method"], volume.changes("DeleteVolume")) == (
        "CreateVolume",
        {"volumeId": "8"},
    )


@pytest.mark.parametrize("method", [*STARTING, *BASED_ON])
def test_each_request_fits_the_protocol_after_every_answer_has_been_learnt(method):
    volume = Requests(PROVISIONED | real(ControllerPublishVolume={"nodeId": "n"}, NodeStageVolume={"volumeId": "7"}))
    volume.learn("CreateVolume", {"volume": {"volumeId": "8", "volumeContext": {"lun": "2"}}})
    volume.learn("ControllerPublishVolume", {"publishContext": {"device": "/dev/sdb"}})
    volume.learn("CreateSnapshot", {"snapshot": {"snapshotId": "9"}})
    request = decoding.changed(method, volume.basis(method)["request"], volume.changes(method))
    sent = decoding.decode(method, decoding.encode(method, request))
    assert ("publishContext" in sent) == (method in ("NodeStageVolume", "NodePublishVolume"))


def test_a_step_of_a_made_up_volume_has_the_name_that_it_has_for_a_real_one():
    inline = real(NodePublishVolume={"volumeId": "csi-" + "a1" * 32, "targetPath": f"{POD}/volume-0/mount"})
    for calls in (PROVISIONED, inline):
        paths = (calls["NodePublishVolume"]["request"]["targetPath"], Requests(calls).target)
        first, second = (steps_of([{"verb": "mount", "subject": path}]) for path in paths)
        assert first == second and len(set(paths)) == 2


def test_a_probe_in_tmp_is_no_step_but_a_lock_file_is():
    changes = [{"verb": verb, "subject": path} for path in ("/tmp/probe", "/data/lock") for verb in ("mkdir", "remove")]
    assert without_scratch_files(changes) == changes[2:]


def test_a_clones_calls_are_not_its_sources():
    source = {"volume": {"volumeId": "source"}}
    reply = {"volume": {"volumeId": "clone", "contentSource": source}}
    text = naming_text({"request": {"name": "n", "volumeContentSource": source}, "answers": [{"reply": reply}]})
    assert '"clone"' in text and '"source"' not in text


def test_a_drivers_records_are_put_back_and_a_made_up_volumes_are_deleted(machine, tmp_path):
    root = tmp_path / "the driver's"
    (root / "real").mkdir(parents=True)
    for name, text in {"state.json": "{}", "real/record": "kept", "real/disk.img": "0" * 300_000}.items():
        (root / name).write_text(text)
    saved = SavedState(machine, [str(root)], str(tmp_path / "copy"))
    (root / "real/record").unlink()
    (root / NAME).mkdir()
    for name, text in {"state.json": "", "real/disk.img": "newer", f"{NAME}/record": "", f"{NAME}.lock": ""}.items():
        (root / name).write_text(text)
    saved.restore([NAME])
    found = {str(path.relative_to(root)): path.is_file() and path.read_text() for path in root.rglob("*")}
    assert found == {"state.json": "{}", "real": False, "real/record": "kept", "real/disk.img": "newer"}
