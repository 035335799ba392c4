"""What is secret: which names hold a credential, and which parts of a structured value do."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import yaml

from driverlab.errors import UsageError
from driverlab.spellings import SHORTEST_PART
from driverlab.yamlfiles import documents

SECRET_KEY = re.compile(
    r"passw|passphrase|_pwd$|(^|_)pass$|secret|token|credential|connection_?string|dockerconfigjson|dockercfg"
    r"|(api|access|account|private|master|shared|storage|license|encryption|_)key(_?(data|json|base64))?$"
)
NAMING_KEY = re.compile(
    r"(name|names|namespace|ref|path|file|dir|url|uri|endpoint|type|class|seconds|enabled|create)$"
    r"|^existing|topology|label"
)
SECRET_GROUP = re.compile(r"(^|_)(secrets?|credentials?|creds|passwords|tokens|keys)$")
NAMING_GROUP = re.compile(
    r"^existing|ref$|pull_secret|toleration|taint|selector|affinity|label|annotation|topology|^(items|image|resources)$"
)
# Inside a Secret, less is needed for a name to be a credential's.
CREDENTIAL_KEY = re.compile(
    r"key\d*$|keyring|keytab|keystore|kubeconfig|^id_(rsa|dsa|ecdsa|ed25519)$"
    r"|(^|_)(auth|authorization|creds?|pw|pwd|pin|psk|sas|sig|jwt|bearer|p12|pfx)$"
)
PUBLIC_KEY = re.compile(r"public|(^|_)pub$")
FILE_SUFFIX = re.compile(r"\.(json|ya?ml|txt|pem|conf|ini|toml|env)$")
DESCRIBING_KEY = re.compile(
    r"(^|_)(kind|version|server|host|address|port|region|zone|cluster|context|user|email|provider|driver|mode"
    r"|format|command|args|policy|domain|registry|scopes?|timeout|interval)$"
)
# A word, a number, a host, an address or a path.
ORDINARY = re.compile(r"[A-Z]?[a-z]+|[\d.:]+|(\w+://)?[a-z\d-]+(\.[a-z\d-]+)+(:\d+)?(/[\w./-]*)?|/[\w./-]+")
ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)=("[^"\n]*"|'[^'\n]*'|[^\s;,&]+)""")
INI_LINE = re.compile(r"\s*(?:[#;].*|\[.*\]|(?:export )?([\w.-]+)\s*=\s*([^=\s].*)?)?")
URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
BASE64 = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")
DEEPEST = 4


@dataclass(frozen=True)
class Part:
    """A secret value, or a piece of one that may turn up by itself."""

    text: str
    is_credential: bool


def looks_secret(key: str) -> bool:
    """Return whether a setting, a Helm value or a variable of this name holds a secret, rather than naming one."""
    *groups, last = map(_snake_case, re.sub(r"\[\d*\]", "", FILE_SUFFIX.sub(r"_\1", key)).split("."))
    if NAMING_KEY.search(last):
        return False
    if SECRET_KEY.search(last) or last == "key_json":
        return True
    if not groups or any(map(NAMING_GROUP.search, groups)):
        return False
    return last in ("key", "auth") or (any(map(SECRET_GROUP.search, groups)) and not DESCRIBING_KEY.search(last))


def names_credential(key: str) -> bool:
    """Return whether this key of a Secret, or of a document in one, holds a password, a key or a token."""
    name = _snake_case(FILE_SUFFIX.sub("", key)).replace(".", "_")
    if PUBLIC_KEY.search(name) or NAMING_KEY.search(name):
        return False
    return bool(SECRET_KEY.search(name) or CREDENTIAL_KEY.search(name))


def helm_pairs(setting: str) -> list[tuple[str, str]]:
    """Split Helm's a=1,b=2 into its keys and values."""
    key, _, value = setting.partition("=")
    first, *rest = re.split(r"(?<!\\),((?:[\w.\[\]/-]|\\\.)+)=", value)
    return [(key, first), *zip(rest[::2], rest[1::2], strict=True)]


def secret_settings(key: str, value: Any) -> Iterator[str]:
    """Yield the values under keys that look secret, in a tree of values or in Helm's a=1,b=2."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secret_settings(f"{key}.{name}" if key else str(name), item)
    elif isinstance(value, list):
        for item in value:
            yield from secret_settings(key, item)
    elif value is not None:
        for name, text in dict.fromkeys([(key, str(value)), *helm_pairs(f"{key}={value}")]):
            if text.lower() in ("true", "false", "null", ""):
                continue
            if looks_secret(name):
                yield text
            else:
                yield from URL_PASSWORD.findall(text)


def parts_of(text: str, key: str = "", depth: int = 0) -> Iterator[Part]:
    """Yield a value and whatever is secret inside it: the leaves of a document, or else its lines."""
    is_credential = names_credential(key) or "PRIVATE KEY-----" in text
    yield Part(text, is_credential)
    if depth == DEEPEST:
        return
    for password in URL_PASSWORD.findall(text):
        yield from (Part(password, True), Part(unquote(password), True))
    if leaves := _leaves(text):
        for name, leaf in leaves:
            for part in parts_of(leaf, name, depth + 1):
                if part.is_credential or not _is_ordinary(name, part.text):
                    yield part
        return
    for name, value in ASSIGNMENT.findall(text):
        if names_credential(name):
            yield Part(value.strip("\"'"), True)
    for line in map(str.strip, text.splitlines()):
        if line != text and len(line) >= SHORTEST_PART and not line.startswith("-----"):
            yield Part(line, is_credential)
    if decoded := _decoded(text):
        yield from parts_of(decoded, key, depth + 1)
        # A registry's `auth` is user:password.
        if key == "auth":
            yield Part(decoded.partition(":")[2], True)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _describes(key: str) -> bool:
    return bool(NAMING_KEY.search(_snake_case(key)) or DESCRIBING_KEY.search(_snake_case(key)))


def _is_ordinary(key: str, text: str) -> bool:
    return len(text) < SHORTEST_PART or _describes(key) or bool(ORDINARY.fullmatch(text))


def _leaves(text: str) -> list[tuple[str, str]]:
    """Return each key and scalar of an INI, JSON or YAML document, and nothing for any other text."""
    lines = [INI_LINE.fullmatch(line) for line in text.splitlines()]
    if len(lines) > 1 and all(lines):
        return [(line[1], line[2].strip().strip("\"'")) for line in lines if line and line[2]]
    if ":" in text or text.startswith("["):
        with suppress(UsageError):
            roots = [node for _, node in documents(text, "a secret") if not isinstance(node, yaml.ScalarNode)]
            return [leaf for root in roots for leaf in _scalars(root, "")]
    return []


def _scalars(node: yaml.Node, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, yaml.MappingNode):
        for name, item in node.value:
            grouped = SECRET_GROUP.search(_snake_case(key)) and not _describes(name.value)
            yield from _scalars(item, key if grouped else name.value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(item, key)
    elif node.value.lower() not in ("true", "false", "null"):
        yield key, node.value


def _decoded(text: str) -> str | None:
    with suppress(ValueError):
        if BASE64.fullmatch(text) and "".join((decoded := base64.b64decode(text).decode()).split()).isprintable():
            return decoded
    return None
