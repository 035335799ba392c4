"""Turning manifests and kustomizations into objects. The user's files are only read."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from driverlab.components import commands
from driverlab.components.model import Manifest, Patch
from driverlab.errors import ComponentFailure, UsageError
from driverlab.kube import Object
from driverlab.toolchain import store
from driverlab.toolchain.downloading import download
from driverlab.yamlfiles import documents, dump, dump_all, read_text, substitute

SUFFIXES = (".yaml", ".yml", ".json")


def parse(text: str, source: object) -> list[Object]:
    objects = []
    for data, node in documents(text, source):
        listed = isinstance(data, dict) and str(data.get("kind")).endswith("List") and "items" in data
        for obj in (data["items"] or []) if listed else [data]:
            metadata = obj.get("metadata") if isinstance(obj, dict) else None
            if not (isinstance(metadata, dict) and metadata.get("name") and obj.get("apiVersion") and obj.get("kind")):
                raise UsageError(
                    f"{source}:{node.start_mark.line + 1}: this is not a Kubernetes object.",
                    "It needs apiVersion, kind and metadata.name.",
                )
            objects.append(obj)
    return objects


def read(path: Path) -> list[Object]:
    """The objects in a file, or in the YAML and JSON files of a folder."""
    files = [path]
    if path.is_dir():
        files = [f for f in sorted(path.iterdir()) if f.suffix.lower() in SUFFIXES and not f.name.startswith(".")]
        if any(file.stem == "kustomization" for file in files):
            raise UsageError(f"{path} is a kustomization.", "Install it with `kustomize:` instead of `manifests:`.")
    objects = [obj for file in files for obj in parse(read_text(file), file)]
    if not objects:
        raise UsageError(f"{path} holds no Kubernetes object.", "Check the path.")
    return objects


def located(manifest: Manifest) -> Path:
    if manifest.path:
        return manifest.path

    def build(folder: Path) -> None:
        download(str(manifest.url), folder / "manifest.yaml", sha256=manifest.sha256)

    return store.entry("manifest", manifest.sha256, build) / "manifest.yaml"


def kustomized(folder: Path, kubectl: Path) -> list[Object]:
    try:
        return parse(commands.run([kubectl, "kustomize", folder], {}), folder)
    except ComponentFailure as failure:
        raise UsageError(failure.cause) from None


def patched(objects: list[Object], patches: Sequence[Patch], kubectl: Path) -> list[Object]:
    """Apply patches with the real kustomize. One whose target is not among the objects changes nothing."""
    if not patches or not objects:
        return objects
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "objects.yaml").write_text(dump_all(objects))
        kustomization = {"resources": ["objects.yaml"], "patches": [_targeted(patch) for patch in patches]}
        Path(scratch, "kustomization.yaml").write_text(dump(kustomization))
        return kustomized(Path(scratch), kubectl)


def _targeted(patch: Patch) -> Object:
    body: Any = read_text(patch.path) if patch.path else patch.patch
    if isinstance(body, str):
        body = next((data for data, _ in documents(body, patch.path or "a patch")), None)
    target = patch.target
    if not target:
        if not (isinstance(body, dict) and body.get("kind") and body.get("metadata", {}).get("name")):
            raise UsageError("A patch does not say what it applies to.", "Give it a target, or a kind and a name.")
        target = {"kind": body["kind"], "name": body["metadata"]["name"]}
    return {"patch": dump(body), "target": target}


def with_settings(data: Any, settings: Mapping[str, str]) -> Any:
    """Fill in each ${NAME} that is a setting. Others stay: manifests often hold shell scripts."""
    return substitute(data, settings)
