import base64
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.credentials import looks_secret, names_credential
from driverlab.redaction import Redactor


def knowing(*values):
    redactor = Redactor()
    for value in values:
        redactor.learn(value)
    return redactor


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


ODD = "p&ss <w/ord>+'é"


@pytest.mark.parametrize(
    "spelt",
    [
        quote(ODD, safe=""),
        quote_plus(ODD),
        "p\\u0026ss \\u003cw/ord\\u003e+'é",
        shlex.quote(ODD)[1:-1],
        " ".join(map(str, ODD.encode())),
    ],
)
def test_escaped_spellings_are_hidden(spelt):
    assert knowing(ODD).text(f"a={spelt};") == "a=<secret 1>;"


def test_what_an_abbreviation_leaves_is_hidden():
    redactor = knowing("open-sesame-0123456789-the-end")
    assert (
        redactor.text("assert {'k': 'open-ses...9-the-end'} == {}") == "assert {'k': '<secret 1>...<secret 1>'} == {}"
    )
    assert redactor.text("opening ... and so on...") == "opening ... and so on..."


def test_a_short_value_is_hidden_only_as_a_word_of_its_own():
    text = 'pod/secrets-store-1 my-secret password=secret "a\\nsecret"'
    assert knowing("secret").text(text) == 'pod/secrets-store-1 my-secret password=<secret 1> "a\\n<secret 1>"'


WORDS = st.sampled_from(["secret", "credential", "cret 1", "longer-value", "<secret", "t 1>x", "...", " ", "\udce9"])


@given(st.lists(WORDS, max_size=4), st.lists(WORDS, max_size=8).map("".join))
def test_redacting_twice_changes_nothing(values, text):
    redactor = knowing(*values)
    assert redactor.text(redactor.text(text)) == redactor.text(text)
    assert "longer-value" not in values or "longer-value" not in redactor.text(text)


@pytest.mark.parametrize(
    "change",
    [
        {"stringData": {"k": "patched-in"}},
        [{"op": "add", "path": "/stringData", "value": {"k": "patched-in"}}],
        [{"op": "remove", "path": "/data/x"}, {"op": "replace", "path": "/data/k", "value": "cGF0Y2hlZC1pbg=="}],
    ],
)
def test_a_patch_of_a_secret_is_learnt(change):
    redactor = Redactor()
    redactor.learn_patch(change)
    assert redactor.text("patched-in") == "<secret 1>"


def test_which_keys_look_secret():
    secret = ["password", "auth.apiKey", "AWS_SECRET_ACCESS_KEY", "client-secret", "db.pass", "vaultToken", "userKey"]
    plain = ["secretName", "existingSecret", "secret.create", "topologyKey", "key", "tokenPath", "bypass", "PWD"]
    assert [key for key in secret + plain if looks_secret(key)] == secret


def test_settings_are_learnt_by_their_keys():
    redactor = Redactor()
    redactor.learn_setting("name", "visible,db.password=first-one")
    redactor.learn_setting("", {"auth": [{"token": "second-one", "useToken": True, "user": "shown"}]})
    assert redactor.text("visible first-one second-one shown True") == "visible <secret 1> <secret 2> shown True"


def test_large_values_are_summarised_and_still_differ():
    redactor, size = knowing("hidden-value"), 4_000_000
    blobs = [bytes(size), b"\xff" * size, (b"\xfe" * size).decode(errors="surrogateescape")]
    texts = ["hidden-value" + "x" * size + middle + "x" * size for middle in "ab"]
    summaries = redactor.value(blobs + texts)
    assert len(set(summaries)) == 5
    assert max(map(len, summaries)) < 2000
    assert all(summary.startswith("<4,000,000 bytes, SHA-256 ") for summary in summaries[:3])
    assert summaries[3].startswith("<secret 1>xxx")


PASSWORD = 'p&s"s\\w/<é>rd 1'
AUTH = base64.b64encode(f"robot:{PASSWORD}".encode()).decode()
DOCKER = json.dumps({"auths": {"registry.example.com": {"username": "robot-account", "auth": AUTH}}})
KUBECONFIG = f"""\
apiVersion: v1
kind: Config
current-context: kind-production
clusters:
- name: kind-production
  cluster:
    server: https://registry.example.com
users:
- name: robot-account
  user:
    token: {json.dumps(PASSWORD)}
"""
STRUCTURED = {
    "docker": DOCKER,
    "kubeconfig": KUBECONFIG,
    "base64": base64.b64encode(KUBECONFIG.encode()).decode(),
    "nested": json.dumps({"type": "service_account", "inner": json.dumps({"client_secret": PASSWORD})}),
    "grouped": json.dumps({"tokens": {"github": PASSWORD}}),
    "ini": f"[default]\nhost = registry.example.com\naws_secret_access_key = {PASSWORD}\n",
    "address": f"postgres://robot:{quote(PASSWORD, safe='')}@registry.example.com/db",
}
ESCAPES = {
    "none": str,
    "json": json.dumps,
    "go": lambda text: json.dumps(text, ensure_ascii=False).replace("&", "\\u0026").replace("<", "\\u003C"),
    "php": lambda text: json.dumps(text).replace("/", "\\/"),
    "bytes": lambda text: repr(text.encode()),
    "protobuf": lambda text: json.dumps(text, ensure_ascii=False).replace("é", "\\303\\251"),
    "url": quote_plus,
}
ORDINARY = "kind: Config, apiVersion: v1, [default] service_account kind-production robot-account registry.example.com"


@pytest.mark.parametrize("shape", STRUCTURED)
def test_a_leaf_is_hidden_however_it_is_escaped_and_ordinary_words_stay(shape):
    redactor = knowing(STRUCTURED[shape])
    for inner in ESCAPES.values():
        for outer in ESCAPES.values():
            hidden = redactor.text(outer(inner(f"<{PASSWORD}>")))
            assert "<secret 1>" in hidden and "rd" not in hidden
    assert redactor.text(ORDINARY) == ORDINARY


def test_a_leaf_under_an_unknown_key_is_hidden_too():
    assert knowing("kind: Config\nblob: k3J9x-71bQ\n").text("Config k3J9x-71bQ") == "Config <secret 1>"


def test_which_keys_of_a_secret_are_credentials():
    secret = ["azurestorageaccountkey", "key.json", "tls.key", "key", ".dockerconfigjson", "ssh-privatekey", "id_rsa"]
    plain = ["azurestorageaccountname", "tls.crt", "username", "public.key", "token_uri", "endpoint", "key_id"]
    assert [key for key in secret + plain if names_credential(key)] == secret


def test_a_values_place_can_make_it_secret():
    secret = ["secrets.github", "auth.key", "tls.key", "azurestorageaccountkey", "gcp.key.json", "credentials[0].x"]
    plain = ["tolerations[0].key", "existingSecret.key", "imagePullSecrets[0].name", "secrets.image.tag", "auth.mode"]
    assert [key for key in secret + plain if looks_secret(key)] == secret
