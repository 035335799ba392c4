"""Saved plans as scenarios, for `replay` and for a folder of regression tests."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from driverlab.errors import UsageError
from driverlab.explore import plans
from driverlab.runner.options import Options
from driverlab.scenario import Lab, scenario
from driverlab.scenario.csi.checked import Checked
from driverlab.yamlfiles import documents, read_model, read_text


def is_plan(path: Path) -> bool:
    """A folder of scenarios may hold other YAML, and templates that are not YAML at all."""
    if path.suffix not in (".yaml", ".yml") or b"operations" not in path.read_bytes().replace(b"\0", b""):
        return False
    with suppress(UsageError):
        return any(isinstance(data, dict) and "operations" in data for data, _ in documents(read_text(path), path))
    return False


class PlanFile(pytest.Module):
    """It stands for a module with one scenario, so that --repeat and the like apply to it."""

    def __init__(self, *, options: Options, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._options = options

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        plan, options = read_model(self.path, plans.Plan), self._options
        component = str(Path(options.use[0]).resolve()) if options.use else plan.component
        asked = Checked(options.catalogue().find(component, near=self.path.parent), options.upgrade_from)

        def replay(lab: Lab) -> None:
            plans.execution_of(lab, asked, plan).run(plan.operations)

        identifier = "plan/" + re.sub(r"[^\w.-]+", "-", self.path.stem)
        title, promise = plan.cause or "A saved plan", f"It does not break {plan.rule or 'any rule'}."
        scenario(identifier, title, promise=promise, components=[component], needs=["node-access"])(replay)
        self.obj = ModuleType(self.path.stem)
        vars(self.obj)["test_plan"] = replay
        return super().collect()
