import importlib
import json
from pathlib import Path

import pytest

from . import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def accepts(now, then):
    """Every call that fitted the released parameters fits these."""
    positional = [each.rstrip("=") for each in then if not each.startswith(("*", "."))]
    kept = all(each in now or f"{each}=" in now or each.lstrip("*") in now for each in then)
    added = [each for each in now if each.rstrip("=") not in [old.rstrip("=") for old in then]]
    in_order = [each.rstrip("=") for each in now[: len(positional)]] == positional
    return kept and in_order and all(each.endswith("=") or each.startswith(("**", "...")) for each in added)


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (["a", "b=", "*c="], True),
        (["a=", "b="], True),
        (["b=", "a"], False),
        (["a", "b"], False),
        (["a", "b=", "c"], False),
    ],
)
def test_the_comparison_itself(now, fits):
    assert accepts(now, ["a", "b="]) == fits


def test_exported_names_keep_their_methods_and_arguments():
    now = surface.exported()
    assert sorted(RELEASED["exported"].keys() - now.keys()) == []
    assert {
        name: now[name] for name, then in RELEASED["exported"].items() if then and not accepts(now[name], then)
    } == {}


def test_each_released_module_still_gives_its_functions_and_classes():
    modules = {name: importlib.import_module(name) for name in RELEASED["modules"]}
    assert [
        f"{m}.{name}" for m, names in RELEASED["modules"].items() for name in names if not hasattr(modules[m], name)
    ] == []


def test_tasks_keep_their_flags():
    now = surface.tasks()
    assert {name: lost for name, flags in RELEASED["tasks"].items() if (lost := set(flags) - set(now[name]))} == {}
