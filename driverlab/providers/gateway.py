"""A loopback proxy for the API server, through which Helm and scripts can change only what their environment made."""

import json
import re
import secrets
import select
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import urllib3

from driverlab import pki
from driverlab.kube import Client, KubeError, Object, describe, unless_absent
from driverlab.progress import say
from driverlab.providers import kubeconfigs, ownership
from driverlab.providers.protocol import Access

RESOURCE = re.compile(
    r"(?P<collection>/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/]+)(?=/(?!status$|finalize$)))?/[^/]+)"
    r"(?:/(?P<name>[^/]+)(?:/(?P<subresource>[^/]+).*)?)?/?"
)
# The name is plain text in JSON and in protobuf alike.
REVISION = re.compile(rb"sh\.helm\.release\.v1\.([a-z0-9.-]+)\.v\d+")
CHANGE_NO_OBJECT = ("exec", "attach", "portforward", "proxy", "token")
OF_ONE_HOP = ("host", "authorization", "connection", "content-length", "transfer-encoding", "accept-encoding")
LONGEST_SILENCE = 3600


class Target(NamedTuple):
    collection: str
    namespace: str | None
    name: str | None
    subresource: str | None


def target_of(method: str, url: str) -> Target | None:
    """Return what a request would change, if anything."""
    parts = urlsplit(url)
    match = RESOURCE.fullmatch(parts.path)
    if method in ("GET", "HEAD") or not match or match["subresource"] in CHANGE_NO_OBJECT:
        return None
    return None if "dryRun" in parse_qs(parts.query) else Target(**match.groupdict())


@dataclass
class Guard:
    api: Client
    is_foreign: Callable[[Object], bool]
    note: Callable[[Object, str | None], None]
    removing: bool
    """Whether the command takes things away, and so should go on past what is somebody else's."""
    refused: list[Object] = field(default_factory=list)
    releases: list[Object] = field(default_factory=list)

    def obstacles(self, method: str, url: str, target: Target, body: bytes) -> list[Object]:
        # Helm takes no notice of some refusals, and would go on to run the hooks of somebody else's release.
        if self.refused:
            return self.refused
        found = list(filter(self.is_foreign, self._touched(method, url, target, body)))
        if self.removing and method == "DELETE":
            for obj in found:
                say(f"{describe(obj)} is left alone: this environment did not make it.")
        else:
            self.refused += found
        return found

    def created(self, obj: Object) -> None:
        if uid := obj.get("metadata", {}).get("uid"):
            self.note(obj, uid)
            labels = obj["metadata"].get("labels") or {}
            if obj["kind"] == "Secret" and labels.get("owner") == "helm" and "name" in labels:
                self.releases.append(ownership.release(labels["name"], obj["metadata"]["namespace"]))
                self.note(self.releases[-1], None)

    def _touched(self, method: str, url: str, target: Target, body: bytes) -> list[Object]:
        with unless_absent():
            if target.name:
                return [self.api.request("GET", f"{target.collection}/{target.name}")]
            if method == "DELETE":
                listed = self.api.request("GET", url)
                typed = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")}
                return [typed | item for item in listed["items"] or []]
        if target.collection.endswith("/secrets") and (revision := REVISION.search(body)):
            return [ownership.release(revision[1].decode(), str(target.namespace))]
        return []


@contextmanager
def serving(guard: Guard, name: str, directory: Path) -> Iterator[Access]:
    token, identity = secrets.token_hex(16), pki.issue("driverlab", hosts=["127.0.0.1"])
    with tempfile.TemporaryDirectory(dir=directory) as private:
        identity.save(Path(private), "tls")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{private}/tls.crt", f"{private}/tls.key")
        with _Server(guard, token, context) as server:
            address = {"server": f"https://127.0.0.1:{server.server_port}", "certificate-authority": "tls.crt"}
            config = kubeconfigs.single(name, address, {"token": token})
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield Access(kubeconfigs.save(Path(private, "kubeconfig"), config), guard.refused)
            finally:
                server.shutdown()
                # Removal goes backwards, and a release must be uninstalled while its objects are still there.
                for release in guard.releases:
                    guard.note(release, None)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, guard: Guard, token: str, context: ssl.SSLContext) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.guard, self.token = guard, token


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        # Either side may hang up, as a client does to end a watch.
        with suppress(OSError, urllib3.exceptions.HTTPError):
            self.handle_one_request()

    def log_message(self, format: str, *args: Any) -> None:
        return

    def _answer(self) -> None:
        body, guard = self._body(), self.server.guard
        if not secrets.compare_digest(self.headers.get("Authorization", ""), f"Bearer {self.server.token}"):
            return self._fail(HTTPStatus.UNAUTHORIZED, "This address takes only the token in $KUBECONFIG.")
        try:
            target = target_of(self.command, self.path)
            if target and (obstacles := guard.obstacles(self.command, self.path, target, body)):
                status = HTTPStatus.FORBIDDEN if guard.refused else HTTPStatus.NOT_FOUND
                return self._fail(status, ownership.NotOurs(*obstacles).cause)
            self._forward(body, may_create=bool(target and not target.subresource))
        except KubeError as error:
            self._fail(HTTPStatus.BAD_GATEWAY, str(error))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _forward(self, body: bytes, *, may_create: bool) -> None:
        guard = self.server.guard
        names = [name for name in self.headers if name.lower() not in OF_ONE_HOP]
        headers = {name: ", ".join(self.headers.get_all(name, [])) for name in names}
        if "Upgrade" in self.headers:
            headers["Connection"] = "Upgrade"
        if may_create:
            # Clients decode whichever format comes back, and this one shows what was created.
            headers["Accept"] = "application/json"
        response = guard.api.send(
            self.command, self.path, body=body or None, headers=headers, timeout=LONGEST_SILENCE, stream=True
        )
        try:
            if response.status == HTTPStatus.SWITCHING_PROTOCOLS:
                self._begin(response.status, dict(response.headers))
                return self._tunnel(response)
            parts: Iterator[bytes] = response.stream()
            if may_create and response.status == HTTPStatus.CREATED:
                guard.created(json.loads(content := response.read()))
                parts = iter([content])
            kept = {name: value for name, value in response.headers.items() if name.lower() not in OF_ONE_HOP}
            self._begin(response.status, kept | {"Connection": "close"})
            for part in parts:
                self.wfile.write(part)
        finally:
            response.close()

    def _tunnel(self, response: Any) -> None:
        """Carry an exec's or a port forward's bytes both ways."""
        other = {self.connection: response.connection.sock, response.connection.sock: self.connection}
        while True:
            for end in select.select(list(other), [], [])[0]:
                # More than one TLS record holds, so that nothing waits where `select` cannot see it.
                if not (data := end.recv(1 << 16)):
                    return
                other[end].sendall(data)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _fail(self, status: HTTPStatus, message: str) -> None:
        reply = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status.value, "message": message}
        self._begin(status, {"Content-Type": "application/json", "Connection": "close"})
        self.wfile.write(json.dumps(reply | {"reason": status.phrase.replace(" ", "")}).encode())
