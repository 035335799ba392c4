"""A simulated Windows host, in a directory: drive C is C/, and each registry key is a directory under registry/."""

import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from runtime.common import durable

REGSVCS = r"C:\Windows\Microsoft.NET\Framework64\v4.0.30319\regsvcs.exe"
REG = r"C:\Windows\System32\reg.exe"
STOCK = (r"C:\Program Files", r"HKLM\SYSTEM\CurrentControlSet\Control\CCG\COMClasses", r"HKCR\CLSID")
# A key that holds this file stands for one whose permissions forbid deleting it.
DENY_DELETE = "deny-delete"


class SimulatedHost:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.state = self.path(r"C:\ProgramData\rancher-gmsa-plugin-installer")

    def path(self, name: str) -> Path:
        first, *rest = name.split("\\")
        return self.root.joinpath(*(["C"] if first == "C:" else ["registry", first]), *rest)

    def boot(self) -> None:
        """Give an empty directory what every Windows host has."""
        for folder in (self.state, *map(self.path, STOCK)):
            folder.mkdir(parents=True, exist_ok=True)
        for tool in map(self.path, (REGSVCS, REG)):
            if not tool.exists():
                tool.parent.mkdir(parents=True, exist_ok=True)
                tool.write_text("simulated\n")

    def run(self, tool: str) -> None:
        """Running a program begins with opening it, which is all of it that is simulated."""
        self.path(tool).read_bytes()

    def create(self, name: str, files: Mapping[str, bytes]) -> None:
        """Make a directory or a key appear whole."""
        staged = self._scratch()
        staged.mkdir()
        for file, content in files.items():
            durable.write(staged / file, content, 0o644)
        staged.rename(self.path(name))

    def replace(self, name: str, content: bytes) -> None:
        staged = self._scratch()
        durable.write(staged, content, 0o644)
        staged.replace(self.path(name))

    def delete(self, name: str) -> None:
        if (self.path(name) / DENY_DELETE).exists():
            raise PermissionError(f"access to {name} is denied")
        if self.path(name).exists():
            shutil.rmtree(self.path(name).rename(self._scratch()))

    def tidy(self) -> None:
        shutil.rmtree(self.state / "scratch", ignore_errors=True)

    def _scratch(self) -> Path:
        (self.state / "scratch").mkdir(exist_ok=True)
        return self.state / "scratch" / uuid.uuid4().hex
