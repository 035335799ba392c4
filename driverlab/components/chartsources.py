"""Getting a chart, with its dependencies, from wherever it is published. The user's own directory is only read."""

import functools
import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from driverlab.components import commands
from driverlab.components.model import Helm
from driverlab.errors import ComponentFailure, UsageError
from driverlab.files import write_atomically
from driverlab.images.layers import digest_of
from driverlab.progress import working
from driverlab.toolchain import conda, store
from driverlab.toolchain.downloading import Unavailable
from driverlab.yamlfiles import documents, dump, read_text, written

ARCHIVE = "chart.tgz"
ONE_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+]\S+)?")
# Helm would store these in the release, which has a size limit.
REPORTS = ("driverlab-report", "driverlab-repro")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def located(step: Helm, settings: Sequence[str] = ()) -> Path:
    """Return a directory or an archive on this machine that Helm can install as it is.

    `settings` are those of --set.
    """
    if not isinstance(step.chart, Path):
        return _pulled(step.chart, step.repo, step.version)
    files = [data for path in step.values_files for data, _ in documents(read_text(path), path)]

    def is_given(key: str) -> bool:
        in_values = any(_at(values, key) is not None for values in (step.values, *files))
        return in_values or any(f"{key}=" in each for each in (*step.set, *settings))

    return _completed(step.chart, is_given)


def _completed(folder: Path, is_given: Callable[[str], bool], chain: tuple[Path, ...] = ()) -> Path:
    if not (folder / "Chart.yaml").is_file():
        return folder
    if folder in chain:
        raise UsageError(f"The chart {folder} depends on itself.")
    needed = [*_dependencies(folder / "Chart.yaml"), *_dependencies(folder / "requirements.yaml")]

    def is_off(dependency: dict[str, Any]) -> bool:
        condition = _condition(dependency)
        return bool(condition) and not is_given(condition) and _at(_defaults(folder), condition) is False

    missing: dict[Path, str] = {}
    for each, version in zip(needed, _versions(needed, _dependencies(folder / "Chart.lock")), strict=True):
        name, repository = str(each.get("name")), str(each.get("repository") or "")
        if not repository or _has(folder, name):
            continue
        if repository.startswith("file://"):
            beside = (folder / repository.removeprefix("file://")).resolve()
            source = _completed(beside, lambda _: True, (*chain, folder))
        # Helm serves every alias from the first chart of that name that fits, so a placeholder could take its place.
        elif all(is_off(alias) for alias in needed if alias.get("name") == each.get("name")):
            source = _placeholder(name, _lowest(str(version)), _condition(each))
        elif repository.startswith("oci://"):
            source = _pulled(f"{repository.rstrip('/')}/{name}", None, version)
        elif "://" in repository:
            source = _pulled(name, repository, version)
        else:
            source = _pulled(f"{repository.removeprefix('@').removeprefix('alias:')}/{name}", None, version)
        if not source.exists():
            raise UsageError(f"The chart {folder} depends on {name} at {source}, which does not exist.")
        missing[source] = name

    def build(entry: Path) -> None:
        shutil.copytree(folder, entry / "chart", ignore=shutil.ignore_patterns(".git", *REPORTS))
        (entry / "chart/charts").mkdir(exist_ok=True)
        for number, (source, name) in enumerate(missing.items()):
            target = entry / "chart/charts" / f"{Path(name).name}-{number}"
            shutil.copytree(source, target) if source.is_dir() else shutil.copy(source, f"{target}.tgz")

    if not missing and not any((folder / name).exists() for name in REPORTS):
        return folder
    return store.entry("chart", [_contents(each) for each in (folder, *missing)], build) / "chart"


def _condition(dependency: dict[str, Any]) -> str:
    return str(dependency.get("condition") or "").partition(",")[0].strip()


def _versions(needed: list[dict[str, Any]], locked: list[dict[str, Any]]) -> list[str | None]:
    """A lock has no aliases. It lists the dependencies of one name in the order of Chart.yaml."""
    versions = defaultdict(list)
    for each in locked:
        versions[each.get("name")].append(each.get("version"))
    return [own.pop(0) if (own := versions[each.get("name")]) else each.get("version") for each in needed]


def _defaults(folder: Path) -> Any:
    path = folder / "values.yaml"
    return next((data for data, _ in documents(read_text(path), path)), None) if path.is_file() else None


def _at(values: Any, key: str) -> Any:
    for part in key.split("."):
        values = values.get(part) if isinstance(values, dict) else None
    return values


def _lowest(constraint: str) -> str:
    """Such as 1.17.0 for ~1.17.x. Helm heeds a condition only for a chart whose version fits."""
    match = ONE_VERSION.search(constraint) or re.search(r"\d+(\.\d+)?", constraint)
    return match[0] + ".0" * max(2 - match[0].count("."), 0) if match else "0.0.0"


def _placeholder(name: str, version: str, condition: str) -> Path:
    """Helm wants even a dependency that is switched off to be there. This one says so if it is ever switched on."""
    refusal = f"{name} was not fetched, as {condition} was false. Set that in the component's values."

    def build(folder: Path) -> None:
        write_atomically(folder / "chart/Chart.yaml", dump({"apiVersion": "v2", "name": name, "version": version}))
        write_atomically(folder / "chart/templates/refusal.yaml", f"{{{{ fail {json.dumps(refusal)} }}}}")

    return store.entry("chart", [name, version, refusal], build) / "chart"


def _dependencies(path: Path) -> list[dict[str, Any]]:
    """As they are written, since the version 1.10 is not 1.1."""
    text = read_text(path) if path.is_file() else ""
    if not any(isinstance(data, dict) and data.get("dependencies") for data, _ in documents(text, path)):
        return []
    return [each for each in written(text, path)["dependencies"] if isinstance(each, dict)]


def _has(folder: Path, name: str) -> bool:
    return any(re.fullmatch(rf"{re.escape(name)}((-v?\d.*)?\.tgz)?", path.name) for path in folder.glob("charts/*"))


def _contents(path: Path) -> dict[str, str]:
    inner = (file for file in path.rglob("*") if not {".git", *REPORTS}.intersection(file.relative_to(path).parts))
    files = list(filter(Path.is_file, inner)) or [path]
    return {str(file.relative_to(path)): digest_of(file) for file in files}


@functools.cache
def _pulled(chart: str, repository: str | None, version: str | None) -> Path:
    """One exact version is pulled once; anything else once for each command, since it may have moved."""

    def pull(entry: Path) -> None:
        options = {"repo": repository, "version": version, "destination": entry}
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        if chart.startswith("oci://") and urlsplit(chart).hostname in LOOPBACK:
            flags.append("--plain-http")
        try:
            with working(f"Pulling the chart {chart}"):
                # With the user's own Helm settings, for their logins and their repositories' names.
                commands.run([conda.helm(next(iter(conda.HELM))), "pull", *flags, "--", chart], dict(os.environ))
        except ComponentFailure as failure:
            raise Unavailable(failure.cause, "Check the chart's address and version, and the network.") from None
        next(entry.glob("*.tgz")).rename(entry / ARCHIVE)

    if version and ONE_VERSION.fullmatch(version):
        return store.entry("chart", [chart, repository, version], pull) / ARCHIVE
    with tempfile.TemporaryDirectory() as scratch:
        pull(Path(scratch))
        archive = Path(scratch, ARCHIVE)

        def keep(entry: Path) -> None:
            shutil.copy(archive, entry)

        return store.entry("chart", digest_of(archive), keep) / ARCHIVE
