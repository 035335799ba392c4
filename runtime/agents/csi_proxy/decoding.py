"""CSI messages as JSON, and back."""

from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from runtime.agents.csi_proxy.masking import masked
from runtime.common.serving import SERVICES

METHODS = {method.name: method for service in SERVICES.values() for method in service.methods}
PATHS = {name: f"/{method.containing_service.full_name}/{name}" for name, method in METHODS.items()}
Fields = dict[str, Any]


def unmasked(method: str, data: bytes, *, reply: bool = False) -> Fields:
    """Empty for a method that we have no messages for: its secrets could be anywhere."""
    if method not in METHODS:
        return {}
    try:
        message = GetMessageClass(METHODS[method].output_type if reply else METHODS[method].input_type).FromString(data)
    except DecodeError:
        return {}
    return MessageToDict(message)


def decode(method: str, data: bytes, *, reply: bool = False) -> Fields:
    """The message without its secrets."""
    fields: Fields = masked(unmasked(method, data, reply=reply))
    return fields


def encode(method: str, request: Fields) -> bytes:
    try:
        return ParseDict(request, GetMessageClass(_known(method).input_type)()).SerializeToString()
    except ParseError as error:
        raise ValueError(f"this is no request of {method}: {error}") from None


def changed(method: str, request: Fields, changes: Fields) -> Fields:
    """Those fields of a request that this method takes too, with a merge patch over them."""
    taken = _known(method).input_type.fields_by_camelcase_name
    fields: Fields = _merged({key: value for key, value in request.items() if key in taken}, changes)
    return fields


def altered(method: str, data: bytes, changes: Fields) -> bytes:
    """Apply a merge patch to a request. Fields of a newer protocol stay, except inside one that the patch names."""
    request = GetMessageClass(_known(method).input_type).FromString(data)
    named = {key: value for key, value in MessageToDict(request).items() if key in changes}
    patch = encode(method, _merged(named, changes))
    for key in named:
        request.ClearField(request.DESCRIPTOR.fields_by_camelcase_name[key].name)
    request.MergeFromString(patch)
    return request.SerializeToString()


def _merged(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    before = value if isinstance(value, dict) else {}
    after = before | {key: _merged(before.get(key), change) for key, change in patch.items()}
    return {key: each for key, each in after.items() if each is not None}


def _known(method: str) -> MethodDescriptor:
    if method not in METHODS or METHODS[method].server_streaming:
        raise ValueError(f"{method} is not a CSI call with one reply")
    descriptor: MethodDescriptor = METHODS[method]
    return descriptor
