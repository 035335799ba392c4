"""Running a command in a container."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from driverlab.kube.client import Client
from driverlab.kube.failures import ApiError, Unreachable
from driverlab.kube.objects import Object, describe, name_of, namespace_of

STDOUT, STDERR, STATUS = 1, 2, 3


@dataclass(frozen=True)
class Output:
    """How a command ended: its `status`, `stdout` and `stderr`. `text` is its standard output as text."""

    status: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def complaint(self) -> str:
        return (self.stderr or self.stdout).decode(errors="replace").strip()


def execute(
    client: Client, pod: Object, argv: Sequence[str], *, container: str | None = None, timeout: float = 30
) -> Output:
    """Run argv to its end. A cut connection or a timeout is an error, never partial output."""
    from kubernetes.stream import ws_client
    from websocket import WebSocketBadStatusException, WebSocketException

    query = {"command": argv, "stdout": "true", "stderr": "true", **({"container": container} if container else {})}
    path = client.path("v1/Pod", name_of(pod), namespace_of(pod))
    url = f"ws{client.server.removeprefix('http')}{path}/exec?{urlencode(query, doseq=True)}"
    channels = {STDOUT: bytearray(), STDERR: bytearray(), STATUS: bytearray()}
    deadline = time.monotonic() + timeout
    try:
        connection = ws_client.create_websocket(client.configuration, url, client.credentials())
        try:
            while not channels[STATUS]:
                connection.settimeout(max(deadline - time.monotonic(), 0.001))
                frame = connection.recv()
                if not frame:
                    raise WebSocketException("closed before the exit status")
                channels.get(frame[0], bytearray()).extend(frame[1:])
        finally:
            connection.shutdown()
    except WebSocketBadStatusException as error:
        body = (error.resp_body or b"").decode(errors="replace")
        raise ApiError(error.status_code, f"exec in {describe(pod)} was refused: {body}") from None
    except (WebSocketException, OSError) as error:
        raise Unreachable(f"exec in {describe(pod)} did not finish: {error}") from None
    return Output(_exit_status(json.loads(channels[STATUS])), bytes(channels[STDOUT]), bytes(channels[STDERR]))


def _exit_status(status: Object) -> int:
    if status["status"] == "Success":
        return 0
    if status.get("reason") != "NonZeroExitCode":
        raise ApiError(500, status.get("message", "the command could not be started"))
    return next(int(cause["message"]) for cause in status["details"]["causes"] if cause["reason"] == "ExitCode")
