"""Passing calls on to the driver, each under the rule that takes it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from runtime.agents.csi_proxy.asking import UNLIMITED, Answer, ask, relay, remaining
from runtime.agents.csi_proxy.decoding import METHODS, PATHS
from runtime.agents.csi_proxy.journal import Call, Journal, Rule
from runtime.common import serving

# Each held call and each open stream keeps a thread.
WORKERS = 1024


class Forwarder(grpc.GenericRpcHandler):
    def __init__(self, driver: Path, journal: Journal) -> None:
        self.driver, self.journal = driver, journal

    def listen(self, socket: Path) -> grpc.Server:
        # The stock sidecars exit if a connection is taken and not served at once, so the name comes last.
        hidden = socket.with_name(".new")
        server = serving.listen(hidden, [self], WORKERS, UNLIMITED)
        with grpc.insecure_channel(f"unix://{hidden}") as channel:
            grpc.channel_ready_future(channel).result()
        # Each sidecar may run as a user of its own.
        hidden.chmod(0o777)
        hidden.rename(socket)
        return server

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any]":
        path, method = details.method, details.method.rpartition("/")[2]
        if PATHS.get(method) != path:
            # On the wire, every kind of call is a stream in both directions.
            return grpc.stream_stream_rpc_method_handler(partial(self._carry_stream, path, path, b""))
        if METHODS[method].server_streaming:
            return grpc.unary_stream_rpc_method_handler(
                lambda data, caller: self._carry_stream(method, path, data, iter([data]), caller)
            )
        return grpc.unary_unary_rpc_method_handler(partial(self._carry, method))

    def _carry(self, method: str, data: bytes, caller: grpc.ServicerContext) -> bytes:
        call, rule = self._begin(method, data, caller)
        answer, pause = None, None
        if rule and rule.action == "overlap":
            answer = self._ask_twice_at_once(call, data, caller)
        for _ in range(0 if answer else _deliveries(rule)):
            if not caller.is_active():
                break
            answer = ask(self.driver, PATHS[method], data, remaining(caller), caller)
            pause = pause or self.journal.pausing(call)
            self.journal.answered(call, answer.record(method), pause)
        answer = self._end(call, rule, answer, caller)
        if answer.headers and caller.is_active():
            caller.send_initial_metadata(answer.headers)
        _close(caller, answer)
        return answer.data

    def _ask_twice_at_once(self, call: Call, data: bytes, caller: grpc.ServicerContext) -> Answer:
        """Retry a call while it is still running. Its caller gets a success, if there is one."""
        method = call["method"]
        with ThreadPoolExecutor(2) as pool:
            asked = [pool.submit(ask, self.driver, PATHS[method], data, remaining(caller), caller) for _ in range(2)]
        answers = [each.result() for each in asked]
        for answer in answers:
            self.journal.answered(call, answer.record(method))
        return next((each for each in answers if each.code == grpc.StatusCode.OK), answers[-1])

    def _carry_stream(
        self, method: str, path: str, data: bytes, requests: Iterator[bytes], caller: grpc.ServicerContext
    ) -> Iterator[bytes]:
        call, rule = self._begin(method, data, caller)
        answer = None
        try:
            if _deliveries(rule) and caller.is_active():
                answer = yield from relay(self.driver, path, requests, caller)
                self.journal.answered(call, answer.record(method), self.journal.pausing(call))
        finally:
            # gRPC drops a generator whose caller has gone.
            answer = self._end(call, rule, answer, caller)
        _close(caller, answer)

    def _begin(self, method: str, data: bytes, caller: grpc.ServicerContext) -> tuple[Call, Rule | None]:
        call, rule = self.journal.begin(method, data)
        if not caller.add_callback(partial(self.journal.abandon, call)):
            self.journal.abandon(call)
        if rule and rule.action == "hold-before":
            self.journal.hold(call, rule)
        return call, rule

    def _end(self, call: Call, rule: Rule | None, answer: Answer | None, caller: grpc.ServicerContext) -> Answer:
        """What the caller gets."""
        if rule and rule.action == "hold-after":
            self.journal.hold(call, rule)
        if not caller.is_active():
            self.journal.abandon(call)
            code = grpc.StatusCode.DEADLINE_EXCEEDED if remaining(caller) == 0 else grpc.StatusCode.CANCELLED
            answer = Answer(code, "the caller has gone")
        elif answer is None or (rule and rule.code):
            what = "lost the reply" if answer else "failed this call"
            answer = Answer(grpc.StatusCode[(rule and rule.code) or "UNAVAILABLE"], f"driverlab {what}")
        self.journal.update(call, ended=time.time(), code=answer.code.name, message=answer.message)
        return answer


def _deliveries(rule: Rule | None) -> int:
    return {"fail": 0, "repeat": 2}.get(rule.action, 1) if rule else 1


def _close(caller: grpc.ServicerContext, answer: Answer) -> None:
    caller.set_trailing_metadata(answer.trailers)
    if answer.code != grpc.StatusCode.OK:
        caller.abort(answer.code, answer.message)
