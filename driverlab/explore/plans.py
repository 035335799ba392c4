"""A plan: operations on one of a component's sample volumes, as a file that a person can read and commit."""

import os
from pathlib import Path

import pydantic

from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.operations import Execution, Operation
from driverlab.contracts.csi.subject import Subject
from driverlab.errors import UsageError, suggestion
from driverlab.scenario import Lab
from driverlab.scenario.csi.checked import Checked
from driverlab.yamlfiles import FormatOne, Model, Text, dump


class Plan(Model):
    format: FormatOne
    component: Text
    """A bundled component's name, or a path relative to the plan."""
    volume: Text
    rule: str | None = None
    """The rule that it was seen to break."""
    cause: str | None = None
    operations: list[Operation] = pydantic.Field(min_length=1)

    def text(self, folder: Path) -> str:
        """As a file in that folder. Here `component` is still as the user gave it, relative to the working folder."""
        given = Path(self.component)
        component = os.path.relpath(given.resolve(), folder.resolve()) if given.exists() else self.component
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True) | {"component": component}
        data["operations"] = [operation.written() for operation in self.operations]
        return dump(data)


def lives_for(lab: Lab, asked: Checked, volume: str) -> Lives:
    csi = asked.component.file.csi
    volumes = {each.name: each for each in csi.volumes} if csi else {}
    if volume not in volumes:
        raise UsageError(f"{asked.component.name} has no sample volume {volume}.", suggestion(volume, list(volumes)))
    return Lives(Subject(lab, volumes[volume], asked))


def execution_of(lab: Lab, asked: Checked, plan: Plan) -> Execution:
    return Execution(lives_for(lab, asked, plan.volume))
