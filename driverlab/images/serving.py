"""A read-only registry. Whatever host an image names, a node asks here and says which host in `ns`."""

import json
import os
import shutil
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, quote, unquote, urlsplit

from driverlab.files import write_atomically
from driverlab.images.references import Reference

if TYPE_CHECKING:
    from driverlab.images.image import Image

ANSWER_SECONDS = 25


class Shelf:
    """The images of one environment: manifests by name, and blobs as links into the cache."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, reference: Reference, image: "Image", top: bytes | None = None) -> None:
        """`top` is the index, if the name stands for one of several platforms' images."""
        from driverlab.images.layers import digest_of

        for content in (image.config, image.manifest, top := top or image.manifest):
            write_atomically(self._path(digest_of(content)), content)
        for layer in image.layers:
            if not self._path(layer.digest).exists():
                # Renamed into place, since two pulls may share a layer.
                link = self._path(f"link {os.getpid()} {threading.get_ident()}")
                link.symlink_to(layer.path)
                link.replace(self._path(layer.digest))
        write_atomically(self._path(str(reference)), digest_of(top))
        self._path(f"failed {reference}").unlink(missing_ok=True)

    def references(self) -> list[Reference]:
        names = [unquote(path.name) for path in self.folder.glob("*")]
        return [Reference.parse(name) for name in names if "/" in name and " " not in name]

    def layer_files(self, reference: Reference) -> list[Path]:
        """Return where in the cache an image's layers lie."""
        if not (found := self.find(reference)):
            return []
        manifest = json.loads(found[1].read_bytes())
        parts = [Reference(reference.host, reference.repository, m["digest"]) for m in manifest.get("manifests", [])]
        own = [self._path(layer["digest"]).resolve() for layer in manifest.get("layers", [])]
        return [*own, *(path for part in parts for path in self.layer_files(part))]

    def note_failure(self, reference: Reference, cause: str) -> None:
        write_atomically(self._path(f"failed {reference}"), cause)

    def failure(self, reference: Reference) -> str | None:
        path = self._path(f"failed {reference}")
        return path.read_text() if path.exists() else None

    def has(self, reference: Reference) -> bool:
        return self._path(str(reference)).exists()

    def find(self, reference: Reference) -> tuple[str, Path] | None:
        """Return the digest and the file of a manifest or a blob."""
        digest = reference.version
        if ":" not in digest:
            digest = self._path(str(reference)).read_text() if self.has(reference) else ""
        return (digest, self._path(digest)) if digest and self._path(digest).is_file() else None

    def _path(self, name: str) -> Path:
        return self.folder / quote(name, safe="")


def registry(
    shelf: Shelf, address: tuple[str, int], pull: Callable[[str], None] = lambda _: None
) -> ThreadingHTTPServer:
    """`pull` is given the name of an image that is not on the shelf, and may put it there."""
    pulling: dict[Reference, threading.Thread] = {}
    lock = threading.Lock()

    def pulled(reference: Reference) -> bool:
        """Say whether its pull has ended, after a wait. Those who ask meanwhile share the one pull."""
        with lock:
            if not (reference in pulling and pulling[reference].is_alive()):
                pulling[reference] = threading.Thread(target=pull, args=[str(reference)], daemon=True)
                pulling[reference].start()
            thread = pulling[reference]
        thread.join(ANSWER_SECONDS)
        return not thread.is_alive()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_HEAD(self) -> Path | None:
            url = urlsplit(self.path)
            repository, kind, version = ["", "", *url.path.removeprefix("/v2/").rsplit("/", 2)][-3:]
            reference = Reference(parse_qs(url.query).get("ns", ["docker.io"])[0], repository, version)
            if kind == "manifests" and not shelf.find(reference) and not pulled(reference):
                # containerd 2 waits only 30 s for an answer, but follows ten redirects.
                self.send_response(307)
                self.send_header("Location", self.path)
                self.send_header("Content-Length", "0")
                self.end_headers()
                return None
            if not (found := shelf.find(reference)):
                self.send_error(404)
                return None
            digest, path = found
            self.send_response(200)
            self.send_header("Content-Type", _media_type(path) if kind == "manifests" else "application/octet-stream")
            self.send_header("Content-Length", str(path.stat().st_size))
            self.send_header("Docker-Content-Digest", digest)
            self.end_headers()
            return path

        def do_GET(self) -> None:
            if path := self.do_HEAD():
                with path.open("rb") as file:
                    shutil.copyfileobj(file, self.wfile, 1 << 20)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def server_bind(self) -> None:
            # HTTPServer's own would look up its name in DNS, which is out of reach here.
            self.socket.bind(self.server_address)

    return Server(address, Handler)


def _media_type(path: Path) -> str:
    manifest = json.loads(path.read_bytes())
    kind = "index" if "manifests" in manifest else "manifest"
    return str(manifest.get("mediaType", f"application/vnd.oci.image.{kind}.v1+json"))
