"""Keeping Secret values and tokens out of everything that is printed or saved."""

import base64
import binascii
import json
import re
import threading
from typing import Any

from driverlab.kube import Object

# A shorter value would blank out ordinary words and numbers all over a report.
SHORTEST = 4
SHORTEST_PART = 8
SHAPES = re.compile(
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"  # a service account's token
    r"|ZXlK[\w+/]{60,}=*"  # the same, in base64
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
)


def values_of(secret: Object) -> list[bytes]:
    values = [str(text).encode() for text in (secret.get("stringData") or {}).values()]
    for text in (secret.get("data") or {}).values():
        try:
            values.append(base64.b64decode(text or ""))
        except (binascii.Error, TypeError, ValueError):
            values.append(str(text).encode())
    return values


def spellings(value: bytes) -> set[str]:
    """The ways in which a value turns up in logs and objects."""
    text = value.decode(errors="replace")
    found = {text, text.strip(), json.dumps(text)[1:-1], repr(value)[2:-1], base64.b64encode(value).decode()}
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
        self._lock = threading.Lock()

    def learn(self, value: bytes | str) -> None:
        value = value.encode() if isinstance(value, str) else value
        with self._lock:
            if len(value) >= SHORTEST and value not in self._numbers:
                number = self._numbers[value] = len(self._numbers) + 1
                added = [(spelling, number) for spelling in spellings(value)]
                self._spellings = sorted([*self._spellings, *added], key=lambda pair: -len(pair[0]))

    def learn_from(self, obj: Object) -> None:
        if obj.get("kind") == "Secret":
            data = obj.get("data") or {}
            # The namespace beside a service account's token is no secret, and is named all over a report.
            if isinstance(data, dict) and {"token", "ca.crt", "namespace"} == data.keys():
                obj = {**obj, "data": {**data, "namespace": ""}}
            for value in values_of(obj):
                self.learn(value)

    def text(self, text: str) -> str:
        found = [pair for pair in self._spellings if pair[0] in text]
        if found:
            numbers = dict(found)
            text = re.sub("|".join(re.escape(s) for s, _ in found), lambda m: f"<secret {numbers[m[0]]}>", text)
        return SHAPES.sub("<credential>", text)

    def value(self, value: Any) -> Any:
        """A copy that JSON can hold, with nothing secret in it."""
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
        return self.text(value if isinstance(value, str) else repr(value))
