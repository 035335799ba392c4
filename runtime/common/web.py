"""A small threaded HTTP server around one function."""

import hmac
import json
import logging
import os
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# The API server stores no object above 3 MiB, and a review may carry two.
MAX_BODY = 7 << 20
IDLE_SECONDS = 120
READY_PORT = 8081
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    media: str = "text/plain; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: Any, status: int = 200) -> "Reply":
        return cls(status, json.dumps(value).encode(), "application/json")


Application = Callable[[Request], Reply]


def serve(
    port: int, application: Application, *, tls: Callable[[], ssl.SSLContext] | None = None, host: str = ""
) -> ThreadingHTTPServer:
    """Start serving. `tls` is asked for its context at each connection, so a certificate can change."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        timeout = IDLE_SECONDS
        wbufsize = -1

        def answer(self) -> None:
            length = self.headers.get("Content-Length", "0")
            if not length.isdecimal() or "Transfer-Encoding" in self.headers:
                reply, self.close_connection = Reply(411, b"a Content-Length is required"), True
            elif int(length) > MAX_BODY:
                reply, self.close_connection = Reply(413, b"the body is too large"), True
                self.discard(min(int(length), 8 * MAX_BODY))
            else:
                url = urlsplit(self.path)
                request = Request(
                    self.command, url.path, dict(parse_qsl(url.query)), self.headers, self.rfile.read(int(length))
                )
                try:
                    reply = application(request)
                except Exception:
                    log.exception("%s %s failed", request.method, request.path)
                    reply = Reply(500, b"internal error")
            self.send_response(reply.status)
            for name, value in {
                "Content-Type": reply.media,
                "Content-Length": len(reply.body),
                **reply.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body)

        def discard(self, count: int) -> None:
            """A client that is still sending would see a reset instead of the refusal."""
            while count > 0 and (chunk := self.rfile.read(min(count, 1 << 16))):
                count -= len(chunk)

        def log_message(self, *_: Any) -> None:
            pass

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def server_bind(self) -> None:
            # HTTPServer's own would wait for a DNS lookup of its name.
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.socket.bind(self.server_address)
            self.server_port = self.socket.getsockname()[1]

        def finish_request(self, request: Any, client_address: Any) -> None:
            # The handshake is made here, in the connection's own thread, where a silent client blocks nobody.
            request.settimeout(IDLE_SECONDS)
            try:
                with tls().wrap_socket(request, server_side=True) if tls else request as connection:
                    Handler(connection, client_address, self)
            except OSError as error:
                log.debug("a connection from %s failed: %s", client_address[0], error)

    server = Server((host, port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def show_ready() -> None:
    """Open the port of the pod's readiness probe. On a busy node, a program starts long after its container."""
    serve(READY_PORT, lambda _: Reply(200))


def control(port: int, *operations: Callable[..., Any], host: str = "") -> ThreadingHTTPServer:
    """Serve functions to whoever knows CONTROL_TOKEN: POST /name, with JSON as the body or ?arguments=."""
    token = os.environ["CONTROL_TOKEN"].encode()
    by_name = {operation.__name__: operation for operation in operations}

    def answer(request: Request) -> Reply:
        name = request.path.strip("/")
        if not hmac.compare_digest(request.headers.get("X-Control-Token", "").encode(), token):
            return Reply(403, b"wrong token")
        if name not in by_name:
            return Reply(404, b"no such operation")
        try:
            return Reply.json(by_name[name](**json.loads(request.query.get("arguments") or request.body or "{}")))
        except ValueError as error:
            return Reply(400, str(error).encode())

    return serve(port, answer, host=host)
