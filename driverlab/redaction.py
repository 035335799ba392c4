"""Keeping Secret values and tokens out of everything that is printed or saved."""

import base64
import binascii
import hashlib
import json
import re
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from driverlab.kube import Object

# A shorter value would blank out ordinary words and numbers all over a report.
SHORTEST = 4
SHORTEST_PART = 8
"""A shorter value is hidden only where it stands as a word of its own."""
LARGE, KEPT_END = 32_000, 900
PLACEHOLDER = r"<secret(?: \d+)?>|<credential>"
WORD_START, WORD_END = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))", r"(?![\w-])"
ELLIPSIS = re.compile(r"\.\.\.|…")
LONGEST_FRAGMENT = 1000
SECRET_KEY = re.compile(r"passw|passphrase|_pwd$|(^|_)pass$|secret|token|credential|(api|access|_)key$")
NAMING_KEY = re.compile(r"(name|names|namespace|ref|path|file|dir|url|type|seconds)$|^existing|topology|label")
GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "&<>\u2028\u2029"}
SHAPES = re.compile(
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"  # a service account's token
    r"|ZXlK[\w+/]{60,}=*"  # the same, in base64
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
)


def values_of(secret: Object) -> list[bytes]:
    plain, encoded = (part if isinstance(part, dict) else {} for part in map(secret.get, ("stringData", "data")))
    values = [_encoded(str(text)) for text in plain.values() if text is not None]
    for text in encoded.values():
        try:
            values.append(base64.b64decode(text or ""))
        except (binascii.Error, TypeError, ValueError):
            values.append(_encoded(str(text)))
    return values


def looks_secret(key: str) -> bool:
    """Whether a setting, a Helm value or a variable of this name holds a secret, rather than naming one."""
    last = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key.rpartition(".")[2]).lower()
    return bool(SECRET_KEY.search(last) and not NAMING_KEY.search(last))


def secret_settings(key: str, value: Any) -> Iterator[str]:
    """The values under keys that look secret, in a tree of values or in Helm's a=1,b=2."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secret_settings(str(name), item)
    elif isinstance(value, list):
        for item in value:
            yield from secret_settings(key, item)
    elif value is not None and str(value).lower() not in ("true", "false", "null"):
        first, *rest = re.split(r"(?<!\\),([\w.\[\]-]+)=", str(value))
        for name, text in [(key, str(value)), (key, first), *zip(rest[::2], rest[1::2], strict=True)]:
            if looks_secret(name):
                yield text


def spellings(value: bytes) -> set[str]:
    """The ways in which a value turns up in logs and objects."""
    text = value.decode(errors="replace")
    found = {text, text.strip(), json.dumps(text)[1:-1], repr(value)[2:-1], base64.b64encode(value).decode()}
    unescaped = json.dumps(text, ensure_ascii=False)[1:-1]
    found |= {unescaped, unescaped.translate(GO_ESCAPES), repr(text)[1:-1], value.decode(errors="surrogateescape")}
    found |= {quote(value), quote(value, safe=""), quote_plus(value)}
    # Between single quotes, for a shell and for YAML; and as Go prints bytes.
    found |= {text.replace("'", "'\"'\"'"), text.replace("'", "''"), " ".join(map(str, value))}
    parts = {line.strip() for line in text.splitlines()}
    for shift, skip in enumerate((0, 2, 3)):
        # Inside a longer base64 text, only the middle is the same whatever stands around the value.
        middle = base64.b64encode(b"\0" * shift + value).decode()[skip : (shift + len(value)) * 4 // 3]
        parts |= {middle, middle.replace("+", "-").replace("/", "_")}
    return {s for s in found if len(s) >= SHORTEST} | {s for s in parts if len(s) >= SHORTEST_PART}


class Redactor:
    """Each value gets a number, so that a reader can still tell two apart."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._spellings: list[tuple[str, int]] = []
        self._heads: dict[str, list[tuple[str, int]]] = {}
        self._tails: dict[str, list[tuple[str, int]]] = {}
        self._lock = threading.Lock()

    def learn(self, value: bytes | str) -> None:
        value = _encoded(value) if isinstance(value, str) else value
        with self._lock:
            if len(value) >= SHORTEST and value not in self._numbers:
                number = self._numbers[value] = len(self._numbers) + 1
                added = [(spelling, number) for spelling in spellings(value)]
                self._spellings = sorted([*self._spellings, *added], key=lambda pair: -len(pair[0]))
                for pair in added:
                    self._heads.setdefault(pair[0][:SHORTEST], []).append(pair)
                    self._tails.setdefault(pair[0][-SHORTEST:], []).append(pair)

    def learn_setting(self, key: str, value: Any) -> None:
        """Learn a setting, a variable or a tree of Helm values, as far as its keys look secret."""
        for each in secret_settings(key, value):
            self.learn(each)

    def learn_patch(self, change: Object | list[Object]) -> None:
        """Learn what a merge patch or a JSON patch writes into a Secret."""
        if isinstance(change, dict):
            self.learn_from({**change, "kind": "Secret"})
            return
        for operation in change:
            value = operation.get("value")
            for key in reversed(str(operation.get("path", "")).split("/")[1:]):
                value = {key: value}
            if "value" in operation and isinstance(value, dict):
                self.learn_patch(value)

    def learn_from(self, obj: Object) -> None:
        if obj.get("kind") == "Secret":
            data = obj.get("data") or {}
            # The namespace beside a service account's token is no secret, and is named all over a report.
            if isinstance(data, dict) and {"token", "ca.crt", "namespace"} == data.keys():
                obj = {**obj, "data": {**data, "namespace": ""}}
            for value in values_of(obj):
                self.learn(value)

    def text(self, text: str) -> str:
        """The text with nothing secret in it, and fit to be saved as UTF-8. Redacting it again changes nothing."""
        # A replacement can leave a short value standing alone.
        while (hidden := self._fragments_hidden(_shapes_hidden(self._wholes_hidden(text)))) != text:
            text = hidden
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    def value(self, value: Any) -> Any:
        """A copy that JSON can hold, with nothing secret in it. Of a large text it keeps the ends and a digest."""
        if isinstance(value, dict):
            if value.get("kind") == "Secret":
                self.learn_from(value)
                hidden = {
                    part: dict.fromkeys(value[part], "<secret>") for part in ("data", "stringData") if value.get(part)
                }
                value = {**value, **hidden}
            return {self.text(str(key)): self.value(item) for key, item in value.items() if key != "managedFields"}
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if value is None or isinstance(value, bool | int | float):
            return value
        if isinstance(value, bytes | bytearray) and len(value) > LARGE:
            return f"<{len(value):,} bytes, {_digest(bytes(value))}>"
        if isinstance(value, str) and len(value) > LARGE and re.search("[\0\udc80-\udcff]", value[:LARGE]):
            return self.value(_encoded(value))
        text = self.text(value if isinstance(value, str) else repr(value))
        if len(text) <= LARGE:
            return text
        return f"{text[:KEPT_END]}...\n<{len(text):,} characters, {_digest(text.encode())}>\n...{text[-KEPT_END:]}"

    def _wholes_hidden(self, text: str) -> str:
        found = {spelling: number for spelling, number in self._spellings if spelling in text}
        if not found:
            return text
        patterns = [re.escape(s) if len(s) >= SHORTEST_PART else WORD_START + re.escape(s) + WORD_END for s in found]
        return re.sub(
            f"({PLACEHOLDER})|{'|'.join(patterns)}", lambda match: match[1] or f"<secret {found[match[0]]}>", text
        )

    def _fragments_hidden(self, text: str) -> str:
        """What is left of a value that was abbreviated, as pytest does: its start before dots, its end after them."""
        if not self._spellings or not ("..." in text or "…" in text):
            return text
        pieces, dots = ELLIPSIS.split(text), ELLIPSIS.findall(text)
        for index in range(len(dots)):
            pieces[index], pieces[index + 1] = self._start_hidden(pieces[index]), self._end_hidden(pieces[index + 1])
        return "".join(piece + mark for piece, mark in zip(pieces, [*dots, ""], strict=True))

    def _start_hidden(self, piece: str) -> str:
        for at in range(max(len(piece) - LONGEST_FRAGMENT, 0), len(piece) - SHORTEST + 1):
            for spelling, number in self._heads.get(piece[at : at + SHORTEST], ()):
                if spelling.startswith(piece[at:]) and not re.search(f"({PLACEHOLDER})$", piece):
                    return f"{piece[:at]}<secret {number}>"
        return piece

    def _end_hidden(self, piece: str) -> str:
        for at in range(min(len(piece), LONGEST_FRAGMENT), SHORTEST - 1, -1):
            for spelling, number in self._tails.get(piece[at - SHORTEST : at], ()):
                if spelling.endswith(piece[:at]) and not re.match(PLACEHOLDER, piece):
                    return f"<secret {number}>{piece[at:]}"
        return piece


def _shapes_hidden(text: str) -> str:
    # Looking for the plain starts first is many times faster.
    return SHAPES.sub("<credential>", text) if "eyJ" in text or "ZXlK" in text or "PRIVATE KEY" in text else text


def _encoded(text: str) -> bytes:
    """Bytes that were not UTF-8 come back as they were."""
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).encode(errors="surrogateescape")


def _digest(data: bytes) -> str:
    return f"SHA-256 {hashlib.sha256(data).hexdigest()[:16]}"
