"""Downloading one file, checked against its SHA-256."""

import hashlib
import http.client
import ssl
import tarfile
import urllib.request
from collections.abc import Collection
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import certifi

from driverlab.errors import EnvironmentFailure
from driverlab.progress import working

REMEDY = "Check the network and the proxy variables, and run the command again."


class Unavailable(EnvironmentFailure):
    """The file could not be had at all, as opposed to arriving wrong."""


def download(url: str, target: Path, *, sha256: str | None, quietly: bool = False) -> Path:
    """Fetch url into target. Only a checksum file itself goes without a checksum."""
    name = url.rpartition("/")[2]
    try:
        response = urllib.request.urlopen(url, timeout=20, context=_trust())
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise Unavailable(f"Cannot download {url}: {getattr(error, 'reason', error)}.", REMEDY) from None
    digest, size = hashlib.sha256(), int(response.headers.get("Content-Length") or 0)
    progress = nullcontext(lambda _: None) if quietly else working(f"Downloading {name}", size)
    with response, target.open("wb") as file, progress as advance:
        while True:
            try:
                chunk = response.read(1 << 20)
            except (OSError, http.client.HTTPException) as error:
                raise EnvironmentFailure(f"The download of {url} was cut off: {error}.", REMEDY) from None
            if not chunk:
                break
            digest.update(chunk)
            advance(file.write(chunk))
        if file.tell() < size:
            raise EnvironmentFailure(f"The download of {url} was cut off at {file.tell()} of {size} bytes.", REMEDY)
    if sha256 is not None and digest.hexdigest() != sha256:
        raise EnvironmentFailure(
            f"{url} has the SHA-256 {digest.hexdigest()}, not the expected {sha256}.",
            "It was discarded. Check whether a proxy or a mirror alters downloads.",
        )
    return target


@cache
def _trust() -> ssl.SSLContext:
    """Return the system's authorities, and Mozilla's: python.org's build for macOS comes with none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def unpack_programs(archive: Path, names: Collection[str], folder: Path) -> None:
    """Take the named programs out of a tar archive, wherever they lie in it, and delete the archive."""
    folder.mkdir(exist_ok=True)
    with tarfile.open(archive) as tar:
        for member in tar:
            name = member.name.rpartition("/")[2]
            if name in names and member.isfile() and (content := tar.extractfile(member)):
                (folder / name).write_bytes(content.read())
                (folder / name).chmod(0o755)
    archive.unlink()
    if missing := [name for name in names if not (folder / name).exists()]:
        raise EnvironmentFailure(f"{archive.name} does not contain {', '.join(missing)}.")
