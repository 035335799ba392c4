"""stored/ holds a file of each format as bcdc301 wrote it, but for the paths of the machine that it ran on."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from driverlab.components.defects import Defect
from driverlab.components.installation import Installation
from driverlab.components.model import ComponentFile
from driverlab.providers.local.footprint import Footprint
from driverlab.providers.record import Record
from driverlab.providers.spec import EnvironmentSpec
from driverlab.reports import html
from driverlab.reports.results import Results
from driverlab.yamlfiles import read_model
from runtime.share_driver.ledger import Ledger
from runtime.vcd_simulator.cloud import Cloud

STORED = Path(__file__).with_name("stored")


def lost(stored, read, where=""):
    """The places at which what was read lacks or changes something that was stored."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [each for key, value in stored.items() for each in lost(value, read.get(key, ...), f"{where}.{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [each for n, pair in enumerate(zip(stored, read, strict=True)) for each in lost(*pair, f"{where}[{n}]")]
    return [] if stored == read else [where]


def dumped(model):
    return model.model_dump(mode="json", by_alias=True)


def test_the_comparison_itself():
    assert lost({"a": [1, {"b": None}], "c": 2}, {"a": [1, {}], "c": 3, "d": 4}) == [".a[1].b", ".c"]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("environment/environment.json", lambda path: Record.read(path.parent)),
        ("environment/local.json", lambda path: Footprint.load(path.parent)),
        ("environment/components/share-driver.json", lambda path: Installation.model_validate_json(path.read_bytes())),
        ("environment/components/disk-driver.json", lambda path: Installation.model_validate_json(path.read_bytes())),
        ("report/results.json", lambda path: Results.model_validate_json(path.read_bytes())),
        ("inputs/defect.yaml", lambda path: read_model(path, Defect)),
    ],
)
def test_it_opens_whole(name, read):
    assert lost(yaml.safe_load((STORED / name).read_bytes()), dumped(read(STORED / name))) == []


def test_a_component_file_opens_whole(tmp_path):
    folder = tmp_path / "deploy/disk-driver"
    paths = {name: folder / name for name in ("base/", "stock-sidecars/", "check-setup.yaml", "../../runtime")}
    text = (STORED / "inputs/component.yaml").read_text()
    for path in paths.values():
        path.mkdir(parents=True)
    (folder / "component.yaml").write_text(text)
    for name, path in paths.items():
        text = text.replace(name, str(path.resolve()))
    assert lost(yaml.safe_load(text), dumped(read_model(folder / "component.yaml", ComponentFile))) == []


def test_an_environment_file_opens_whole():
    stored = yaml.safe_load((STORED / "inputs/environment.yaml").read_bytes())
    spec = read_model(STORED / "inputs/environment.yaml", EnvironmentSpec)
    assert str(stored.pop("k8s")) == spec.k8s
    assert lost(stored, dumped(spec)) == []


def test_a_history_is_drawn():
    report = STORED / "report"
    page = html.render(Results.model_validate_json((report / "results.json").read_bytes()), report).decode()
    assert "ControllerPublishVolume" in page.partition('type="application/json"')[2]


def test_the_share_driver_takes_up_its_record(tmp_path):
    shutil.copy(STORED / "share-driver/record.json", tmp_path)
    (volume,) = Ledger(tmp_path).load()
    assert lost(json.loads((tmp_path / "record.json").read_bytes()), {"format": 1, **vars(volume)}) == []


def test_the_simulator_takes_up_its_state(tmp_path):
    state = Path(shutil.copy(STORED / "simulator/state.json", tmp_path))
    assert lost(json.loads(state.read_bytes()), Cloud(tmp_path).export()) == []
