import json

import pytest

from development.mutants import complaints, is_generic
from driverlab.components import defects
from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from driverlab.scenario.declaration import Declaration
from tests.conftest import ROOT


@pytest.mark.parametrize("name", defects.names())
def test_each_defect_still_fits_and_compiles(name, empty_cache):
    copy = defects.planted(name)
    files = [path.relative_to(copy) for part in defects.COPIED for path in (copy / part).rglob("*") if path.is_file()]
    changed = {str(file) for file in files if (copy / file).read_bytes() != (ROOT / file).read_bytes()}
    assert changed == {edit.file for edit in defects.load(name).edits}
    for file in changed:
        if file.endswith(".py"):
            compile((copy / file).read_text(), file, "exec")


@pytest.fixture
def own(tmp_path, empty_cache):
    """Gives a catalogue with a user's defect, for their component in mine/."""
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/own.yaml").write_text("sound")
    (tmp_path / "shared.yaml").touch()
    (tmp_path / "mine/component.yaml").write_text(
        "{format: 1, name: mine, install: [{manifests: [own.yaml, ../shared.yaml]}]}"
    )

    def own(component="mine", file="own.yaml"):
        edits = [{"file": file, "find": "sound", "replace": "broken"}]
        defect = {"format": 1, "description": "d", "component": component, "edits": edits}
        (tmp_path / "defect.yaml").write_text(json.dumps(defect))
        return Catalogue(str(tmp_path / "defect.yaml"))

    return own


def test_a_users_defect_edits_a_copy_of_their_component(own, tmp_path):
    found = own().find(tmp_path / "mine")
    own().require_used([found])
    inside, outside = (manifest.path for manifest in found.file.install[0].manifests)
    assert (inside.read_text(), (tmp_path / "mine/own.yaml").read_text()) == ("broken", "sound")
    assert outside == tmp_path / "shared.yaml"


def test_a_users_defect_must_fit_and_be_used(own, tmp_path):
    with pytest.raises(UsageError, match="is not a file in"):
        own(file="../shared.yaml").find(tmp_path / "mine")
    with pytest.raises(UsageError, match="is in other, which is not used here"):
        own("other").require_used([own("other").find(tmp_path / "mine")])


def test_each_scenario_but_the_controls_has_a_defect_aimed_at_it(cli):
    listed = json.loads(cli("scenarios", "--json"))
    aimed = {identifier for name in defects.names() for identifier in defects.load(name).caught_by}
    assert {each for each in aimed if not is_generic(each)} == {row["id"] for row in listed if not row["control"]}


def test_mutants_complains_of_survivors_and_idle_scenarios():
    declared = {i: Declaration(i, "", control=i == "x/control") for i in ("x/a", "x/b", "x/skips", "x/control")}
    verdicts = {"caught": {"x/a": "failed"}, "sly": {"x/b": "error"}, "untried": {"x/skips": "skipped"}}
    assert complaints(verdicts, {name: list(tried) for name, tried in verdicts.items()}, declared) == [
        "sly survived",
        "x/b should catch sly, but its verdict was error",
        "x/b catches no defect",
    ]
