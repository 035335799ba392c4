"""Saved plans as scenarios, for `replay` and for a folder of regression tests."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from driverlab.errors import UsageError
from driverlab.explore import plans
from driverlab.runner.options import Options
from driverlab.scenario import Lab, scenario
from driverlab.scenario.csi.checked import Checked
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
        plan, options = read_model(self.path, plans.Plan), self._options
        component = str(Path(options.use[0]).resolve()) if options.use else plan.component
        asked = Checked(options.catalogue().find(component, near=self.path.parent), options.upgrade_from)
        operations = plan.checked(self.path, asked)

        def replay(lab: Lab) -> None:
            plans.replay(lab, asked, plan.volume, operations)

        identifier = "plan/" + re.sub(r"[^\w.-]+", "-", self.path.stem)
        title, promise = plan.cause or "A saved plan", f"It does not break {plan.rule or 'any rule'}."
        scenario(identifier, title, promise=promise, components=[component], needs=["node-access"])(replay)
        self.obj = ModuleType(self.path.stem)
        vars(self.obj)["test_plan"] = replay
        return super().collect()
