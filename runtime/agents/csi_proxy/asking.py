"""One call to the driver, as bytes, so that it gets every field, known to us or not."""

import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from runtime.agents.csi_proxy.decoding import decode

LARGEST_METADATA = 16 << 20
# Limits are for the driver and its callers to set.
UNLIMITED = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_metadata_size", LARGEST_METADATA),
    ("grpc.absolute_max_metadata_size", LARGEST_METADATA),
]
OPTIONS = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1), *UNLIMITED]
# gRPC reports a call without a deadline as having one that is centuries away.
NO_DEADLINE = 1e9
DETAILS = "grpc-status-details-bin"
Metadata = tuple[tuple[str, str | bytes], ...]


@dataclass(frozen=True)
class Answer:
    code: grpc.StatusCode
    message: str = ""
    data: bytes = b""
    headers: Metadata = ()
    trailers: Metadata = ()
    began: float = field(default_factory=time.time)
    ended: float = field(default_factory=time.time)

    def record(self, method: str) -> dict[str, Any]:
        return {
            "code": self.code.name,
            "message": self.message,
            "reply": decode(method, self.data, reply=True),
            "began": self.began,
            "ended": self.ended,
            "details": any(key == DETAILS for key, _ in self.trailers),
        }


def ask(driver: Path, path: str, data: bytes, seconds: float | None, caller: Any = None) -> Answer:
    """With the `caller`'s context, the call carries its metadata, and is cancelled when the caller goes."""
    began = time.time()
    with _channel(driver) as channel:
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
        call = send.future(data, timeout=seconds, metadata=caller and caller.invocation_metadata())
        _tie(call, caller)
        return _answer(call, call.result() if call.code() == grpc.StatusCode.OK else b"", began)


def relay(driver: Path, path: str, requests: Iterable[bytes], caller: Any) -> Generator[bytes, None, Answer]:
    """Pass on each message of a stream as it comes."""
    began = time.time()
    with _channel(driver) as channel:
        send: grpc.StreamStreamMultiCallable[bytes, bytes] = channel.stream_stream(path)
        call = send(iter(requests), timeout=remaining(caller), metadata=caller.invocation_metadata())
        _tie(call, caller)
        try:
            if headers := call.initial_metadata():
                caller.send_initial_metadata(headers)
            yield from call
        except grpc.RpcError:
            pass
        return _answer(call, b"", began)


def remaining(caller: grpc.ServicerContext) -> float | None:
    seconds = caller.time_remaining()
    return seconds if seconds is not None and seconds < NO_DEADLINE else None


def _channel(driver: Path) -> grpc.Channel:
    # A new channel for each call: an old one would back off after the driver was down.
    return grpc.insecure_channel(f"unix://{driver}", OPTIONS)


def _tie(call: Any, caller: Any) -> None:
    if caller and not caller.add_callback(call.cancel):
        call.cancel()


def _answer(call: Any, data: bytes, began: float) -> Answer:
    headers, trailers = tuple(call.initial_metadata() or ()), tuple(call.trailing_metadata() or ())
    return Answer(call.code(), call.details() or "", data, headers, trailers, began)
