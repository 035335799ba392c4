import json

import pytest

from development.mutants import complaints
from driverlab.components import defects
from driverlab.scenario.declaration import Declaration


@pytest.mark.parametrize("name", defects.names())
def test_each_defect_still_fits_and_compiles(name, empty_cache):
    copy = defects.planted(name)
    for edit in defects.load(name).edits:
        text = (copy / edit.file).read_text()
        assert edit.replace in text
        if edit.file.endswith(".py"):
            compile(text, edit.file, "exec")


def test_each_scenario_but_the_controls_has_a_defect_aimed_at_it(cli):
    listed = json.loads(cli("scenarios", "--json"))
    aimed = {identifier for name in defects.names() for identifier in defects.load(name).caught_by}
    assert {each for each in aimed if not each.startswith("contract/")} == {
        row["id"] for row in listed if not row["control"]
    }


def test_mutants_complains_of_survivors_and_idle_scenarios():
    declared = {i: Declaration(i, "", control=i == "x/control") for i in ("x/a", "x/b", "x/skips", "x/control")}
    verdicts = {"caught": {"x/a": "failed"}, "sly": {"x/b": "error"}, "untried": {"x/skips": "skipped"}}
    assert complaints(verdicts, {name: list(tried) for name, tried in verdicts.items()}, declared) == [
        "sly survived",
        "x/b should catch sly, but its verdict was error",
        "x/b catches no defect",
    ]
