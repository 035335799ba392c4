"""Reporting a scenario as it happens, with commands that a person can paste."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import pytest

from driverlab import locations
from driverlab.files import write_atomically
from driverlab.kube import Object
from driverlab.pasting import pasteable, private_file
from driverlab.progress import plain
from driverlab.redaction import Redactor
from driverlab.reports.format import show
from driverlab.scenario.history import MANIFEST, Entry, History
from driverlab.yamlfiles import dump_all


class Narrator:
    def __init__(self, stream: TextIO, folder: Path, *, pause: bool, until: str | None) -> None:
        self.stream, self.folder, self.pause, self.until = stream, folder, pause, until
        self.steps = self.files = 0
        self.reached = False

    def __call__(self, history: History, entry: Entry[Any]) -> None:
        if entry.kind == "step" and not entry.data["depth"]:
            self._begin_step(history, entry.text)
        elif entry.kind in ("step", "fault", "note") or (entry.kind == "action" and not entry.command):
            self._say(history, f"  # {entry.text}")
        elif entry.kind in ("action", "check") and entry.command:
            print(plain(f"  $ {self._command(entry, history.redactor)}"), file=self.stream, flush=True)
        if entry.kind == "check":
            seen = history.redactor.value(entry.data.get("seen"))
            self._say(
                history,
                "\n".join(f"      {line}" for line in f"{entry.data['verdict']}, saw: {show(seen)}".splitlines()),
            )

    def _begin_step(self, history: History, title: str) -> None:
        if self.reached:
            pytest.skip(f"stopped after step {self.steps}, as asked")
        self.steps += 1
        self.reached = bool(
            self.until and (self.until == str(self.steps) or title.lower().startswith(self.until.lower()))
        )
        self._say(history, f"\nStep {self.steps}: {title}")
        if self.pause:
            print("  (Enter to go on)", file=self.stream, flush=True)
            sys.stdin.readline()

    def _command(self, entry: Entry[Any], redactor: Redactor) -> str:
        program, *arguments = entry.command
        file = shlex.quote(str(self._saved(entry.manifests, redactor))) if entry.manifests else ""
        words = [file if file and word == MANIFEST else pasteable([word], redactor) for word in arguments]
        return " ".join([locations.command() if program == "driverlab" else shlex.quote(program), *words])

    def _saved(self, manifests: Sequence[Object], redactor: Redactor) -> Path:
        text = dump_all(manifests)
        if dump_all(redactor.value(list(manifests))) != text or redactor.text(text) != text:
            return private_file(text)
        self.files += 1
        # A value may only later turn out to be secret.
        write_atomically(self.folder / ".gitignore", "*\n")
        name = f"{self.files:02}-{str(manifests[0].get('kind', 'values')).lower()}.yaml"
        return write_atomically(self.folder / name, text)

    def _say(self, history: History, text: str) -> None:
        print(plain(history.redactor.text(text)), file=self.stream, flush=True)
