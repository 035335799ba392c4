"""A short selection of `check`. `./inv test --full` runs all of it."""

from xml.etree import ElementTree

import pytest

from tests.conftest import ROOT, results_in

pytestmark = pytest.mark.cluster
SPECIMEN = ROOT / "fixtures/specimen"


@pytest.mark.headline
def test_a_sound_driver_passes(cli, tmp_path):
    names = ("mount", "repeated-calls", "failing-steps", "arguments", "snapshots")
    chosen = ",".join(f"contract/{name}:folder" for name in names)
    summary = cli("check", SPECIMEN, f"--select={chosen}", "--nodes=1", "--strict").partition("\n\n")[2]
    assert "csi.publish-mounts(" in summary
    assert cli("judge", "driverlab-report").endswith(summary)
    assert [(each["verdict"], each["warnings"]) for each in results_in(tmp_path).values()] == [("passed", [])] * 5


def test_a_planted_defect_is_named_by_its_cause_and_spoils_no_later_scenario(cli, tmp_path):
    flags = (f"--defect={SPECIMEN}/defects/remembers-in-memory.yaml", "--nodes=1", "--workers=1")
    chosen = "--select=contract/driver-restart:folder,contract/lost-replies:folder"
    output = cli("check", SPECIMEN, *flags, chosen, status=1)
    assert "the rest run in a new one. The component may not have recovered" in output
    assert results_in(tmp_path)["lost-replies:folder"]["verdict"] == "passed"
    (failure,) = results_in(tmp_path)["driver-restart:folder"]["failures"]
    assert failure["rule_id"] == "csi.unpublish-unmounts"
    assert failure["after"].startswith("the driver was killed")
    assert any("NodeUnpublishVolume on node-1: OK" in call for call in failure["calls"])
    assert "NodeUnpublishVolume answered OK, but its target is still mounted." in output
    assert (
        "csi.unpublish-unmounts" in ElementTree.parse(tmp_path / "driverlab-report/junit.xml").find(".//failure").text
    )
