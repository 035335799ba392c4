"""Measuring a kustomization's files beforehand, since kustomize expands aliases without any limit."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from driverlab.yamlfiles import documents, read_text
from driverlab.yamlsizes import MAX_VALUES, require_within_limits

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
PARSED = (
    *("resources", "bases", "components", "crds", "transformers", "generators", "replacements"),
    *("patches", "patchesJson6902", "patchesStrategicMerge"),
)


def require_small(directory: Path, seen: set[Path] | None = None) -> None:
    """Refuse a kustomization if a local file that it leads to is beyond the limits."""
    seen = set() if seen is None else seen
    for file in (directory / name for name in NAMES if (directory / name).is_file()):
        for text in (text for data, _ in documents(read_text(file), file) for text in _references(data)):
            path = Path(os.path.realpath(directory / text))
            # Any other mistake is for kustomize to report.
            with suppress(yaml.YAMLError):
                if os.path.isfile(path):
                    require_within_limits(read_text(path), path, MAX_VALUES)
                elif not os.path.isdir(path):
                    require_within_limits(text, file, MAX_VALUES)
                elif path not in seen:
                    seen.add(path)
                    require_small(path, seen)


def _references(kustomization: Any) -> list[str]:
    """Return each path, address or inline text that kustomize will read as YAML."""
    keys = kustomization if isinstance(kustomization, dict) else {}
    items = [item for key in PARSED if isinstance(keys.get(key), list) for item in keys[key]]
    items += [item.get(key) for item in items if isinstance(item, dict) for key in ("path", "patch")]
    return [item for item in items if isinstance(item, str)]
