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
    "scenario.agents": ["scenario.faults.agents", "runner.released"],
    "scenario.calls": ["scenario.csi.proxies", "scenario.csi.calls", "scenario.csi.call_faults"],
    "scenario.clearing": ["runner.cleanup"],
    "scenario.containers": ["scenario.faults.signals"],
    "scenario.declaring": ["scenario.declaration"],
    "scenario.evidence": ["runner.evidence"],
    "scenario.fields": ["scenario.checks.fieldpaths"],
    "scenario.handles": ["scenario.cluster.handles"],
    "scenario.helm": ["scenario.cluster.helm"],
    "scenario.holds": ["scenario.faults.file_hold"],
    "scenario.judging": ["scenario.checks.observations"],
    "scenario.listing": ["runner.index"],
    "scenario.listings": ["scenario.cluster.tar_files"],
    "scenario.matchers": ["scenario.checks.matchers"],
    "scenario.mirrors": ["scenario.checks.watches"],
    "scenario.narrating": ["runner.narrator"],
    "scenario.nodes": ["scenario.cluster.nodes", "scenario.cluster.mounts"],
    "scenario.options": ["runner.options", "runner.released"],
    "scenario.outline": ["runner.outline"],
    "scenario.performance": ["runner.scenario_run"],
    "scenario.place": ["scenario.cluster.place", "scenario.context", "scenario.scope"],
    "scenario.plugin": ["runner.plugin", "runner.session"],
    "scenario.pods": ["scenario.cluster.pods"],
    "scenario.probes": ["scenario.checks.probes"],
    "scenario.recording": ["scenario.history.recorder"],
    "scenario.running": ["runner.launch", "runner.collection", "runner.progress"],
    "scenario.selecting": ["runner.selection", "scenario.csi.checked"],
    "scenario.story": ["scenario.checks.checker", "scenario.checks.rules"],
    "scenario.traps": ["scenario.faults.mount_trap"],
    "scenario.venue": ["runner.environment_cache"],
    "scenario.verdicts": ["runner.verdicts"],
    "scenario.workspaces": ["scenario.cluster.workspaces"],
}
RENAMED = {
    "Deployment": "Installer",
    "Listing": "Collection",
    "Performance": "ScenarioRun",
    "Programs": "Processes",
    "Run": "RunSession",
    "Setting": "ScenarioContext",
    "Story": "Checker",
    "Venue": "EnvironmentCache",
    "Wanted": "ComponentRequest",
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

        # pytest finds a plugin's hooks and fixtures by listing its names.
        vars(module).update(__getattr__=look_up, __dir__=lambda: dir(homes[0]))


def install() -> None:
    sys.meta_path.append(ReleasedPaths())
