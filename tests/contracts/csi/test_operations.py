from fnmatch import fnmatchcase
from unittest.mock import MagicMock

import pytest

from development.mutants import SPECIMEN
from driverlab.components import defects
from driverlab.contracts.csi import arguments, lifecycles
from driverlab.contracts.csi.capabilities import Capabilities
from driverlab.errors import EnvironmentFailure
from driverlab.plans.syscalls import changes_between, steps_of
from driverlab.plans.target import Checked
from driverlab.redaction import Redactor


@pytest.mark.parametrize("path", sorted(SPECIMEN.glob("defects/*.yaml")), ids=lambda path: path.stem)
def test_each_defect_of_the_specimen_fits_and_compiles(path, empty_cache):
    copy = defects.planted_in(str(path), SPECIMEN, ())
    for file in {edit.file for edit in defects.load(str(path)).edits}:
        assert (copy / file).read_text() != (SPECIMEN / file).read_text()
        if file.endswith(".py"):
            compile((copy / file).read_text(), file, "exec")


def test_a_step_has_the_same_name_for_any_volume():
    def named(uid, process):
        subjects = [f"/pods/{uid}/mount", f"/lab-x/state.{process}.json", f"/lab-x/state.{process}.json", "/late"]
        changes = [{"time": time, "verb": "rename", "subject": each} for time, each in enumerate(subjects)]
        return [str(step) for step in steps_of(changes_between(changes, 0, 2), lambda path: path.replace("lab-x", "*"))]

    expected = ["the rename of */mount", "the rename of */state.*.json", "the rename of */state.*.json (number 2)"]
    assert named("0a1b2c3d-1111-2222-3333-444455556666", 17) == expected
    assert named("ffffffff-aaaa-bbbb-cccc-ddddeeeeffff", 4711) == expected


def test_a_lifecycle_whose_calls_never_met_the_proxy_is_an_error(monkeypatch):
    monkeypatch.setattr(lifecycles, "Trace", MagicMock())
    volumes = MagicMock(**{"target.sample.persistent_volume": None})
    volumes.running().calls.return_value = [
        {"method": "NodePublishVolume", "code": "OK", "role": "", "node": "", "answers": [{}]}
    ]
    with pytest.raises(EnvironmentFailure, match="no CreateVolume went through"):
        lifecycles.trace(volumes)


def test_a_step_holds_no_secret_and_still_fits_its_path():
    redactor, path = Redactor(), "/var/lib/v/\x1b[31mhorse/battery-staple"
    redactor.learn("horse/battery-staple")
    (step,) = steps_of([{"verb": "mkdir", "subject": path}], redactor.text)
    assert step.of == "v/*m*"
    assert fnmatchcase(path, f"*/{step.of}")


def test_an_unknown_id_is_only_ever_that_of_a_deleted_volume():
    def call(**request):
        return {"request": request, "answers": [{"reply": {"volume": {}}}]}

    bases = {arguments.PUBLISH: call(volumeId="live", targetPath="/t"), arguments.CREATE: call(name="pvc-live")}
    offers = Capabilities(frozenset(), frozenset(), frozenset({"GET_VOLUME_STATS"}), {})

    def deletions(deleted):
        asked = arguments.questions(
            bases | ({arguments.GONE: deleted.creation} if deleted.creation else {}), offers, deleted
        )
        return [each.changes["volumeId"] for each in asked if each.method == "DeleteVolume"]

    assert deletions(arguments.Deleted("gone", None, call(name="pvc-gone"))) == [None, "gone"]
    assert deletions(arguments.Deleted()) == deletions(arguments.Deleted("live", None, call(name="pvc-gone"))) == [None]


@pytest.mark.parametrize(
    ("standing", "closed", "asked", "safe"),
    [(False, True, False, True), (True, True, False, False), (False, False, False, False), (True, False, True, True)],
)
def test_malformed_requests_go_only_to_storage_that_is_thrown_away(standing, closed, asked, safe):
    subject = MagicMock(asked=Checked(None, None, standing, asked))
    subject.lab.cluster.lack.return_value = "no way out" if closed else None
    assert (arguments.why_unsafe(subject) is None) == safe


def test_a_step_counts_every_earlier_change_that_its_glob_fits():
    paths = ["/var/lib/kubelet/pods/a/volumes/kubernetes.io~csi/mount", "/store/volumes/0123456789"]
    step = steps_of([{"verb": "mkdir", "subject": path} for path in paths])[1]
    assert (step.of, step.nth) == ("volumes/*", 2)
