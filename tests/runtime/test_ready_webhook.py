import base64
import http.client
import json
import ssl
from functools import partial
from unittest import mock

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab import pki
from driverlab.kube import Unreachable
from runtime.common import web
from runtime.common.certificates import Reloading
from runtime.ready_webhook.decision import DEFAULT_CLASS, Policy
from runtime.ready_webhook.reviews import PATH, answer

LABEL, INLINE = "d.example/driver-ready", {"csi": {"driver": "d.example"}}


def policy(claims=None, classes=()):
    return Policy("d.example", ("app", "driver"), claims or mock.Mock(), mock.Mock(), mock.Mock(all=lambda: classes))


@given(
    st.sampled_from([{}, {"nodeSelector": None}])
    | st.fixed_dictionaries({"nodeSelector": st.dictionaries(st.text("a/~1"), st.text())})
)
def test_the_patch_applies_keeps_what_was_there_and_is_not_repeated(selector):
    pod = {"spec": {"volumes": [INLINE], **selector}}
    patched = jsonpatch.apply_patch(pod, policy().patch_for(pod, "ns"))
    assert patched["spec"]["nodeSelector"] == {**(selector.get("nodeSelector") or {}), LABEL: "true"}
    assert policy().patch_for(patched, "ns") == []


def test_a_failed_lookup_passes_over_that_claim_only():
    ours = {"metadata": {"annotations": {"volume.kubernetes.io/storage-provisioner": "d.example"}}}
    claims = mock.Mock(get=mock.Mock(side_effect=[Unreachable("down"), ours]))
    assert policy(claims).patch_for({"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "c"}}] * 2}}, "ns")


def test_an_ephemeral_volume_with_no_class_gets_the_default_one():
    default = {
        "provisioner": "d.example",
        "metadata": {"annotations": {DEFAULT_CLASS: "true"}, "creationTimestamp": ""},
    }
    pod = {"spec": {"volumes": [{"ephemeral": {"volumeClaimTemplate": {"spec": {}}}}]}}
    assert policy(classes=[default]).patch_for(pod, "ns")
    assert not policy().patch_for(pod, "ns")


@pytest.fixture
def post(tmp_path):
    pki.issue("first", hosts=["127.0.0.1"]).save(tmp_path, "tls")
    tls = Reloading(tmp_path / "tls.crt", tmp_path / "tls.key")
    server = web.serve(0, partial(answer, policy()), tls=tls, host="127.0.0.1")

    def post(body, trusting=None):
        context = ssl.create_default_context(cadata=trusting or (tmp_path / "tls.crt").read_text())
        connection = http.client.HTTPSConnection("127.0.0.1", server.server_port, context=context)
        connection.request("POST", PATH, body)
        reply = connection.getresponse()
        return reply.status, reply.read()

    yield post
    server.shutdown()


def review(**request):
    asked = {"uid": "u", "operation": "CREATE", "namespace": "ns", "object": {"spec": {"volumes": [INLINE]}}, **request}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": asked})


def test_bad_reviews_get_a_4xx_and_the_server_lives_on(post):
    bad = ["{", "[]", "{}", "[" * 100_000, review(operation="DELETE"), review(object=None), review(object={"spec": 1})]
    assert [post(body)[0] for body in bad] == [400] * len(bad)
    assert post(b" " * (web.MAX_BODY + 1))[0] == 413
    response = json.loads(post(review())[1])["response"]
    assert (response["uid"], response["allowed"]) == ("u", True)
    assert LABEL in base64.b64decode(response["patch"]).decode()


def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(post, tmp_path):
    renewed = pki.issue("second", hosts=["127.0.0.1"])
    renewed.save(tmp_path, "tls")
    assert post(review())[0] == 200
    (tmp_path / "tls.crt").write_text("broken")
    assert post(review(), trusting=renewed.certificate.decode())[0] == 200


def test_an_idle_server_keeps_the_pair_that_came_before_a_broken_one(tmp_path, caplog):
    pki.issue("first").save(tmp_path, "tls")
    tls = Reloading(tmp_path / "tls.crt", tmp_path / "tls.key")
    first = tls()

    def between_looks():
        yield pki.issue("second").save(tmp_path, "tls")
        yield (tmp_path / "tls.crt").unlink()
        yield

    changes = between_looks()
    tls.follow(mock.Mock(wait=lambda _: next(changes, "end") == "end"))
    assert tls() is not first
    assert caplog.text.count("keeping the last good certificate") == 1


def test_tls_cert(cli, tmp_path):
    arguments = ["tls-cert", "--namespace=ns", "--service=svc", "--output=a/b", "--days=10"]
    cli(*arguments)
    key, certificate = (
        tmp_path / "a/b/tls.key",
        pki.x509.load_pem_x509_certificate((tmp_path / "a/b/tls.crt").read_bytes()),
    )
    assert key.stat().st_mode & 0o777 == 0o600
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days == 10
    assert (
        pki.x509.DNSName("svc.ns.svc")
        in certificate.extensions.get_extension_for_class(pki.x509.SubjectAlternativeName).value
    )
    before = key.read_bytes()
    assert "--force" in cli(*arguments, status=2)
    assert key.read_bytes() == before
    cli(*arguments, "--force")
    assert key.read_bytes() != before
