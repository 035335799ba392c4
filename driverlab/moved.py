"""Keeps the module paths of released versions importable after their content has moved."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A released module, and the modules that now hold its content. All are beneath `driverlab`.
MODULES = {
    "components.building": ["components.images"],
    "components.deploying": ["components.installer"],
    "components.inspecting": ["components.status"],
    "components.programs": ["components.commands"],
    "components.starting": ["components.scaffold"],
    "providers.local.programs": ["providers.local.processes"],
}
RENAMED = {
    "Deployment": "Installer",
    "Programs": "Processes",
}


class ReleasedPaths:
    """An import finder and loader. It is asked last, and answers only for the paths above."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "driverlab" and rest in MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = [importlib.import_module(f"driverlab.{name}") for name in MODULES[module.__name__.partition(".")[2]]]

        def look_up(name: str) -> Any:
            for home in homes:
                for spelling in (name, RENAMED.get(name, name)):
                    if hasattr(home, spelling):
                        return getattr(home, spelling)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.append(ReleasedPaths())
