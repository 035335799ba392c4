"""What the flags of a run stand for."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import pydantic

from driverlab import locations
from driverlab.components import defects
from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from driverlab.flags import ENVIRONMENT, RunFlags
from driverlab.pasting import pasteable
from driverlab.plans.target import Checked
from driverlab.providers.record import folder_of
from driverlab.providers.spec import EnvironmentSpec
from driverlab.redaction import Redactor
from driverlab.reports.results import Results
from driverlab.runner import baseline, selection
from driverlab.waiting import scaled
from driverlab.yamlfiles import read_model


@dataclass(frozen=True)
class Options(RunFlags):
    def validate(self) -> None:
        scaled(1)
        self.shard_numbers()
        found = [self.catalogue().find(path) for path in (self.check, self.upgrade_from) if path]
        if len(found) == 2 and found[0].file.csi and not found[1].file.csi:
            raise UsageError(f"--upgrade-from: {found[1].path} has no csi section.", "See docs/how-to/checking.md.")
        for listed in self.spec().components:
            self.catalogue().find(listed.name, listed.settings)
        if self.name is not None:
            folder_of(self.name)
        if self.defect is not None:
            defects.load(self.defect)
        baseline.read(self.baseline)
        baseline.read_if_present(self.write_baseline)
        if self.path is not None and not Path(self.path).exists():
            raise UsageError(f"--path {self.path} does not exist.", "Give a directory of test_*.py files.")

    def spec(self) -> EnvironmentSpec:
        """Return the environment file, with the flags on top."""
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
        settings, renames = _pairs("--set", self.set), _pairs("--image", self.image)
        for missing in (path for path in self.values if not Path(path).is_file()):
            raise UsageError(f"--values {missing} is not a file.")
        values = tuple(Path(path).resolve() for path in self.values)
        return Catalogue(self.defect, self.use, settings, renames, self.check, values_files=values)

    def checked(self, component: str, near: Path = Path()) -> Checked:
        found = self.catalogue().find(component, near=near)
        return Checked(found, self.upgrade_from, bool(self.name), self.malformed_requests)

    def choose(self, identifiers: list[str]) -> Collection[str]:
        if not (chosen := selection.shard(selection.select(identifiers, self.select), *self.shard_numbers())):
            if self.shard:
                raise UsageError(f"--shard {self.shard} holds no scenario.", "Use fewer shards.")
            raise UsageError("None of the selected scenarios is here.", "Check --path.")
        return chosen

    def with_failed_selected(self) -> Self:
        """With --failed, the same options with those scenarios selected that did not pass in the last report."""
        if not self.failed:
            return self
        path = Path(self.report_dir, "results.json")
        try:
            last = Results.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            raise UsageError(f"--failed: {path} is not the report of an earlier run.") from None
        bad = last.to_run_again()
        if not bad:
            raise UsageError(f"--failed: no scenario failed in {path}.")
        return replace(self, failed=False, select=selection.exactly(sorted(selection.select(bad, self.select))))

    def shard_numbers(self) -> tuple[int, int]:
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard or "1/1")
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {self.shard}: write I/N, with I from 1 to N.")
        return int(match[1]), int(match[2])

    def flags(self, prefix: str, *, only_repeating: bool = False) -> list[str]:
        flags = []
        for declared in fields(self):
            value, flag = getattr(self, declared.name), prefix + declared.name.replace("_", "-")
            if value != declared.default and (declared.metadata["again"] or not only_repeating):
                flags += (
                    [flag]
                    if value is True
                    else [f"{flag}={v}" for v in (value if isinstance(value, tuple) else [value])]
                )
        return flags

    def command_for(self, identifier: str, redactor: Redactor | None = None) -> str:
        task, *arguments = ["check", self.check] if self.check else ["e2e"]
        return self.command(task, arguments, redactor, select=identifier)

    def command(
        self, task: str, arguments: Sequence[str], redactor: Redactor | None = None, *, select: str | None = None
    ) -> str:
        """Return a line that runs a task with these options. It holds no secret, so it must not be redacted."""
        redactor = redactor or Redactor()
        for key, _, value in (setting.partition("=") for setting in self.set):
            redactor.learn_setting(key, value)
        parts = [
            shlex.join([locations.command(), task]),
            pasteable(arguments, redactor),
            shlex.quote(f"--select={select}") if select else "",
            pasteable(self.flags("--", only_repeating=True), redactor),
        ]
        return " ".join(filter(None, parts))


def _pairs(flag: str, items: tuple[str, ...]) -> dict[str, str]:
    for item in items:
        if "=" not in item[1:]:
            raise UsageError(f"{flag} {item}: write it with an equals sign, as A=B.")
    return dict(item.split("=", 1) for item in items)
