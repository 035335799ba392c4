"""A user's own operations and rules."""

import re

import pytest

from driverlab.components.catalogue import Catalogue
from driverlab.contracts import loading
from driverlab.errors import UsageError
from tests.conftest import ROOT, results_in
from tests.test_tutorial import BLOCK

BLOCKS = dict(BLOCK.findall((ROOT / "docs/how-to/contracts.md").read_text()))


@pytest.mark.cluster
def test_the_how_to_holds_on_the_specimen_and_its_rule_can_fail(cli, tmp_path):
    assert len(BLOCKS["python"].splitlines()) < 40
    cli("specimen", "driver")
    with open(tmp_path / "driver/component.yaml", "a") as file:
        file.write(BLOCKS["yaml"])
    (tmp_path / "driver/contract.py").write_text(BLOCKS["python"])
    command = ["driver" if word == "." else word for word in BLOCKS["sh"].split()[1:]]
    assert re.search(r"(?s)held .*mine\.one-directory\(\d+\)", cli(*command))

    (tmp_path / "driver/contract.py").write_text(
        BLOCKS["python"].replace(" == len(", " == 1 + len(").replace("=10", "=0")
    )
    assert "mine.one-directory   The volumes and" in cli("judge", "driverlab-report", status=1)
    cli(*command, status=1)
    (failure,) = results_in(tmp_path)["own-operations:folder"]["failures"]
    assert "mine.one-directory   The volumes and" in cli(
        "replay", f"driverlab-report/{failure['plan']}", "--nodes=1", status=1
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("class Mine(CsiContract)", "class Mine"), "no subclass of Contract"),
        (('on="directories"', 'on="directory"'), "which nothing observes"),
        (("def flush_disks", "def start"), "the name start is taken"),
        (("STORE =", "STORE"), "SyntaxError"),
    ],
)
def test_a_wrong_module_is_refused(tmp_path, change, message):
    (tmp_path / "contract.py").write_text(BLOCKS["python"].replace(*change))
    (tmp_path / "component.yaml").write_text(f"format: 1\nname: a\ninstall: [{{run: [a]}}]\n{BLOCKS['yaml']}")
    with pytest.raises(UsageError, match=message):
        loading.contract_of("csi", Catalogue().find(tmp_path))
