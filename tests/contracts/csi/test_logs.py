import json
import subprocess

import pytest

from driverlab.contracts import CsiContract, Fact
from driverlab.contracts.csi import logs
from driverlab.scenario.checks.record import Judge
from tests.test_redaction import AUTH, DOCKER, KUBECONFIG, ORDINARY, PASSWORD, knowing


@pytest.fixture
def search(tmp_path):
    def search(name, value, *lines):
        (tmp_path / "driver").mkdir()
        (tmp_path / "driver/0.log").write_text("".join(f"2026-01-01T00:00:00Z stdout F {line}\n" for line in lines))
        leaks = logs.leaks_of("it", name, value)
        clues = "\n".join(clue for leak in leaks for clue in leak.sought.clues())
        hits = subprocess.run(["sh", "-c", logs.SEARCH, tmp_path], input=clues, capture_output=True, text=True).stdout
        fact = Fact("log", list(logs.found_in(hits.split("\n"), leaks, knowing(value))), {"sought": [True, False]})
        return [(rule.id, violation.seen) for rule, violation in Judge(CsiContract.checks()).add(fact)]

    return search


@pytest.mark.parametrize(
    ("name", "value", "logged"),
    [
        (".dockerconfigjson", DOCKER, json.dumps(DOCKER)),
        (".dockerconfigjson", DOCKER, json.dumps(json.dumps(DOCKER))),
        ("config", DOCKER, AUTH),
        ("config", DOCKER, json.dumps(PASSWORD)),
        ("config", KUBECONFIG, json.dumps(KUBECONFIG)),
        ("azurestorageaccountkey", "c2VjcmV0+/AAAA==", "c2VjcmV0+/AAAA=="),
        ("login/tls.key", "first-line-of-it\nsecond-line\n", "second-line"),
    ],
)
def test_a_logged_credential_is_found_and_hidden(search, name, value, logged):
    [(rule, seen)] = search(name, value, *[ORDINARY] * 100, f"got {logged}")
    assert (rule, seen.replace("\\", "").replace('"', "")) == ("csi.logs-credentials", "got <secret 1>")


@pytest.mark.parametrize("value", [DOCKER, KUBECONFIG])
def test_the_names_in_a_document_are_no_finding(search, value):
    assert search(".dockerconfigjson", value, ORDINARY, "server: https://registry.example.com") == []


def test_another_value_is_a_warning(search):
    assert search("username", "robot-account", ORDINARY)[0][0] == "csi.logs-secret-data"
