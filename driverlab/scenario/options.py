"""The options of a run. The e2e task and pytest's own --lab-... options both fill these in."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pydantic

from driverlab import locations
from driverlab.components import defects
from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from driverlab.flags import ENVIRONMENT, whole_number
from driverlab.providers.record import folder_of
from driverlab.providers.spec import EnvironmentSpec
from driverlab.scenario import selecting
from driverlab.waiting import scaled
from driverlab.yamlfiles import read_model


def option(default: Any = None, *, repeats: bool = False) -> Any:
    """With `repeats`, it is part of the command that runs a scenario again."""
    return field(default=default, metadata={"repeats": repeats})


@dataclass(frozen=True)
class Options:
    name: str | None = option()
    environment: str | None = option(repeats=True)
    provider: str | None = option(repeats=True)
    workloads: str | None = option(repeats=True)
    k8s: str | None = option(repeats=True)
    node_image: str | None = option(repeats=True)
    kubeconfig: str | None = option(repeats=True)
    context: str | None = option(repeats=True)
    registry: str | None = option(repeats=True)
    outbound: bool = option(False, repeats=True)
    nodes: str | None = option(repeats=True)
    helm: str | None = option(repeats=True)
    select: str | None = option()
    path: str | None = option(repeats=True)
    defect: str | None = option(repeats=True)
    use: tuple[str, ...] = option((), repeats=True)
    set: tuple[str, ...] = option((), repeats=True)
    image: tuple[str, ...] = option((), repeats=True)
    check: str | None = option()
    upgrade_from: str | None = option(repeats=True)
    shard: str | None = option()
    only_scenarios: bool = option(False)
    report_dir: str = option("driverlab-report")
    repeat: str = option("1")
    keep: bool = option(False)
    strict: bool = option(False)

    def validate(self) -> None:
        scaled(1)
        self.shard_numbers()
        for path in filter(None, (self.check, self.upgrade_from)):
            found = self.catalogue().find(path)
            if not (found.file.csi and (found.file.csi.volumes or path != self.check)):
                raise UsageError(
                    f"{found.path} has no csi.volumes, so there is nothing to check.", "See docs/checking.md."
                )
        for listed in self.spec().components:
            self.catalogue().find(listed.name, listed.settings)
        whole_number("--repeat", self.repeat)
        if self.name is not None:
            folder_of(self.name)
        if self.defect is not None:
            defects.load(self.defect)
        if self.path is not None and not Path(self.path).exists():
            raise UsageError(f"--path {self.path} does not exist.", "Give a folder of test_*.py files.")

    def spec(self) -> EnvironmentSpec:
        """The environment file, with the flags on top."""
        described = (
            read_model(Path(self.environment), EnvironmentSpec).model_dump(exclude_unset=True)
            if self.environment
            else {}
        )
        given = {key: value for key in ENVIRONMENT[1:] if (value := getattr(self, key)) not in (None, False)}
        try:
            return EnvironmentSpec.model_validate(described | given)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            flags = "".join(f"--{key} {given[key]}: " for key in given if key in first["loc"])
            cause = str(first.get("ctx", {}).get("error", first["msg"]))
            raise UsageError(f"{flags}{cause}." if flags else f"{cause[0].upper()}{cause[1:]}.") from None

    def catalogue(self) -> Catalogue:
        return Catalogue(self.defect, self.use, _pairs("--set", self.set), _pairs("--image", self.image), self.check)

    def choose(self, identifiers: list[str]) -> Collection[str]:
        if not (chosen := selecting.shard(selecting.select(identifiers, self.select), *self.shard_numbers())):
            raise UsageError(f"--shard {self.shard} holds no scenario.", "Use fewer shards.")
        return chosen

    def shard_numbers(self) -> tuple[int, int]:
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard or "1/1")
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {self.shard}: write I/N, with I from 1 to N.")
        return int(match[1]), int(match[2])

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
            [
                locations.command(),
                *(["check", self.check] if self.check else ["e2e"]),
                f"--select={identifier}",
                *self.flags("--", only_repeating=True),
            ]
        )


def _pairs(flag: str, items: tuple[str, ...]) -> dict[str, str]:
    for item in items:
        if "=" not in item[1:]:
            raise UsageError(f"{flag} {item}: write it with an equals sign, as A=B.")
    return dict(item.split("=", 1) for item in items)
