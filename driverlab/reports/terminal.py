"""A run as the terminal shows it."""

import re
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.status import Status
from rich.text import Text

from driverlab.reports.results import Result, Results, flaky

COLOURS = {"passed": "green", "failed": "red", "error": "red", "inconclusive": "yellow", "skipped": "yellow"}


class Terminal:
    def __init__(self, stream: TextIO, folder: Path) -> None:
        self.console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.folder = folder
        self._told: dict[str, str] = {}
        self._status: Status | None = None

    def running(self, text: str | None) -> None:
        """On a terminal, keep a live line that says what is under way."""
        if self._status:
            self._status.stop()
            self._status = None
        if text and self.console.is_terminal:
            self._status = self.console.status(Text(text))
            self._status.start()

    def finished(self, result: Result, done: int, total: int) -> None:
        extras = [f"{name} {seconds:.3g} s" for name, seconds in result.measurements.items()]
        if result.verdict == "skipped":
            extras = [result.reason or ""]
        self._row(result, f"[{done:>{len(str(total))}}/{total}] ", ", ".join(extras))
        for note in result.notes:
            self._say(note, indent=4)
        if result.verdict not in ("passed", "skipped") and result.details() in self._told:
            self._say(f"As for {self._told[result.details()]}.", indent=4)
        elif result.verdict not in ("passed", "skipped"):
            self._told[result.details()] = result.id
            self._say(result.details(), indent=4)
            self._say(f"Evidence: {self.folder / result.folder}" if result.folder else "", indent=4)
            self._say(f"Again:    {result.command}" if result.command else "", indent=4)

    def summary(self, results: Results) -> None:
        self.running(None)
        self.console.print()
        for result in results.scenarios:
            if result.verdict != "passed":
                self._row(result, "", (result.reason or "").partition("\n")[0][:100])
        for identifier, rate in flaky(results.scenarios).items():
            self.console.print(f"flaky        {identifier}: {rate}", style="red")
        if results.interrupted:
            self._say("The run was interrupted.")
        self._say(f"Report: {self.folder} ({results.seconds:.0f} s)")
        self.console.print(results.tally(), style="bold")

    def _row(self, result: Result, prefix: str, extra: str) -> None:
        rest = plain(f" {result.id:<32} {result.seconds:5.1f} s  {extra}").rstrip()
        self.console.print(Text.assemble(prefix, (f"{result.verdict:<12}", COLOURS[result.verdict]), rest))

    def _say(self, text: str, indent: int = 0) -> None:
        for line in plain(text).splitlines():
            self.console.print(" " * indent + line)


def plain(text: str) -> str:
    """Text from a cluster must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
