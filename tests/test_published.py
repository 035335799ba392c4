"""The files that are shipped for other tools to read, and the generated ones."""

import json
import re
import subprocess
import sys
from itertools import groupby

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from development import format_reference, generating, reference
from driverlab.providers.spec import EnvironmentSpec
from driverlab.runner.selection import shard
from driverlab.toolchain import conda
from driverlab.yamlfiles import read_model
from tests.conftest import ROOT


def test_generated_files_are_current():
    done = subprocess.run(
        [sys.executable, "-m", generating.__name__], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert done.stdout == "", "run ./inv generate"


def test_every_public_class_and_method_has_a_docstring():
    assert reference.undocumented() == []


def test_every_exported_name_is_in_the_reference():
    assert reference.ungrouped() == []


def test_every_key_of_a_component_has_a_description():
    assert format_reference.undescribed() == []


def test_every_link_in_the_docs_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page} links to {path}#{anchor}"


def test_init_writes_files_that_pass_and_overwrites_nothing(cli, tmp_path):
    cli("init")
    (tmp_path / "manifests").mkdir()
    assert "mine/survives-a-crash" in cli("scenarios", "--path=scenarios")
    assert "exists already" in cli("init", status=2)
    schema = json.loads((tmp_path / "component.schema.json").read_text())
    for path in ROOT.glob("deploy/*/component.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    jsonschema.validate(yaml.safe_load((tmp_path / "component.yaml").read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"format": 1, "name": "x", "install": [{"manifest": []}]}, schema)
    workflows = [tmp_path / ".github/workflows/driverlab.yaml", *ROOT.glob(".github/workflows/*")]
    subprocess.run([conda.bundle("actionlint") / "bin/actionlint", *workflows], check=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("fixtures/environments/*")), ids=lambda path: path.name)
def test_example_environments(path):
    assert read_model(path, EnvironmentSpec).components


@given(st.sets(st.text(max_size=3)), st.integers(1, 9))
def test_every_scenario_is_in_exactly_one_shard(identifiers, count):
    assert sorted(each for n in range(count) for each in shard(identifiers, n + 1, count)) == sorted(identifiers)


def test_scenarios_that_need_one_kind_of_environment_run_together():
    listing = [sys.executable, "-m", "pytest", "--collect-only", "-q", "--lab-only-scenarios", "scenarios"]
    lines = subprocess.check_output([*listing, "--lab-select=disk,glbc,share"], cwd=ROOT, text=True).splitlines()
    folders = [line.split("/")[1] for line in lines if "::" in line]
    assert [folder for folder, _ in groupby(folders)] == ["glbc", "disk", "share"]


def test_importing_driverlab_does_not_need_linux():
    subprocess.run([sys.executable, ROOT / "tests/samples/as_on_macos.py"], check=True)
