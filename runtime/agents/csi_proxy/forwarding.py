"""Passing calls on as bytes, so that the driver gets every field, known to us or not."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from runtime.agents.csi_proxy.decoding import decode
from runtime.agents.csi_proxy.journal import Call, Journal, Rule

LONGEST_CALL = 3600
OPTIONS = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]


@dataclass(frozen=True)
class Answer:
    code: grpc.StatusCode
    message: str = ""
    data: bytes = b""


def ask(driver: Path, path: str, data: bytes, seconds: float) -> Answer:
    # A new channel for each call: an old one would back off after the driver was down.
    with grpc.insecure_channel(f"unix://{driver}", OPTIONS) as channel:
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
        try:
            return Answer(grpc.StatusCode.OK, data=send(data, timeout=seconds))
        except grpc.RpcError as error:
            return Answer(error.code(), error.details() or "")


class Forwarder(grpc.GenericRpcHandler):
    def __init__(self, driver: Path, journal: Journal) -> None:
        self.driver, self.journal = driver, journal

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any]":
        return grpc.unary_unary_rpc_method_handler(partial(self._carry, details.method))

    def _carry(self, path: str, data: bytes, context: grpc.ServicerContext) -> bytes:
        method = path.rpartition("/")[2]
        call, rule = self.journal.begin(method, decode(method, data))
        action, answers = rule and rule.action, []
        seconds = min(context.time_remaining() or LONGEST_CALL, LONGEST_CALL)
        if rule and action == "hold-before":
            self._hold(call, rule)
        for _ in range({"fail": 0, "repeat": 2}.get(action or "", 1)):
            answer = ask(self.driver, path, data, seconds)
            reply = decode(method, answer.data, reply=True)
            answers.append({"code": answer.code.name, "message": answer.message, "reply": reply})
            self.journal.update(call, answers=list(answers))
        if rule and action == "hold-after":
            self._hold(call, rule)
        if rule and rule.code:
            what = "failed this call" if action == "fail" else "lost the reply"
            answer = Answer(grpc.StatusCode[rule.code], f"driverlab {what}")
        self.journal.update(call, ended=time.time(), code=answer.code.name, message=answer.message)
        if answer.code != grpc.StatusCode.OK:
            context.abort(answer.code, answer.message)
        return answer.data

    def _hold(self, call: Call, rule: Rule) -> None:
        self.journal.update(call, held=time.time())
        rule.released.wait(LONGEST_CALL)
        self.journal.update(call, released=time.time())
