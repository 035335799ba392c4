"""A short selection of the admission contract. `./inv test --full` runs all of it."""

import pytest
import yaml

from driverlab.components import defects
from tests.conftest import results_in

pytestmark = pytest.mark.cluster
REGISTRATION = "deploy/ready-webhook/base/registration.yaml"
SERVER, REVIEWS = "deploy/ready-webhook/base/server.yaml", "runtime/ready_webhook/reviews.py"
RESPONSE = '    response = {"uid": asked["uid"], "allowed": True}\n'
PATIENT = (REGISTRATION, "timeoutSeconds: 2", "timeoutSeconds: 30")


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


def check_variant(cli, tmp_path, scenario, *edits, status=0):
    changes = [{"file": file, "find": find, "replace": replace} for file, find, replace in (PATIENT, *edits)]
    variant = {"format": 1, "description": "A variant.", "component": "ready-webhook", "edits": changes}
    (tmp_path / "variant.yaml").write_text(yaml.safe_dump(variant))
    flags = ("--defect=variant.yaml", f"--select=admission/{scenario}", "--nodes=1")
    return cli("check", "ready-webhook", *flags, status=status)


def test_a_freeze_does_not_trip_a_liveness_probe(cli, tmp_path):
    check = "httpGet: {path: /healthz, port: 9443, scheme: HTTPS}"
    probe = f"livenessProbe: {{{check}, initialDelaySeconds: 5, periodSeconds: 1, failureThreshold: 2}}"
    output = check_variant(
        cli, tmp_path, "watch-gap", (SERVER, "readinessProbe:", f"{probe}\n          readinessProbe:")
    )
    assert "Not checked" not in output


def test_a_time_stamp_in_a_job_is_no_second_mutation(cli, tmp_path):
    stamp = """\
    __import__("time").sleep(0.4)
    stamped = {**asked["object"]["metadata"].get("annotations", {}), "at": __import__("time").ctime()}
    stamp = [{"op": "add", "path": "/metadata/annotations", "value": stamped}]
"""
    output = check_variant(
        cli,
        tmp_path,
        "mutation",
        (
            REGISTRATION,
            '[""], apiVersions: [v1], resources: [pods]',
            '["", batch], apiVersions: [v1], resources: [pods, jobs]',
        ),
        (REVIEWS, RESPONSE, RESPONSE + stamp),
        (REVIEWS, 'asked["namespace"]):', 'asked["namespace"]) or stamp * (asked["kind"]["kind"] == "Job"):'),
    )
    assert "admission.idempotent(3)" in output


def test_a_denial_of_what_each_namespace_needs_is_named(cli, tmp_path):
    denial = '    response |= {"allowed": False, "status": {"message": "nil pointer"}}\n'
    edits = (REGISTRATION, "[pods]", "[configmaps]"), (REVIEWS, RESPONSE, RESPONSE + denial)
    output = check_variant(cli, tmp_path, "mutation", *edits, status=1)
    assert "kube-root-ca.crt" in output
    assert "denied the request: nil pointer" in output


def test_a_webhook_that_trips_over_its_own_dry_run_breaks_that_rule_and_no_other(cli, tmp_path):
    write = """\
    made = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "made", "namespace": asked["namespace"]}}
    try:
        policy.claims._api.create(made)
    except Exception as error:
        response |= {"allowed": False, "status": {"message": str(error)}}
"""
    right = "rules:\n  - {apiGroups: [''], resources: [configmaps], verbs: [create]}\n"
    edits = ("deploy/ready-webhook/base/rights.yaml", "rules:\n", right), (REVIEWS, RESPONSE, RESPONSE + write)
    check_variant(cli, tmp_path, "mutation,admission/dry-run,admission/api-outage", *edits, status=1)
    broken = {each["rule_id"] for result in results_in(tmp_path).values() for each in result["failures"]}
    assert broken == {"admission.dry-run"}
