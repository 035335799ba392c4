"""Writing kubeconfig files."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from driverlab.files import write_atomically
from driverlab.pki import KeyPair


def for_certificate(name: str, server: str, authority: bytes, client: KeyPair) -> dict[str, Any]:
    def encoded(pem: bytes) -> str:
        return base64.b64encode(pem).decode()

    user = {"client-certificate-data": encoded(client.certificate), "client-key-data": encoded(client.key)}
    return single(name, {"server": server, "certificate-authority-data": encoded(authority)}, user)


def single(name: str, cluster: dict[str, Any], user: dict[str, Any]) -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def merged(paths: Iterable[Path]) -> dict[str, Any]:
    """Return all the contexts of several files; the first file's is the current one."""
    configs = [yaml.safe_load(path.read_text()) for path in paths]
    sections = {key: [item for config in configs for item in config[key]] for key in ("clusters", "users", "contexts")}
    return {**configs[0], **sections}


def save(path: Path, config: dict[str, Any]) -> Path:
    return write_atomically(path, yaml.safe_dump(config))
