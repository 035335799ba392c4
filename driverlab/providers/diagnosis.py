"""What `doctor` looks at."""

import os
import shutil
import sys
from pathlib import Path

from driverlab import locations
from driverlab.providers import environments, pruning
from driverlab.providers.choosing import makers, provider_class
from driverlab.providers.protocol import Finding
from driverlab.providers.record import folder_of
from driverlab.toolchain import conda, kubernetes, services, system

CACHE_GIB = 2
PROVIDERS = tuple(makers())


def examine() -> dict[str, list[Finding]]:
    return {
        **{f"The {name} provider": provider_class(name).examine() for name in PROVIDERS},
        "Folders": [_folder("DRIVERLAB_HOME", locations.home()), _folder("DRIVERLAB_CACHE", locations.cache())],
        "Room taken": _room(),
        "Programs": _programs(),
    }


def usable(sections: dict[str, list[Finding]]) -> bool:
    sound = {title: not any(finding.fatal for finding in findings) for title, findings in sections.items()}
    return sound["Folders"] and any(sound[f"The {name} provider"] for name in PROVIDERS)


def _folder(variable: str, path: Path) -> Finding:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return Finding(variable, f"{path} cannot be written", f"Set {variable} to a writable directory.", fatal=True)
    free = shutil.disk_usage(nearest).free / 2**30
    remedy = f"Free {CACHE_GIB} GiB, or set {variable} to another disk." if free < CACHE_GIB else ""
    return Finding(variable, f"{path}, {free:.1f} GiB free", remedy)


def _room() -> list[Finding]:
    cached = pruning.in_words(pruning.room_taken(locations.cache()))
    if freeable := sum(map(pruning.room_taken, pruning.unneeded(pruning.DAYS))):
        cached += f", of which `{locations.command()} prune` frees {pruning.in_words(freeable)}"
    taken = {name: pruning.in_words(pruning.room_taken(folder_of(name))) for name in environments.names()}
    return [Finding("the cache", cached), *(Finding(f"the environment {name}", size) for name, size in taken.items())]


def _programs() -> list[Finding]:
    later = "not cached; it is fetched when first needed"
    has_packages = sys.platform == "linux" and services.is_packaged(conda.host_architecture())
    bundles = [f"kubernetes-{kubernetes.PACKAGED}", "cluster-services"] if has_packages else []
    findings = [
        Finding(name, "cached, from conda-forge" if conda.is_cached(name) else later) for name in (*bundles, "python")
    ]
    # One that cannot be had is among its provider's lacks.
    for tool in filter(system.can_be_had, system.TOOLS if sys.platform == "linux" else ()):
        origin = system.origin(tool)
        findings.append(Finding(tool.package, f"cached, from {origin}" if origin else later))
    return findings
