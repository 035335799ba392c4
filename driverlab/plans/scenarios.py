"""A contract's scenarios that are written in Python. Each is an operation too, so that a plan can name it."""

import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from driverlab import locations
from driverlab.scenario.declaration import Declaration


@dataclass(frozen=True)
class Scripted:
    body: Callable[[Any], None]
    """Is given the contract."""
    declaration: Declaration


BY_ID: dict[str, Scripted] = {}


def find(identifier: str) -> Scripted | None:
    """Return the bundled scenario that an operation such as contract/read-only names."""
    directory, slash, _ = identifier.partition("/")
    if slash and directory.isalpha() and identifier not in BY_ID:
        _load(directory)
    return BY_ID.get(identifier)


def _load(directory: str) -> None:
    # Under a name of its own, since a user's directory may be called `scenarios` too.
    path, name = locations.bundled() / "scenarios" / directory, f"driverlab_scenarios_{directory}"
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(path)]
    sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
    for file in sorted(path.glob("test_*.py")):
        importlib.import_module(f"{name}.{file.stem}")
