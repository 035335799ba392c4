"""What kind of source a path or an address is, and where a repository keeps its sources."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from driverlab.components import kustomizations, rendering
from driverlab.errors import UsageError
from driverlab.images.layers import digest_of
from driverlab.kube import Object, pod_spec
from driverlab.toolchain.downloading import download
from driverlab.yamlfiles import documents, is_address, read_text

ARCHIVES = (".tgz", ".tar.gz")
DEEPEST = 4
NEVER_ENTERED = re.compile(r"\..*|vendor|node_modules|third_party|driverlab-rep(ort|ro)")
VERSION = r"v?\d+\.\d+.*"
# These hold examples and old releases, not the deployment.
ASIDE = re.compile(rf"examples?|samples?|demos?|docs?|tests?|testdata|e2e|hack|{VERSION}")
REGISTERS = re.compile(rb"plugins_registry|kubelet-registration-path")
StepKeys = dict[str, Any]
"""An install step, as component.yaml has it."""


def split(sources: str) -> list[str]:
    """Several sources are given with commas between them."""
    return [sources] if os.path.exists(sources) else sources.split(",")


def is_source(text: str) -> bool:
    """Say whether this is something to infer a component from, and not a component's own file or directory."""
    first = split(text)[0]
    path = Path(first).expanduser()
    if is_address(first) or path.is_dir():
        return is_address(first) or not (path / "component.yaml").exists()
    return path.is_file() and (first.endswith(ARCHIVES) or bool(_objects_in(path)))


def step_for(source: str) -> StepKeys:
    if is_address(source):
        return _remote(source)
    path = Path(source).expanduser().resolve()
    if not path.exists():
        raise UsageError(f"{source} does not exist.", "Give a chart, a kustomization, or manifests.")
    if step := _local(path):
        return step
    found = candidates(path)
    if len(found) > 1:
        listed = "".join(f"\n  {os.path.relpath(each)}" for each in found)
        raise UsageError(f"{source} holds several deployments:{listed}", "Give the one that you mean.")
    step = _local(found[0]) if found else _manifests(path)
    if not step:
        raise UsageError(
            f"{source} has no component.yaml, and holds no chart, kustomization or manifests.",
            "Give the directory of one of those.",
        )
    return step


def holds_any(folder: Path) -> bool:
    return folder.is_dir() and bool(_local(folder.resolve()) or candidates(folder))


def candidates(folder: Path) -> list[Path]:
    """Return the deployments beneath a directory; if any is a CSI driver's, only those and the kustomizations."""
    found = [path for path in _walk(folder, DEEPEST) if _local(path)]
    drivers = [path for path in found if _registers(path)]
    return [path for path in found if path in drivers or _is_kustomization(path)] if drivers else found


def entered(folder: Path) -> list[Path]:
    inner = (path for path in folder.iterdir() if path.is_dir() and not path.is_symlink())
    return sorted(path for path in inner if not NEVER_ENTERED.fullmatch(path.name) and os.access(path, os.R_OK))


def yaml_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith("."))
    return [path for path in files if path.suffix.lower() in rendering.SUFFIXES]


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    inners = entered(folder) if depth else []
    for inner in inners:
        if not ASIDE.fullmatch(inner.name):
            yield inner
            yield from [] if (inner / "Chart.yaml").exists() else _walk(inner, depth - 1)
    # A chart may be kept only in a directory for each version.
    charts = [inner for inner in inners if (inner / "Chart.yaml").exists()]
    if charts and all(re.fullmatch(VERSION, chart.name) for chart in charts):
        yield max(charts, key=lambda chart: [int(number) for number in re.findall(r"\d+", chart.name)])


def _local(path: Path) -> StepKeys | None:
    if path.name == "Chart.yaml" or path.name in kustomizations.NAMES:
        path = path.parent
    if path.name.endswith(ARCHIVES) or (path / "Chart.yaml").exists():
        return _helm(path, _chart_name(path))
    if _is_kustomization(path):
        return {"kustomize": path}
    if path.is_file():
        return {"manifests": [path]}
    return _manifests(path) if any(pod_spec(obj) for file in yaml_files(path) for obj in _objects_in(file)) else None


def _manifests(folder: Path) -> StepKeys | None:
    """A file that is meant as a manifest stays in even if it is broken, so that its mistake is reported."""
    files = yaml_files(folder)
    meant = [file for file in files if re.search(rb"""(?m)(^|[{,]\s*)["']?apiVersion""", file.read_bytes())]
    meant = [file for file in files if file in meant or _objects_in(file)]
    return {"manifests": [folder] if meant == files else meant} if meant else None


def _remote(address: str) -> StepKeys:
    base, _, name = address.partition("#")
    if name and base.startswith("http"):
        return _helm(name, name, repo=base)
    if address.startswith("oci://") or address.endswith(ARCHIVES):
        return _helm(address, address.rpartition("/")[2])
    if not address.endswith(rendering.SUFFIXES):
        return {"kustomize": address}
    with tempfile.TemporaryDirectory() as scratch:
        digest = digest_of(download(address, Path(scratch, "manifest"), sha256=None))
    return {"manifests": [{"url": address, "sha256": digest.rpartition(":")[2]}]}


def _helm(chart: Path | str, name: str, **more: str) -> StepKeys:
    release = as_name(re.sub(r"(-v?\d+\.\d+.*|[:@].*|\.tgz|\.tar\.gz)$", "", name))
    return {"helm": {**more, "chart": chart, "release": release, "namespace": release}}


def _chart_name(path: Path) -> str:
    """A chart's directory may be named anything, such as `chart` or its version."""
    file = path / "Chart.yaml"
    facts = next((data for data, _ in documents(read_text(file), file)), None) if file.is_file() else None
    return str(facts.get("name") or path.name) if isinstance(facts, dict) else path.name


def as_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "component"


def _is_kustomization(path: Path) -> bool:
    return any((path / name).exists() for name in kustomizations.NAMES)


def _registers(folder: Path) -> bool:
    files = [*folder.glob("templates/**/*"), *yaml_files(folder)]
    return any(file.is_file() and REGISTERS.search(file.read_bytes()) for file in files)


def _objects_in(file: Path) -> list[Object]:
    """Return those that it has the look of. Whether they are sound is found when they are rendered."""
    try:
        found = [data for data, _ in documents(read_text(file), file) if isinstance(data, dict)]
    except UsageError:
        return []
    return [data for data in found if data.get("apiVersion") and data.get("kind")]
