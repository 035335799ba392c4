"""Faults in a traced program's requests to a real TLS server."""

import json
import sys

import pytest

from driverlab import pki
from runtime.agents.tracer.connections import is_backend
from runtime.common import web
from runtime.common.certificates import Reloading
from tests.runtime.agents.test_tracer import events

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses ptrace")
CLIENT = """
import http.client, ssl
trust = ssl.create_default_context(cafile="a.crt")
connection = http.client.HTTPSConnection("localhost", PORT, timeout=3, context=trust)
outcomes = []
for name in "abc":
    try:
        connection.request("POST", "/" + name, b"x" * (900 if name == "b" else 1))
        outcomes.append(connection.getresponse().read().decode())
    except OSError as error:
        outcomes.append({TimeoutError: "timeout", ConnectionRefusedError: "refused"}.get(type(error), "broken"))
        connection.close()
    with open("outcomes", "w") as file:
        json.dump(outcomes, file)
"""


@pytest.fixture
def exchange(tmp_path):
    pki.issue("localhost", hosts=["localhost"]).save(tmp_path, "a")
    served = []

    def answer(request):
        served.append(request.path[1:])
        return web.Reply(200, b"ok")

    server = web.serve(0, answer, tls=Reloading(tmp_path / "a.crt", tmp_path / "a.key"), host="127.0.0.1")

    def exchange(*traps):
        seen = events(tmp_path, CLIENT.replace("PORT", str(server.server_port)), *traps)
        requests = [each for each in seen if each["verb"] == "request"]
        return requests, json.loads((tmp_path / "outcomes").read_text()), "".join(served)

    yield exchange
    server.shutdown()


def test_a_handshake_is_no_request_and_one_in_two_writes_is_one(exchange):
    requests, outcomes, _ = exchange()
    assert outcomes == ["ok"] * 3
    assert [each["size"] > 900 for each in requests] == [False, True, False]


@pytest.mark.parametrize(
    ("action", "outcomes", "served"),
    [
        ("cut", ["ok", "broken", "ok"], "abc"),
        ("kill", ["ok"], "ab"),
        ("hang", ["ok", "timeout", "ok"], "abc"),
        ("refuse", ["ok", "broken", "refused"], "a"),
    ],
)
def test_what_the_client_and_the_server_see_of_a_fault(exchange, action, outcomes, served):
    requests, *seen = exchange({"action": action, "verb": "request", "nth": 2})
    assert seen == [outcomes, served]
    assert [each["fired"] for each in requests][:2] == [False, True]


@pytest.mark.parametrize(
    ("host", "port", "addresses", "expected"),
    [
        ("10.1.2.3", 443, [], True),
        ("10.1.2.3", 53, [], False),
        ("10.96.0.1", 443, [], False),
        ("10.96.0.1", 443, ["cloud.example.com:443"], False),
        ("10.96.0.1", 443, ["kubernetes.default.svc:443"], True),
        ("10.1.2.3", 443, ["kubernetes.default.svc:443"], False),
        ("10.1.2.3", 443, ["cloud.example.com:443"], True),
        ("10.1.2.3", 80, ["cloud.example.com:443"], False),
        ("10.1.2.3", 443, ["10.2.0.0/16:443"], False),
        ("fd00::3", 443, ["[fd00::/8]:443"], True),
    ],
)
def test_which_peers_are_the_backend(monkeypatch, host, port, addresses, expected):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "10.96.0.1")
    assert is_backend(host, port, addresses) == expected
