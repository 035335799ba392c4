import base64
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.reports import folder, junit
from driverlab.reports.redaction import Redactor
from driverlab.reports.results import Result, Results, flaky


def results(*verdicts):
    return Results(scenarios=[Result(id="a/b", verdict=verdict, reason="<why>\x1b") for verdict in verdicts])


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (["passed", "skipped"], 0),
        (["skipped"], 1),
        (["passed", "inconclusive"], 1),
        (["failed", "error"], 1),
        (["passed", "error"], 3),
    ],
)
def test_exit_status(verdicts, status):
    assert results(*verdicts).exit_status() == status


def test_junit_counts_every_verdict():
    suite = ElementTree.fromstring(junit.render(results("passed", "failed", "inconclusive", "error", "skipped")))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "2", "1", "1"]


def test_a_scenario_that_both_passed_and_failed_is_flaky():
    assert flaky(results("passed", "failed", "passed").scenarios) == {"a/b": "passed 2 of 3 runs"}
    assert flaky(results("failed", "failed").scenarios) == {}


def test_an_interrupted_run_is_no_flake():
    assert flaky([*results("passed").scenarios, Result(id="a/b", verdict="error", reason="interrupted")]) == {}


def test_only_the_last_report_is_cleared(tmp_path):
    (tmp_path / "mine.txt").touch()
    folder.prepare(tmp_path)
    (tmp_path / "evidence/old.log").touch()
    folder.prepare(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".driverlab", "evidence", "mine.txt"]


@given(st.text('abcXYZ019"\\é/+', min_size=10, max_size=30), st.binary(max_size=5))
def test_a_secret_is_hidden_in_each_spelling(value, prefix):
    redactor = Redactor()
    redactor.learn_from({"kind": "Secret", "data": {"key": base64.b64encode(value.encode()).decode()}})
    for spelling in (value, json.dumps(value), base64.b64encode(prefix + value.encode() + b"rest").decode()):
        assert "<secret 1>" in redactor.text(f"log: {spelling}")


def test_tokens_and_keys_are_hidden_unseen():
    text = (
        "a eyJhbGciOiJ.eyJzdWIiOiJ.c2lnbmF0dXJl b -----BEGIN EC PRIVATE KEY-----\nxyz\n-----END EC PRIVATE KEY----- c"
    )
    assert Redactor().text(text) == "a <credential> b <credential> c"


def test_a_service_accounts_namespace_is_no_secret():
    plain = {"token": "abcdefgh", "ca.crt": "certificate", "namespace": "my-namespace"}
    redactor = Redactor()
    redactor.learn_from(
        {"kind": "Secret", "data": {k: base64.b64encode(v.encode()).decode() for k, v in plain.items()}}
    )
    assert redactor.text("abcdefgh in my-namespace") == "<secret 1> in my-namespace"
