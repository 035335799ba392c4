"""A short selection of the admission contract. `./inv test --full` runs all of it."""

import pytest
import yaml

from driverlab.components import defects
from tests.conftest import results_in

pytestmark = pytest.mark.cluster
REGISTRATION = "deploy/ready-webhook/base/registration.yaml"


def test_a_webhook_that_mutates_updates_breaks_that_rule_and_no_other(cli, tmp_path):
    defect = yaml.safe_load(defects.path_of("admission-mutates-updates").read_text())
    # A busy machine can use up the webhook's own two seconds.
    defect["edits"].append({"file": REGISTRATION, "find": "timeoutSeconds: 2", "replace": "timeoutSeconds: 30"})
    (tmp_path / "defect.yaml").write_text(yaml.safe_dump(defect))
    flags = ("--defect=defect.yaml", "--select=admission/mutation,admission/updates", "--nodes=1")
    output = cli("check", "ready-webhook", *flags, status=1)
    results = results_in(tmp_path)
    assert results["mutation"]["verdict"] == "passed"
    assert results["mutation"]["measurements"]
    assert {each["rule_id"] for each in results["updates"]["failures"]} == {"admission.allows-updates"}
    assert "changes immutable fields in an UPDATE of a Pod that was made before the webhook" in output
