"""CSI messages as JSON, without their secrets."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from runtime.common.serving import SERVICES

METHODS = {method.name: method for service in SERVICES.values() for method in service.methods}
TOKENS = "csi.storage.k8s.io/serviceAccount.tokens"


def decode(method: str, data: bytes, *, reply: bool = False) -> dict[str, Any]:
    """Empty for a method that we have no messages for: its secrets could be anywhere."""
    if method not in METHODS:
        return {}
    try:
        message = GetMessageClass(METHODS[method].output_type if reply else METHODS[method].input_type).FromString(data)
    except DecodeError:
        return {}
    decoded = MessageToDict(message)
    if "secrets" in decoded:
        decoded["secrets"] = dict.fromkeys(decoded["secrets"], "<secret>")
    if TOKENS in decoded.get("volumeContext", {}):
        decoded["volumeContext"][TOKENS] = "<secret>"
    return decoded
