"""The options of a run. The e2e task and pytest's own --lab-... options both fill these in."""

import shlex
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pydantic

from driverlab import locations
from driverlab.components import defects
from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from driverlab.providers.record import folder_of
from driverlab.providers.spec import EnvironmentSpec
from driverlab.waiting import scaled


def option(default: Any = None, *, repeats: bool = False) -> Any:
    """With `repeats`, it is part of the command that runs a scenario again."""
    return field(default=default, metadata={"repeats": repeats})


@dataclass(frozen=True)
class Options:
    name: str | None = option()
    nodes: str | None = option(repeats=True)
    helm: str | None = option(repeats=True)
    select: str | None = option()
    path: str | None = option(repeats=True)
    defect: str | None = option(repeats=True)
    report_dir: str = option("driverlab-report")
    repeat: str = option("1")
    keep: bool = option(False)
    strict: bool = option(False)

    def validate(self) -> None:
        scaled(1)
        self.spec()
        self.catalogue()
        whole_number("--repeat", self.repeat)
        if self.name is not None:
            folder_of(self.name)
        if self.defect is not None:
            defects.load(self.defect)
        if self.path is not None and not Path(self.path).exists():
            raise UsageError(f"--path {self.path} does not exist.", "Give a folder of test_*.py files.")

    def spec(self) -> EnvironmentSpec:
        given = {key: value for key in ("nodes", "helm") if (value := getattr(self, key)) is not None}
        try:
            return EnvironmentSpec.model_validate(given)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            raise UsageError(f"--{key} {given[key]}: {first.get('ctx', {}).get('error', first['msg'])}.") from None

    def catalogue(self) -> Catalogue:
        return Catalogue(defect=self.defect)

    def flags(self, prefix: str, *, only_repeating: bool = False) -> list[str]:
        flags = []
        for declared in fields(self):
            value, flag = getattr(self, declared.name), prefix + declared.name.replace("_", "-")
            if value != declared.default and (declared.metadata["repeats"] or not only_repeating):
                flags += (
                    [flag]
                    if value is True
                    else [f"{flag}={v}" for v in (value if isinstance(value, tuple) else [value])]
                )
        return flags

    def command_for(self, identifier: str) -> str:
        return shlex.join(
            [locations.command(), "e2e", f"--select={identifier}", *self.flags("--", only_repeating=True)]
        )


def whole_number(flag: str, text: str) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise UsageError(f"{flag} {text}: this is not a positive whole number.")
    return int(text)
