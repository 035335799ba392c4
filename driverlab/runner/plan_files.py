"""Saved plans as scenarios, for `replay` and for a directory of regression tests."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from driverlab.contracts import loading
from driverlab.contracts.csi.target import sample_of
from driverlab.errors import UsageError
from driverlab.plans import scenarios, validation
from driverlab.plans.execute import execute, require_effect
from driverlab.plans.plan import Plan
from driverlab.runner.options import Options
from driverlab.scenario import Lab, scenario
from driverlab.scenario.declaration import ComponentRequest
from driverlab.yamlfiles import documents, read_model

KEYS = ("format", "component", "volume", "operations")
# The start of a file is enough to know it by, however large it is.
HEAD_BYTES = 1 << 16


def is_plan(path: Path) -> bool:
    """Tell a plan, even a misspelt or unreadable one, from other YAML and from templates that are not YAML at all."""
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return False
    with path.open("rb") as file:
        text = file.read(HEAD_BYTES).replace(b"\0", b"").decode("ascii", errors="ignore")
    try:
        keys = {str(key) for data, _ in documents(text, path) if isinstance(data, dict) for key in data}
    except UsageError:
        keys = set(re.findall(r"""(?m)(?:^|[{,])\s*["']?(\w+)["']?\s*:""", text))
    if keys & {"apiVersion", "edits", "install"}:
        return False
    return "operations" in keys or sum(bool(get_close_matches(key, map(str.lower, keys), 1, 0.75)) for key in KEYS) >= 3


class PlanFile(pytest.Module):
    """It stands for a module with one scenario, so that --repeat and the like apply to it."""

    def __init__(self, *, options: Options, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._options = options

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        plan, options = read_model(self.path, Plan), self._options
        component = str(Path(options.use[0]).resolve()) if options.use else plan.component
        asked = options.checked(component, self.path.parent)
        contract = loading.contract_of(plan.contract, asked.component)
        if plan.contract == "csi":
            sample_of(asked, plan.volume)
        lines = validation.operations_of(plan, contract, asked)

        def replay(lab: Lab) -> None:
            running = contract(lab, asked, plan.volume)
            execute(running, lines)
            if not scripted:
                require_effect(running)

        scripted = scenarios.find(lines[0].do)
        scenario(
            "plan/" + re.sub(r"[^\w.-]+", "-", self.path.stem),
            plan.cause or "A saved plan",
            promise=f"It does not break {plan.rule or 'any rule'}.",
            components=[ComponentRequest(component, deploy=contract.deployed_beforehand)],
            needs=scripted.declaration.needs if scripted else contract.needs,
            nodes=scripted.declaration.nodes if scripted else 1,
            rules=loading.rules_of(plan.contract, asked.component),
        )(replay)
        self.obj = ModuleType(self.path.stem)
        vars(self.obj)["test_plan"] = replay
        return super().collect()
