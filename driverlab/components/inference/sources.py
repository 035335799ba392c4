"""What kind of source a path or an address is, and where a repository keeps its sources."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from driverlab import locations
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
EXAMPLES = re.compile(r"examples?|samples?|demos?|tests?|testdata|e2e|hack")
ASIDE = re.compile(rf"{EXAMPLES.pattern}|docs?|{VERSION}")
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
        likeliest = shlex.quote(os.path.relpath(min(found, key=partial(_unlikeliness, project=path))))
        raise UsageError(
            f"{source} holds several deployments:{listed}",
            f"Give the one that you mean. The likeliest: {locations.command()} init {likeliest}",
        )
    step = _local(found[0]) if found else _manifests(path)
    if not step:
        raise UsageError(
            f"{source} has no component.yaml, and holds no chart, kustomization or manifests.",
            "Give the directory of one of those.",
        )
    return step


def _unlikeliness(path: Path, project: Path) -> tuple[object, ...]:
    """A whole driver comes first; of those a chart, which has the most to check; and then the current, plain one."""
    words = re.split(r"[^a-z0-9]+", path.relative_to(project).as_posix().lower())
    is_special = any(word in ("dev", "windows", "openshift", "alpha", "crds", "rbac", "legacy") for word in words)
    is_current = any(word in ("latest", "stable", "default", "release") for word in words)
    is_driver = _registers(path) or (is_current and _is_kustomization(path))
    return is_special, not is_driver, not (path / "Chart.yaml").exists(), not is_current, len(words), path


def holds_any(folder: Path) -> bool:
    return folder.is_dir() and bool(_local(folder.resolve()) or candidates(folder))


def candidates(folder: Path) -> list[Path]:
    """Return the deployments beneath a directory; if any is a CSI driver's, only those and the kustomizations."""
    found = _newest([each for path in _walk(folder, DEEPEST, ASIDE) for each in _deployments_at(path)])
    if not found:
        beside_docs = (each for path in _walk(folder, DEEPEST, EXAMPLES) for each in _deployments_at(path))
        found = _newest(list(filter(_registers, beside_docs)))
    drivers = [path for path in found if _registers(path)]
    return [path for path in found if path in drivers or _is_kustomization(path)] if drivers else found


def _deployments_at(path: Path) -> list[Path]:
    """A directory with a whole file for each release is not one deployment."""
    step = _local(path)
    releases = [file for file in yaml_files(path) if _version_of(file)] if step and "manifests" in step else []
    return (
        releases if len({_version_of(file) for file in releases if _is_runnable(file)}) > 1 else [path] if step else []
    )


def _is_runnable(file: Path) -> bool:
    return bool(re.search(rb"(?m)^kind: *(DaemonSet|Deployment|StatefulSet)", file.read_bytes()))


def _version_of(path: Path) -> tuple[int, ...]:
    found = re.search(r"(?:^|[-_])v?(\d+(?:\.\d+)+)", path.name)
    return tuple(map(int, found[1].split("."))) if found else ()


def _newest(paths: list[Path]) -> list[Path]:
    """Of the releases that lie in one directory, keep only the last."""
    latest = {path.parent: path for path in sorted(filter(_version_of, paths), key=_version_of)}
    return [path for path in paths if not _version_of(path) or latest[path.parent] == path]


def entered(folder: Path) -> list[Path]:
    inner = (path for path in folder.iterdir() if path.is_dir() and not path.is_symlink())
    return sorted(path for path in inner if not NEVER_ENTERED.fullmatch(path.name) and os.access(path, os.R_OK))


def yaml_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith("."))
    return [path for path in files if path.suffix.lower() in rendering.SUFFIXES]


def _walk(folder: Path, depth: int, aside: re.Pattern[str]) -> Iterator[Path]:
    inners = entered(folder) if depth else []
    for inner in inners:
        if not aside.fullmatch(inner.name):
            yield inner
            yield from [] if (inner / "Chart.yaml").exists() else _walk(inner, depth - 1, aside)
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
    files = [folder] if folder.is_file() else [*folder.glob("templates/**/*"), *yaml_files(folder)]
    return any(file.is_file() and REGISTERS.search(file.read_bytes()) for file in files)


def _objects_in(file: Path) -> list[Object]:
    """Return those that it has the look of. Whether they are sound is found when they are rendered."""
    try:
        found = [data for data, _ in documents(read_text(file), file) if isinstance(data, dict)]
    except UsageError:
        return []
    return [data for data in found if data.get("apiVersion") and data.get("kind")]
