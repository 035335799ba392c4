"""Calls that the harness makes itself, straight to the driver and past every rule."""

from pathlib import Path
from typing import Any

from runtime.agents.csi_proxy import decoding
from runtime.agents.csi_proxy.asking import ask
from runtime.agents.csi_proxy.decoding import Fields
from runtime.agents.csi_proxy.journal import Journal


class Sender:
    def __init__(self, driver: Path, journal: Journal) -> None:
        self.driver, self.journal = driver, journal

    def send(self, method: str, request: Fields, timeout: float = 30, record: bool = False) -> dict[str, Any]:
        """Send a request that is given as protobuf's JSON."""
        return self._deliver(method, decoding.encode(method, request), timeout, record)

    def resend(
        self,
        call_id: str,
        changes: Fields | None = None,
        method: str | None = None,
        timeout: float = 30,
        record: bool = False,
    ) -> dict[str, Any]:
        """Send a recorded call again, with its secrets.

        `changes` is a merge patch. Another `method` gets those of the call's fields that its own request has too.
        """
        first, data = self.journal.original(call_id)
        method = method or first
        if method != first:
            data = decoding.encode(method, decoding.changed(method, decoding.unmasked(first, data), changes or {}))
        elif changes:
            data = decoding.altered(method, data, changes)
        return self._deliver(method, data, timeout, record)

    def _deliver(self, method: str, data: bytes, timeout: float, record: bool) -> dict[str, Any]:
        call = self.journal.begin(method, data, sent=True)[0] if record else None
        answer = ask(self.driver, decoding.PATHS[method], data, timeout).record(method)
        if call:
            self.journal.update(call, answers=[answer], **{key: answer[key] for key in ("ended", "code", "message")})
        return answer
