"""Running commands in the node's namespaces with this image's tools, so that the node needs none."""

import base64
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

STATIC_BUSYBOX = "/usr/libexec/busybox"
NODE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DEFERRED_SECONDS = 30


class Commands:
    def __init__(self) -> None:
        self._deferred: dict[str, list[str]] = {}

    def prefix(self) -> list[str]:
        """Return the words that make a command in this container run on the node."""
        # The pod shares the node's processes, so from there this process's root is a way back to our files.
        tools = f"/proc/{os.getpid()}/root{self._tools}"
        entering = [STATIC_BUSYBOX, "nsenter", "-t", "1", "-m", "-u", "-i", "-n", "--"]
        return [*entering, f"{tools}/env", "-i", f"PATH={tools}:{NODE_PATH}", "HOME=/root", "TERM=xterm"]

    def run(self, argv: list[str], seconds: float, stdin: str = "") -> dict[str, Any] | None:
        """Input and output are in base64. Return None if it does not end in time."""
        pipe = subprocess.PIPE
        process = subprocess.Popen([*self.prefix(), *argv], stdin=pipe, stdout=pipe, stderr=pipe, process_group=0)
        try:
            stdout, stderr = (
                base64.b64encode(each).decode() for each in process.communicate(base64.b64decode(stdin), seconds)
            )
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return None
        return {"status": process.returncode, "stdout": stdout, "stderr": stderr}

    def defer(self, name: str, argv: list[str] | None) -> None:
        """Keep a command that undoes a fault, in case driverlab never does. None takes it back."""
        if argv:
            self._deferred[name] = argv
        else:
            self._deferred.pop(name, None)

    def run_deferred(self) -> bool:
        deferred, self._deferred = self._deferred, {}
        for argv in reversed(deferred.values()):
            self.run(argv, DEFERRED_SECONDS)
        return bool(deferred)

    @cached_property
    def _tools(self) -> Path:
        directory = Path(tempfile.mkdtemp())
        for name in subprocess.check_output([STATIC_BUSYBOX, "--list"], text=True).split():
            # An absolute link would lead to the node's own files.
            (directory / name).symlink_to(os.path.relpath(STATIC_BUSYBOX, directory))
        return directory
