"""What is stored about an environment, in environment.json."""

import json
from pathlib import Path
from typing import Literal

import pydantic

from driverlab import locations
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import write_atomically
from driverlab.providers import marking
from driverlab.providers.spec import NAME_RULE, EnvironmentSpec, is_name


class Record(pydantic.BaseModel):
    format: Literal[1] = 1
    name: str
    id: str
    """Unique where names are not: it marks whatever the environment owns outside its directory."""
    throwaway: bool
    ready: bool = False
    spec: EnvironmentSpec

    _folder: Path | None = None

    @property
    def folder(self) -> Path:
        return self._folder or folder_of(self.name)

    @classmethod
    def read(cls, folder: Path) -> "Record":
        """Of an environment in any home."""
        record = cls.model_validate_json((folder / "environment.json").read_bytes())
        record._folder = folder
        return record

    def save(self) -> None:
        write_atomically(self.folder / "environment.json", self.model_dump_json(indent=1, by_alias=True))

    @classmethod
    def load(cls, name: str) -> "Record":
        path = folder_of(name) / "environment.json"
        if not marking.is_environment(path.parent):
            raise UsageError(
                f"There is no environment named {name}.", f"Make it: {locations.command()} up --name {name}"
            )
        try:
            data = json.loads(path.read_bytes())
            if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > 1:
                raise UsageError(f"{path} was written by a newer driverlab.", "Use that one.")
            return cls.model_validate(data)
        except (OSError, ValueError):
            raise EnvironmentFailure(
                f"{path} is damaged.", f"Remove the environment: {locations.command()} down --name {name}"
            ) from None


def folder_of(name: str) -> Path:
    if not is_name(name):
        raise UsageError(f"{name!r} cannot name an environment.", f"Use {NAME_RULE}.")
    return locations.home() / "environments" / name
