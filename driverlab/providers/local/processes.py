"""The host's handle on the programs of one namespace: an environment's or a node's."""

import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from driverlab import locations
from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.providers.local import host
from driverlab.providers.local.inside import control
from driverlab.toolchain import system

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}


class Processes:
    def __init__(self, folder: Path, owner: str) -> None:
        self.socket, self.owner = folder / "control.sock", owner

    def start(self, name: str, argv: Sequence[object], log: str | Path, **variables: str) -> None:
        self._call("start", name=name, argv=list(map(str, argv)), log=str(log), env={**ENVIRONMENT, **variables})

    def stop(self, name: str, number: int = signal.SIGKILL) -> None:
        self._call("stop", name=name, number=number)

    def ask(self, operation: str, **arguments: Any) -> None:
        self._call(operation, **arguments)

    def died(self) -> dict[str, int]:
        return dict(self._call("died"))

    def answering(self) -> bool:
        try:
            return bool(control.listener_pid(self.socket))
        except OSError:
            return False

    def entering(self, *namespaces: str) -> list[str]:
        """Return the start of a command that runs in these of its namespaces."""
        pid = self._pid()
        user = ["--user", "--preserve-credentials"] if host.rootless() else []
        return [str(shutil.which("nsenter")), f"--target={pid}", *user, *(f"--{name}" for name in namespaces)]

    def root(self) -> Path:
        """Return its files, as the host can reach them."""
        return Path(f"/proc/{self._pid()}/root")

    def _pid(self) -> int:
        try:
            return control.listener_pid(self.socket)
        except OSError:
            raise EnvironmentFailure(f"{self.owner} is not running.") from None

    def _call(self, operation: str, **arguments: Any) -> Any:
        try:
            return control.call(self.socket, operation, **arguments)
        except OSError as error:
            raise EnvironmentFailure(
                f"{self.owner} failed at `{operation} {arguments.get('name', '')}`: {error}"
            ) from None


def first_process(module: str, folder: Path) -> list[str]:
    """Return the command for a module of inside/. Without site-packages it starts in a few hundredths of a second."""
    code = "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    name = f"driverlab.providers.local.inside.{module}"
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", code, str(locations.PACKAGE.parent), name, str(folder)]


def ip_command() -> list[str]:
    return portable(system.IP)


def portable(tool: system.Tool) -> list[str]:
    """Return a tool's program with its own libraries, for use outside a node's root."""
    folder = system.provide(tool)
    return [
        str(next(folder.glob("lib/ld-*"))),
        "--library-path",
        str(folder / "lib"),
        str(folder / "bin" / tool.programs[0]),
    ]


def in_folder(folder: Path, argv: Sequence[object]) -> list[object]:
    return ["/bin/sh", "-c", 'cd "$0" && exec "$@"', folder, *argv]


def read_logs(folder: Path) -> dict[str, str]:
    return {path.stem: path.read_text(errors="replace") for path in sorted(folder.glob("*.log"))}


def ending(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"


def obituary(what: str, status: int, log: Path) -> str:
    text = log.read_text(errors="replace") if os.path.exists(log) else ""
    return f"{what} {ending(status)}. The end of its log:\n{tail(text, 8)}"
