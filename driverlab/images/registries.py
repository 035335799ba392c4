"""Pulling from and pushing to real registries. crane does it, with the user's Docker credentials."""

import subprocess
import tempfile
from pathlib import Path

from driverlab import locations
from driverlab.files import tail, write_atomically
from driverlab.images import archives
from driverlab.images.image import Image
from driverlab.images.layers import digest_of
from driverlab.images.references import Reference
from driverlab.progress import working
from driverlab.toolchain import conda, store
from driverlab.toolchain.downloading import Unavailable

# How long a registry gets to say whether a tag has moved, when there is a cached copy to fall back on.
REVALIDATION_SECONDS = 5


def pull(name: str, architecture: str) -> tuple[Image, bytes]:
    """Return the image, and the manifest that the name stands for: its own, or an index of several platforms'."""
    reference = Reference.parse(name)
    if reference.host.endswith(".invalid"):
        raise Unavailable(f"{name} is in no registry.", "Build it under `images:` in component.yaml.")
    remembered = locations.cache() / "manifests" / store.fingerprint(str(reference))
    known = remembered.read_bytes() if remembered.exists() else None
    if known is None or digest_of(known) != reference.version:
        try:
            # `digest` asks with HEAD, which Docker Hub does not count as a pull.
            current = known and _crane("digest", str(reference), timeout=REVALIDATION_SECONDS).decode().strip()
            if known is None or current != digest_of(known):
                known = _crane("manifest", str(reference))
                write_atomically(remembered, known)
        except Unavailable:
            if known is None:
                raise
    exact = Reference(reference.host, reference.repository, digest_of(known))

    def build(folder: Path) -> None:
        with working(f"Pulling {name}"):
            _crane("pull", f"--platform=linux/{architecture}", "--format=oci", str(exact), str(folder))

    return archives.from_layout(store.entry("image", [exact.version, architecture], build), architecture), known


def push(image: Image, name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, working(f"Pushing {name}"):
        for relative, content in archives.layout(image).items():
            path = Path(scratch, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif isinstance(content, bytes):
                path.write_bytes(content)
        _crane("push", scratch, name)


def _crane(*arguments: str, timeout: float | None = None) -> bytes:
    remedy = "Check the name, the network and `docker login`."
    try:
        done = subprocess.run([conda.bundle("crane") / "bin/crane", *arguments], capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Unavailable("The registry did not answer.", remedy) from None
    if done.returncode:
        raise Unavailable(tail(done.stderr.decode(errors="replace"), 1).removeprefix("Error: "), remedy)
    return done.stdout
