"""Credentials and certificates, as kubectl takes them."""

import json
import ssl
import sys
import threading
from types import SimpleNamespace

import pytest
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from driverlab import pki
from driverlab.kube import ApiError, Client
from driverlab.kube.failures import Unreachable
from tests.kube.conftest import PODS, Server, listing

REFUSED = 401, {"message": "Unauthorized"}
PLUGIN = """
import json, sys
with open(sys.argv[1], "a") as runs:
    runs.write("x")
    status = {"token": f"token-{runs.tell()}"}
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


def kubeconfig(folder, cluster, user):
    config = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}],
        "users": [{"name": "only", "user": user}],
    }
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"


@pytest.fixture
def plugged(server, tmp_path):
    """A client whose token comes from a plugin, which gives another at each run."""
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    user = {"exec": {**plugin, "args": ["-c", PLUGIN, str(tmp_path / "runs")]}}
    return Client.from_kubeconfig(kubeconfig(tmp_path, {"server": server.client.server}, user))


def test_refused_credentials_are_renewed(server, plugged):
    server.answers[PODS] = [REFUSED, listing(1)]
    assert plugged.select("v1/Pod") == []
    assert plugged.credentials() == {"authorization": "Bearer token-2"}


def test_they_are_renewed_once_for_a_request(server, plugged):
    server.answers[PODS] = [REFUSED]
    with pytest.raises(ApiError, match="Unauthorized"):
        plugged.select("v1/Pod")
    assert len(server.queries()) == 2


def test_a_pods_own_401_is_passed_on(server, plugged):
    server.answers[f"{PODS}/a/proxy/x"] = [REFUSED, (200, {})]
    assert plugged.send("GET", f"{PODS}/a/proxy/x").status == 401


def test_another_clusters_credentials_are_not_taken(server, plugged, tmp_path):
    server.answers[PODS] = [REFUSED, listing(1)]
    kubeconfig(tmp_path, {"server": "https://elsewhere.invalid"}, {"token": "elsewhere"})
    with pytest.raises(ApiError, match="Unauthorized"):
        plugged.select("v1/Pod")
    assert plugged.credentials() == {"authorization": "Bearer token-1"}


def without_key_identifiers(pair, signer):
    old = x509.load_pem_x509_certificate(pair.certificate)
    kept = [each for each in old.extensions if "KeyIdentifier" not in type(each.value).__name__]
    validity = old.not_valid_before_utc, old.not_valid_after_utc
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number, *validity, kept)
    signed = builder.sign(serialization.load_pem_private_key(signer.key, None), hashes.SHA256())
    return pki.KeyPair(signed.public_bytes(serialization.Encoding.PEM), pair.key)


def test_a_strict_python_takes_an_older_clusters_authority_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(version_info=(3, 13)))
    authority = pki.issue("older", authority=True)
    without_key_identifiers(authority, authority).save(tmp_path, "older")
    without_key_identifiers(pki.issue("api", signer=authority, hosts=["127.0.0.1"]), authority).save(tmp_path, "api")
    pki.issue("user", signer=authority).save(tmp_path, "user")
    pki.issue("other", authority=True).save(tmp_path, "other")
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "api.crt", tmp_path / "api.key")
    serving.verify_mode = ssl.CERT_REQUIRED
    serving.load_verify_locations(cadata=authority.certificate.decode())

    def ask(server, trusted, host="127.0.0.1"):
        cluster = {"server": f"https://{host}:{server.server_port}", "certificate-authority": f"{trusted}.crt"}
        user = {"client-certificate": "user.crt", "client-key": "user.key"}
        return Client.from_kubeconfig(kubeconfig(tmp_path, cluster, user)).resource("v1/Pod").plural

    with Server() as server:
        server.socket = serving.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert ask(server, "older") == "pods"
            with pytest.raises(Unreachable, match="certificate verify failed"):
                ask(server, "other")
            with pytest.raises(Unreachable, match="not valid for 'localhost'"):
                ask(server, "older", "localhost")
        finally:
            server.shutdown()
