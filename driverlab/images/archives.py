"""Images as files: OCI layouts and archives, and what `docker save` writes."""

import json
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driverlab.errors import UsageError
from driverlab.images.image import MANIFEST, Image
from driverlab.images.layers import UNCOMPRESSED, Entries, Layer, digest_of
from driverlab.toolchain import store


def layout(image: Image, names: Sequence[str] = ()) -> Entries:
    """Return the files of an OCI layout, from which containerd imports the image under each name."""
    descriptor = {
        "mediaType": json.loads(image.manifest).get("mediaType", MANIFEST),
        "digest": image.digest,
        "size": len(image.manifest),
    }
    named = [{**descriptor, "annotations": {"io.containerd.image.name": name}} for name in names]
    return {
        "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
        "index.json": json.dumps({"schemaVersion": 2, "manifests": named or [descriptor]}).encode(),
        **{_blob(digest_of(content)): content for content in (image.manifest, image.config)},
        **{_blob(layer.digest): layer.path for layer in image.layers},
    }


def from_layout(folder: Path, architecture: str) -> Image:
    content = (folder / "index.json").read_bytes()
    while "manifests" in (manifest := json.loads(content)):
        present = [m for m in manifest["manifests"] if (folder / _blob(m["digest"])).exists()]
        fitting = [m for m in present if m.get("platform", {}).get("architecture", architecture) == architecture]
        if not fitting:
            raise ValueError(f"it has no image for {architecture}")
        content = (folder / _blob(fitting[0]["digest"])).read_bytes()
    layers = tuple(Layer(folder / _blob(x["digest"]), x["digest"], x["mediaType"]) for x in manifest["layers"])
    return Image(content, (folder / _blob(manifest["config"]["digest"])).read_bytes(), layers)


def from_archive(path: Path, architecture: str) -> Image:
    def build(folder: Path) -> None:
        with tarfile.open(path) as tar:
            for member in tar:
                target = (folder / member.name).resolve()
                if target.is_relative_to(folder) and not member.isdir() and (content := tar.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        while chunk := content.read(1 << 20):
                            file.write(chunk)

    try:
        folder = store.entry("archive", digest_of(path), build)
        if (folder / "index.json").exists():
            return from_layout(folder, architecture)
        saved: dict[str, Any] = json.loads((folder / "manifest.json").read_bytes())[0]
        layers = tuple(_layer(folder / name) for name in saved["Layers"])
        return Image.of(json.loads((folder / saved["Config"]).read_bytes()), layers)
    except (OSError, ValueError, KeyError, IndexError, tarfile.TarError) as error:
        raise UsageError(f"{path} is not an image archive: {error}", "Make one with `docker save`.") from None


def _layer(path: Path) -> Layer:
    with path.open("rb") as file:
        return Layer(path, digest_of(path), UNCOMPRESSED + "+gzip" * (file.read(2) == b"\x1f\x8b"))


def _blob(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"
