"""Where a CSI message holds secrets: hiding them, and listing them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

TOKENS = "csi.storage.k8s.io/serviceAccount.tokens"
MASK = "<secret>"
SECRET_FLAG = re.compile(r"(?:^|,)([\w.-]*(?:pass|pwd|secret|token|key|cred|sas)[\w.-]*)=([^,]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Sensitive:
    kind: Literal["secret", "token", "mount-flag"]
    name: str
    """The secret's key, the token's audience or the flag's name."""
    value: str


def masked(value: Any, key: str = "") -> Any:
    if key == "secrets" and isinstance(value, dict):
        return dict.fromkeys(value, MASK)
    if key == "mountFlags" and isinstance(value, list):
        return [f"{flag.partition('=')[0]}={MASK}" if "=" in flag else flag for flag in value]
    if isinstance(value, dict):
        return {name: masked(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [masked(each) for each in value]
    return MASK if key == TOKENS else value


def sensitive(value: Any, key: str = "") -> Iterator[Sensitive]:
    if key == TOKENS:
        yield from _tokens(value)
    elif key == "secrets" and isinstance(value, dict):
        for name, each in value.items():
            yield from _tokens(each) if name == TOKENS else [Sensitive("secret", name, each)]
    elif key == "mountFlags" and isinstance(value, list):
        yield from (Sensitive("mount-flag", *pair) for flag in value for pair in SECRET_FLAG.findall(flag))
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from sensitive(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from sensitive(each)


def _tokens(text: str) -> list[Sensitive]:
    try:
        return [Sensitive("token", audience, each["token"]) for audience, each in json.loads(text).items()]
    except (ValueError, LookupError, TypeError, AttributeError):
        return [Sensitive("token", "", text)]
