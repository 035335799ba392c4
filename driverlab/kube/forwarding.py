"""HTTP to a port on a pod's loopback, through the API server and the kubelet as `kubectl port-forward` goes."""

import io
from http.client import HTTPConnection
from typing import Any

from driverlab.kube.client import Client
from driverlab.kube.objects import Object, name_of, namespace_of

DATA = b"\0"


class ForwardedConnection(HTTPConnection):
    """Whatever goes wrong on the way is an OSError."""

    def __init__(self, client: Client, pod: Object, port: int) -> None:
        super().__init__("localhost", port)
        self._client, self._path = client, client.path("v1/Pod", name_of(pod), namespace_of(pod))

    def connect(self) -> None:
        from kubernetes.stream import ws_client
        from websocket import WebSocketException

        client = self._client
        url = f"ws{client.server.removeprefix('http')}{self._path}/portforward?ports={self.port}"
        try:
            websocket = ws_client.create_websocket(client.configuration, url, client.credentials())
        except WebSocketException as error:
            raise ConnectionError(str(error)) from None
        self.sock = _Stream(websocket)
        self.sock.settimeout(self.timeout)

    def set_timeout(self, seconds: float) -> None:
        self.timeout = seconds
        if self.sock:
            self.sock.settimeout(seconds)


class _Stream:
    """As much of a socket as http.client uses."""

    def __init__(self, websocket: Any) -> None:
        self._websocket = websocket
        self._opened: set[bytes] = set()
        self._unread = b""

    def settimeout(self, seconds: float | None) -> None:
        self._websocket.settimeout(seconds)

    def sendall(self, data: bytes) -> None:
        self._guarded(self._websocket.send_binary, DATA + data)

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def close(self) -> None:
        self._websocket.shutdown()

    def receive(self, most: int) -> bytes:
        while not self._unread:
            if not (frame := self._guarded(self._websocket.recv)):
                return b""
            channel, data = frame[:1], frame[1:]
            if channel not in self._opened:
                # Each channel begins with the port's number.
                self._opened.add(channel)
                data = data[2:]
            if channel != DATA and data:
                raise ConnectionError(data.decode(errors="replace"))
            self._unread = data
        taken, self._unread = self._unread[:most], self._unread[most:]
        return taken

    def _guarded(self, function: Any, *arguments: bytes) -> Any:
        from websocket import WebSocketException

        try:
            return function(*arguments)
        except WebSocketException as error:
            raise ConnectionError(str(error)) from None


class _Reader(io.RawIOBase):
    def __init__(self, stream: _Stream) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.receive(len(buffer))
        buffer[: len(data)] = data
        return len(data)
