from unittest.mock import MagicMock

import pytest

from development.mutants import SPECIMEN, defect_sources
from driverlab.components import defects
from driverlab.contracts import all_rules
from driverlab.contracts.csi import arguments, growth, trials
from driverlab.contracts.csi.strikes import steps_of
from driverlab.errors import EnvironmentFailure


def test_every_rule_has_a_defect_that_breaks_it():
    broken = {defects.load(source).breaks for source in defect_sources().values()} - {None}
    assert broken == {rule.id for rule in all_rules()}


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
        return list(map(str, steps_of(changes, {"answers": [{"began": 0, "ended": 2}]}, ["lab-x"])))

    expected = ["the rename of */mount", "the rename of */state.*.json", "the rename of */state.*.json (number 2)"]
    assert named("0a1b2c3d-1111-2222-3333-444455556666", 17) == expected
    assert named("ffffffff-aaaa-bbbb-cccc-ddddeeeeffff", 4711) == expected


def test_a_life_whose_calls_never_met_the_proxy_is_an_error():
    lives = MagicMock()
    lives.subject.volume.persistent_volume = None
    lives.running().calls.return_value = [{"method": "NodePublishVolume", "code": "OK"}]
    with pytest.raises(EnvironmentFailure, match="no CreateVolume went through"):
        trials.record_clean_life(lives, traced=False)


@pytest.mark.parametrize(
    ("identifier", "unknown"),
    [("vol-0a9f", "vol-1b0a"), ("projects/p/disks/pvc-1234", "projects/p/disks/pvc-2345"), ("x", "x-absent")],
)
def test_an_unknown_id_has_the_form_of_a_real_one(identifier, unknown):
    assert arguments.unknown_like(identifier) == unknown


@pytest.mark.parametrize(("processes", "rules"), [([4, 7, 10], ["csi.growth"]), ([1, 9, 9], []), ([1, 2, 3], [])])
def test_only_what_grows_with_every_volume_piles_up(processes, rules):
    series = [growth.Usage(count, 10, 1000) for count in processes]
    assert [breach.rule.id for breach in growth.piling_up(series, volumes=3)] == rules
