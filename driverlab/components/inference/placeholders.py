"""Values that an example or a chart leaves for its reader to fill in."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from driverlab.kube import Object, containers, describe, pod_spec

PLACEHOLDER = re.compile(
    r"\[your[\w -]*\]|\{\{.*\}\}|\$\{?[A-Z][A-Z_]{2,}\b|\b__\w+__\b"
    r"|(?i:<\w[\w .:/-]*>|change[ _-]?me|replace[ _-]?(me|with)|placeholder"
    r"|\byour[ _-]\w|x{4,}|\b(todo|fixme)\b|\bexample\.com\b)"
)
# Longer values are scripts, whose brackets and dollars mean something else.
LONGEST, MOST = 200, 4


def keys_in(value: Any, key: str = "") -> Iterator[str]:
    """Yield the key of each value that looks like a placeholder."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from keys_in(item, str(name))
    elif isinstance(value, str) and len(value) < LONGEST and PLACEHOLDER.search(value):
        yield key


def sentences(objects: Sequence[Object], volumes: Sequence[Object]) -> list[str]:
    parts = {f"The sample volume {each['name']}": _of_volume(each) for each in volumes}
    parts |= {describe(obj): _settings_of(obj) for obj in objects}
    return [
        f"{name} seems to have a placeholder in {', '.join(keys[:MOST])}. Fill in what yours needs."
        for name, part in parts.items()
        if (keys := list(dict.fromkeys(keys_in(part))))
    ] + [
        f"{describe(obj)} has no value for {', '.join(empty[:MOST])}. Fill in what yours needs."
        for obj in objects
        if obj["kind"] == "Secret" and (empty := [key for key, value in _settings_of(obj).items() if not value])
    ]


def _of_volume(volume: Object) -> Object:
    source = (volume.get("volume") or volume.get("persistentVolume") or {}).get("csi") or {}
    return {key: source.get(key) for key in ("volumeHandle", "volumeAttributes")}


def _settings_of(obj: Object) -> Any:
    if spec := pod_spec(obj):
        variables = [variable for each in containers(spec) for variable in each.get("env") or []]
        return {variable.get("name"): variable.get("value") for variable in variables}
    if obj["kind"] == "Secret":
        return {key: _decoded(value) for key, value in (obj.get("data") or {}).items()} | (obj.get("stringData") or {})
    return obj.get("data") if obj["kind"] == "ConfigMap" else obj.get("parameters")


def _decoded(value: object) -> str:
    with suppress(ValueError):
        return base64.b64decode(str(value or ""), validate=True).decode(errors="replace")
    return str(value)
