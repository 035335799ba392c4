"""Keeping Secret values and tokens out of everything that is printed or saved."""

import base64
import binascii
import hashlib
import re
import threading
from typing import Any

from driverlab.credentials import parts_of, secret_settings
from driverlab.kube import Object
from driverlab.spellings import SHORTEST, SHORTEST_PART, Sought

LARGE, KEPT_END = 32_000, 900
PLACEHOLDER = r"<secret(?: \d+)?>|<credential>"
WORD_START, WORD_END = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))", r"(?![\w-])"
ELLIPSIS = re.compile(r"\.\.\.|…")
LONGEST_FRAGMENT = 1000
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


class Redactor:
    """Each value gets a number, so that a reader can still tell two apart."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._sought: dict[str, tuple[Sought, int]] = {}
        self._heads: dict[str, list[tuple[str, int]]] = {}
        self._tails: dict[str, list[tuple[str, int]]] = {}
        self._lock = threading.Lock()

    def learn(self, value: bytes | str) -> None:
        value = _encoded(value) if isinstance(value, str) else value
        with self._lock:
            if len(value) >= SHORTEST and value not in self._numbers:
                number = self._numbers[value] = len(self._numbers) + 1
                parts = (part.text for part in parts_of(value.decode(errors="surrogateescape")))
                added = {text: (Sought(_encoded(text)), number) for text in parts if text not in self._sought}
                # A new dictionary, since another thread may be reading the old one.
                self._sought = self._sought | added
                for spelling in (spelling for sought, _ in added.values() for spelling in sought.spellings):
                    self._heads.setdefault(spelling[:SHORTEST], []).append((spelling, number))
                    self._tails.setdefault(spelling[-SHORTEST:], []).append((spelling, number))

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
        """Return the text with nothing secret in it, and fit to be saved as UTF-8.

        Redacting it again changes nothing.
        """
        # A replacement can leave a short value standing alone.
        while (hidden := self._fragments_hidden(_shapes_hidden(self._wholes_hidden(text)))) != text:
            text = hidden
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    def value(self, value: Any) -> Any:
        """Return a copy that JSON can hold, with nothing secret in it.

        Of a large text it keeps the ends and a digest.
        """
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
        hits = [(hit, number) for sought, number in self._sought.values() for hit in sought.found_in(text)]
        found = dict(sorted(hits, key=lambda pair: (-len(pair[0]), -pair[1])))
        if not found:
            return text
        patterns = [re.escape(s) if len(s) >= SHORTEST_PART else WORD_START + re.escape(s) + WORD_END for s in found]
        return re.sub(
            f"({PLACEHOLDER})|{'|'.join(patterns)}", lambda match: match[1] or f"<secret {found[match[0]]}>", text
        )

    def _fragments_hidden(self, text: str) -> str:
        """Return what is left of a value that was abbreviated, as pytest does: its start before dots, its end after
        them.
        """
        if not self._sought or not ("..." in text or "…" in text):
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
