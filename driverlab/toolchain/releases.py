"""Programs from their makers' own release downloads, checked against the checksums that are published beside them."""

import os
import re
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from driverlab import locations
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import write_atomically
from driverlab.toolchain import store
from driverlab.toolchain.downloading import Unavailable, download, unpack_programs

KUBERNETES, GITHUB = "https://dl.k8s.io", "https://github.com"
# For so long an answer stands: which release is the latest, or that a download cannot be had.
REMEMBERED_SECONDS = 6 * 3600


def kubernetes_mirror() -> str | None:
    return os.environ.get("DRIVERLAB_K8S_MIRROR", "").rstrip("/") or None


def kubernetes_address(path: str) -> str:
    return f"{kubernetes_mirror() or KUBERNETES}/release/{path}"


def mirrored(url: str) -> str:
    mirror = os.environ.get("DRIVERLAB_GITHUB_MIRROR", "").rstrip("/")
    return mirror + url.removeprefix(GITHUB) if mirror and url.startswith(f"{GITHUB}/") else url


def latest_kubernetes(minor: str | None = None) -> str:
    """Return the latest release of a minor version, or of all. With no network, the one that was latest before."""
    url = kubernetes_address(f"stable-{minor}.txt" if minor else "stable.txt")
    remembered = _note(url, "answer")
    if not _is_recent(remembered):
        try:
            found = re.fullmatch(r"v(1\.\d+\.\d+)", _read(url).strip())
            if not found or (minor and not found[1].startswith(f"{minor}.")):
                raise Unavailable(f"{url} does not name such a release.", "Check the mirror and the proxy variables.")
            write_atomically(remembered, found[1])
        except Unavailable:
            if not remembered.exists():
                raise
            remembered.touch()
    return remembered.read_text()


def kubernetes_program(name: str, version: str, system: str, architecture: str) -> Path:
    url = kubernetes_address(f"v{version}/bin/{system}/{architecture}/{name}")

    def build(folder: Path) -> None:
        (folder / "bin").mkdir()
        download(url, folder / "bin" / name, sha256=published_checksum(f"{url}.sha256", name)).chmod(0o755)

    return store.entry(f"{name}-{version}", url, build) / "bin" / name


def unpack(url: str, checksums: str, names: Collection[str], folder: Path) -> None:
    """Take programs out of a release's archive."""
    archive = url.rpartition("/")[2]
    sha256 = published_checksum(mirrored(checksums), archive)
    unpack_programs(download(mirrored(url), folder / archive, sha256=sha256), names, folder)


def published_checksum(url: str, name: str) -> str:
    """From a file that holds just the one, or lists several as sha256sum does."""
    for checksum, *files in filter(None, map(str.split, _read(url).splitlines())):
        if re.fullmatch("[0-9a-f]{64}", checksum) and [file.lstrip("*./") for file in files] in ([], [name]):
            return checksum
    raise EnvironmentFailure(f"{url} has no checksum for {name}.", "Check the mirror and the proxy variables.")


def own_program(name: str) -> Path | None:
    """Return the user's, from the directory that DRIVERLAB_BINARIES names."""
    if not (named := os.environ.get("DRIVERLAB_BINARIES")):
        return None
    folder = Path(named).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"DRIVERLAB_BINARIES is {named}, which is not a directory.", "Fix it, or unset it.")
    if (folder / name).exists() and not os.access(folder / name, os.X_OK):
        raise UsageError(f"{folder / name} is not executable.", "Run chmod +x on it.")
    return folder / name if (folder / name).exists() else None


def identity(path: Path) -> list[object]:
    """For a recipe: it changes when the file is built again."""
    return [path, path.stat().st_size, path.stat().st_mtime_ns]


def failed_lately(url: str) -> bool:
    """Where there is a fallback, a download that failed is not waited for again at every command."""
    return _is_recent(_note(url, "failure"))


def note_failure(url: str) -> None:
    with suppress(OSError):
        write_atomically(_note(url, "failure"), url)


def _read(url: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        return download(url, Path(scratch, "text"), sha256=None, quietly=True).read_text(errors="replace")


def _note(url: str, kind: str) -> Path:
    return locations.cache() / "releases" / f"{store.fingerprint(mirrored(url))}.{kind}"


def _is_recent(path: Path) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime < REMEMBERED_SECONDS
