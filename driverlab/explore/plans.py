"""A plan: operations on one of a component's sample volumes, as a file that a person can read and commit."""

import os
import re
from pathlib import Path
from typing import Any

import pydantic

from driverlab.components.model import CsiVolume
from driverlab.contracts import all_rules
from driverlab.contracts.csi import states
from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.operations import Execution, Operation
from driverlab.contracts.csi.subject import Subject
from driverlab.errors import UsageError, suggestion
from driverlab.scenario import CannotObserve, Lab
from driverlab.scenario.csi.checked import Checked
from driverlab.yamlfiles import FormatOne, Model, Text, dump

MOST_OPERATIONS = 1000


class Plan(Model):
    format: FormatOne
    component: Text
    """A bundled component's name, or a path relative to the plan."""
    volume: Text
    rule: str | None = None
    """The rule that it was seen to break."""
    cause: str | None = None
    operations: list[Operation] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _limited(cls, data: Any) -> Any:
        listed = data.get("operations") if isinstance(data, dict) else None
        if isinstance(listed, list) and len(listed) > MOST_OPERATIONS:
            raise ValueError(f"a plan has at most {MOST_OPERATIONS} operations")
        return data

    def checked(self, path: Path, asked: Checked) -> list[Operation]:
        """Return the operations to run, or refuse a plan that could not do what it says."""
        sample, identifiers = sample_of(asked, self.volume), [rule.id for rule in all_rules()]
        if self.rule and self.rule not in identifiers:
            raise UsageError(f"{path}: there is no rule {self.rule}.", suggestion(self.rule, identifiers))
        state: states.State = {}
        started = set[str | None]()
        for number, operation in enumerate(self.operations):
            if operation.do in ("start", "restore"):
                started |= {operation.volume, operation.other}
            obstacle = states.obstacle(state, operation)
            # Shrinking used to leave such operations in the plans that it saved, where they did nothing.
            is_remnant = self.cause and operation.volume in started and not operation.strikes
            problem = states.mistake_in(operation) or (None if is_remnant else obstacle)
            if operation.do == "upgrade" and not asked.upgrade_from:
                problem = "upgrade needs --upgrade-from"
            if operation.do in ("move", "grow", "snapshot") and not sample.claim:
                problem = f"{operation.do} needs a sample volume that is a claim"
            if problem:
                raise UsageError(f"{path}: operations[{number}] is impossible: {problem}.")
            state = state if obstacle else states.after(state, operation)
        return states.possible(self.operations)

    def text(self, folder: Path) -> str:
        """As a file in that folder. Here `component` is still as the user gave it, relative to the working folder."""
        given = Path(self.component)
        component = os.path.relpath(given.resolve(), folder.resolve()) if given.exists() else self.component
        component = re.sub(r"(?<=://)[^/@]*@", "", component)
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True) | {"component": component}
        data["operations"] = [operation.written() for operation in self.operations]
        return dump(data)


def sample_of(asked: Checked, volume: str) -> CsiVolume:
    csi = asked.component.file.csi
    volumes = {each.name: each for each in csi.volumes} if csi else {}
    if volume not in volumes:
        raise UsageError(f"{asked.component.name} has no sample volume {volume}.", suggestion(volume, list(volumes)))
    return volumes[volume]


def lives_for(lab: Lab, asked: Checked, volume: str) -> Lives:
    return Lives(Subject(lab, sample_of(asked, volume), asked))


def replay(lab: Lab, asked: Checked, volume: str, operations: list[Operation]) -> None:
    execution = Execution(lives_for(lab, asked, volume))
    execution.run(operations)
    if execution.missed:
        raise CannotObserve(f"The plan has not shown what it is for: it never happened that {execution.missed[0]}.")
