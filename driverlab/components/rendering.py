"""Turning manifests and kustomizations into objects. The user's files are only read."""

import copy
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from driverlab import pki
from driverlab.components import commands, kustomizations
from driverlab.components.model import Certificate, Manifest, Patch, Step
from driverlab.errors import ComponentFailure, UsageError
from driverlab.kube import Object, name_of
from driverlab.toolchain import releases, store
from driverlab.toolchain.downloading import download
from driverlab.yamlfiles import documents, dump, dump_all, read_text, substitute

SUFFIXES = (".yaml", ".yml", ".json")
POD_SPECS = {
    "Pod": "spec",
    "CronJob": "spec.jobTemplate.spec.template.spec",
    **dict.fromkeys(("DaemonSet", "Deployment", "StatefulSet", "ReplicaSet", "Job"), "spec.template.spec"),
}
SHAPES: dict[str, type] = {
    **dict.fromkeys(("apiVersion", "kind", "metadata.name", "metadata.namespace", "volumes.[].name"), str),
    **dict.fromkeys(("metadata.labels", "metadata.annotations"), dict),
    **{
        f"{containers}.[].{field}": str
        for containers in ("containers", "initContainers")
        for field in ("name", "image", "env.[].name", "volumeMounts.[].mountPath")
    },
    **{
        f"{containers}.[].{field}": list
        for containers in ("containers", "initContainers")
        for field in ("command", "args")
    },
}
SHAPE_NAMES = {str: "text; put it in quotes", list: "a list", dict: "a mapping of keys"}
ORIGIN = "driverlab/from"
"""The annotation by which an object stands for its namesake in another file."""
MATCHED = "driverlab/patch-"
T = TypeVar("T")


def parse(text: str, source: object, *, chart: bool = False) -> list[Object]:
    """Helm creates a `chart`'s objects, so they may have generateName in place of a name."""
    objects = []
    for data, node in documents(text, source):
        listed = isinstance(data, dict) and str(data.get("kind")).endswith("List") and "items" in data
        for obj in (data["items"] or []) if listed and isinstance(data["items"], list | None) else [data]:
            where = f"{source}:{node.start_mark.line + 1}"
            if not is_object(obj, named_by=("name", "generateName") if chart else ("name",)):
                raise UsageError(
                    f"{where}: this is not a Kubernetes object.", "It needs apiVersion, kind and metadata.name."
                )
            for mistake in _misshapen(obj):
                raise UsageError(f"{where}: {obj['kind']} {obj['metadata'].get('name', '')}: {mistake}")
            objects.append(obj)
    return objects


def is_object(data: Any, named_by: Sequence[str] = ("name",)) -> bool:
    metadata = data.get("metadata") if isinstance(data, dict) else None
    named = isinstance(metadata, dict) and any(map(metadata.get, named_by))
    return bool(named and data.get("apiVersion") and data.get("kind"))


def _misshapen(obj: Object) -> Iterator[str]:
    """In the fields that driverlab itself reads. The API server judges the rest."""
    for path, shape in SHAPES.items():
        if path.startswith(("apiVersion", "kind", "metadata")):
            yield from _against(obj, path.split("."), shape, "")
        elif obj["kind"] in POD_SPECS:
            yield from _against(obj, f"{POD_SPECS[obj['kind']]}.{path}".split("."), shape, "")


def _against(value: Any, keys: list[str], shape: type, at: str) -> Iterator[str]:
    wanted: Any = shape if not keys else list if keys[0] == "[]" else dict
    if value is not None and not isinstance(value, wanted):
        yield f"{at.lstrip('.')} must be {SHAPE_NAMES[wanted]}."
    elif value and keys and keys[0] == "[]":
        for index, item in enumerate(value):
            yield from _against("" if item is None else item, keys[1:], shape, f"{at}[{index}]")
    elif value and keys:
        yield from _against(value.get(keys[0]), keys[1:], shape, f"{at}.{keys[0]}")


def read(path: Path) -> list[Object]:
    """Return the objects in a file, or in the YAML and JSON files of a directory."""
    return [_from_origin(obj, path if path.is_dir() else path.parent) for obj in _as_written(path)]


def _from_origin(obj: Object, directory: Path) -> Object:
    if not (origin := (obj["metadata"].get("annotations") or {}).get(ORIGIN)):
        return obj
    path, kind, name = (directory / str(origin)).resolve(), obj["kind"], name_of(obj)
    namesakes = [each for each in (_as_written(path) if path.exists() else []) if name_of(each) == name]
    if not (found := next((each for each in namesakes if each["kind"] == kind), None)):
        raise UsageError(
            f"The {kind} {name} is to be read from {path}, and is not there.",
            f"Put it there, or change its annotation {ORIGIN} in {directory}.",
        )
    found["metadata"].pop("namespace", None)
    if namespace := obj["metadata"].get("namespace"):
        found["metadata"]["namespace"] = namespace
    return found


def _as_written(path: Path) -> list[Object]:
    files = [path]
    if path.is_dir():
        files = [f for f in sorted(path.iterdir()) if f.suffix.lower() in SUFFIXES and not f.name.startswith(".")]
        if any(file.stem == "kustomization" for file in files):
            raise UsageError(f"{path} is a kustomization.", "Install it with `kustomize:` instead of `manifests:`.")
    objects = _from_each(files, lambda file: parse(read_text(file), file))
    if not objects:
        raise UsageError(f"{path} holds no Kubernetes object.", "Check the path.")
    return objects


def located(manifest: Manifest) -> Path:
    if manifest.path:
        return manifest.path

    def build(folder: Path) -> None:
        download(releases.mirrored(str(manifest.url)), folder / "manifest.yaml", sha256=manifest.sha256)

    return store.entry("manifest", manifest.sha256, build) / "manifest.yaml"


def of_step(step: Step, own: Path, private: Path, kubectl: Path) -> list[Object]:
    """Return the objects of a step that has manifests or a kustomization, in a component whose directory is `own`."""
    if isinstance(step.kustomize, Path):
        kustomizations.require_small(step.kustomize)
    if isinstance(step.kustomize, Path) and step.certificate:
        return kustomized(_with_certificate(step.kustomize, step.certificate, own, private), kubectl)
    if step.kustomize:
        return kustomized(step.kustomize, kubectl)
    return _from_each(step.manifests or [], lambda manifest: read(located(manifest)))


def _from_each(sources: Iterable[T], objects_in: Callable[[T], list[Object]]) -> list[Object]:
    """The mistakes of all of them are reported at once."""
    objects, mistakes = [], []
    for source in sources:
        try:
            objects += objects_in(source)
        except UsageError as error:
            mistakes.append(str(error))
    if mistakes:
        raise UsageError("\n".join(mistakes))
    return objects


def _with_certificate(folder: Path, certificate: Certificate, own: Path, private: Path) -> Path:
    """Return the directory in a copy with the certificate, which `private` keeps so that a redeploy changes nothing."""
    if not (folder.is_relative_to(own) and certificate.output.is_relative_to(own)):
        raise UsageError(f"{own}: with a certificate, kustomize and output must lie in the component's own directory.")
    name = f"{certificate.service}.{certificate.namespace}"
    if not (private / f"{name}.crt").exists():
        pki.service_certificate(certificate.service, certificate.namespace).save(private, name)
    shutil.rmtree(private / "copy", ignore_errors=True)
    shutil.copytree(own, private / "copy")
    pki.KeyPair.load(private, name).save(private / "copy" / certificate.output.relative_to(own), "tls")
    return private / "copy" / folder.relative_to(own)


def kustomized(folder: Path | str, kubectl: Path) -> list[Object]:
    # A remote base needs git, with the user's own logins and proxies.
    environment = {**os.environ, "KUBECONFIG": os.devnull, "GIT_TERMINAL_PROMPT": "0"}
    try:
        return parse(commands.run([kubectl, "kustomize", folder], environment), folder)
    except ComponentFailure as failure:
        raise UsageError(failure.cause) from None


def patched(objects: list[Object], patches: Sequence[Patch], kubectl: Path) -> list[Object]:
    """Apply patches with the real kustomize. One whose target is not among the objects changes nothing."""
    named = [obj for obj in objects if obj["metadata"].get("name")]
    if not patches or not named:
        return objects
    entries = [{"patch": dump(_body(patch)), "target": target_of(patch)} for patch in patches]
    changed = _patched(dump_all(named), dump({"resources": ["objects.yaml"], "patches": entries}), kubectl)
    return copy.deepcopy(changed) + [obj for obj in objects if not obj["metadata"].get("name")]


@functools.lru_cache(32)
def _patched(objects: str, kustomization: str, kubectl: Path) -> list[Object]:
    """Remembered, since a step is rendered once before there is a cluster and once for it."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "objects.yaml").write_text(objects, encoding="utf-8")
        Path(scratch, "kustomization.yaml").write_text(kustomization, encoding="utf-8")
        return kustomized(Path(scratch), kubectl)


def matching(objects: list[Object], patches: Sequence[Patch], kubectl: Path) -> set[int]:
    """Return the indexes of the patches whose targets are among the objects, as kustomize itself judges that."""
    marks = [
        Patch(
            patch={
                "apiVersion": "v1",
                "kind": "Any",
                "metadata": {"name": "any", "annotations": {f"{MATCHED}{n}": "x"}},
            },
            target=target_of(patch),
        )
        for n, patch in enumerate(patches)
    ]
    heads = [{key: obj[key] for key in ("apiVersion", "kind", "metadata")} for obj in objects]
    keys = {key for obj in patched(heads, marks, kubectl) for key in obj["metadata"].get("annotations") or {}}
    return {n for n in range(len(patches)) if f"{MATCHED}{n}" in keys}


def target_of(patch: Patch) -> dict[str, str]:
    if patch.target:
        return patch.target
    body = _body(patch)
    if not (isinstance(body, dict) and body.get("kind") and (body.get("metadata") or {}).get("name")):
        raise UsageError("A patch does not say what it applies to.", "Give it a target, or a kind and a name.")
    return {"kind": body["kind"], "name": body["metadata"]["name"]}


def _body(patch: Patch) -> Any:
    body = read_text(patch.path) if patch.path else patch.patch
    if isinstance(body, str):
        return next((data for data, _ in documents(body, patch.path or "a patch")), None)
    return body


def with_settings(data: Any, settings: Mapping[str, str]) -> Any:
    """Fill in each ${NAME} that is a setting. Others stay: manifests often hold shell scripts."""
    return substitute(data, settings)
