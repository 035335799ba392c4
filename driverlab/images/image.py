"""An image: a manifest, a configuration and layers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from driverlab.images.layers import Layer, digest_of

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
TAG_PREFIX = "driverlab-"
PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Image:
    manifest: bytes
    config: bytes
    layers: tuple[Layer, ...]

    @classmethod
    def empty(cls, architecture: str) -> "Image":
        config = {"os": "linux", "architecture": architecture, "config": {"Env": [PATH]}}
        return cls.of({**config, "rootfs": {"type": "layers", "diff_ids": []}}, ())

    @classmethod
    def of(cls, config: dict[str, Any], layers: tuple[Layer, ...]) -> "Image":
        encoded = json.dumps(config, sort_keys=True).encode()
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": {"mediaType": CONFIG, "digest": digest_of(encoded), "size": len(encoded)},
            "layers": [{"mediaType": x.media_type, "digest": x.digest, "size": x.path.stat().st_size} for x in layers],
        }
        return cls(json.dumps(manifest).encode(), encoded, layers)

    @property
    def digest(self) -> str:
        return digest_of(self.manifest)

    @property
    def tag(self) -> str:
        """A tag that changes with the content, so that a node never runs a stale copy."""
        return f"{TAG_PREFIX}{self.digest[7:23]}"

    def extended(self, *layers: Layer, env: Sequence[str] = (), **settings: Any) -> "Image":
        """Return this image with more uncompressed layers on top, and settings such as Entrypoint replaced."""
        config = json.loads(self.config)
        config.pop("history", None)
        config["rootfs"]["diff_ids"] += [layer.digest for layer in layers]
        before = config.get("config") or {}
        variables = {variable.partition("=")[0]: variable for variable in (*(before.get("Env") or []), *env)}
        config["config"] = {**before, **settings, "Env": list(variables.values())}
        return Image.of(config, (*self.layers, *layers))
