"""A run as the terminal shows it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.status import Status
from rich.text import Text

from driverlab.progress import plain
from driverlab.reports.results import Result, Results, flaky

COLOURS = {"passed": "green", "failed": "red", "error": "red", "inconclusive": "yellow", "skipped": "yellow"}
WIDTH = 120


class Terminal:
    def __init__(self, stream: TextIO, folder: Path) -> None:
        self.console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.folder = folder
        self._told: dict[Hashable, str] = {}
        self._status: Status | None = None

    def running(self, text: str | None) -> None:
        """On a terminal, keep a live line that says what is under way."""
        if self._status:
            self._status.stop()
            self._status = None
        if text and self.console.is_terminal:
            self._status = self.console.status(Text(plain(text)))
            self._status.start()

    def finished(self, result: Result, done: int, total: int, time_left: str | None = None) -> None:
        extras = [f"{name} {seconds:.3g} s" for name, seconds in result.measurements.items()]
        if result.was_kept_from_running and not self._is_new(result.reason, result):
            return
        if result.verdict == "skipped":
            extras = [result.reason or ""]
        extras += filter(None, [time_left])
        self._row(result, f"[{done:>{len(str(total))}}/{total}] ", ", ".join(extras))
        for note in result.notes:
            if self._is_new(note, result) or result.is_bad:
                self._say(note, indent=4)
        for label, failures in (("Warning", result.warnings), ("Accepted", result.accepted)):
            for failure in failures:
                if self._is_new((label, failure.identity()), result):
                    self._say(f"{label}:\n{failure.text()}", indent=4)
        if result.is_bad:
            self._explain(result)

    def whole(self, results: Results) -> None:
        for number, result in enumerate(results.scenarios, 1):
            self.finished(result, number, len(results.scenarios))
        self.summary(results)

    def summary(self, results: Results) -> None:
        self.running(None)
        self.console.print()
        self._rules(results)
        for result in results.scenarios:
            if result.verdict != "passed" and not result.was_kept_from_running:
                self._row(result, "", (result.reason or "").partition("\n")[0][:100])
        for reason, count in Counter(each.reason for each in results.scenarios if each.was_kept_from_running).items():
            self._say(f"skipped      {count} scenarios: {reason}"[:WIDTH])
        for identifier, rate in flaky(results.scenarios).items():
            self.console.print(plain(f"flaky        {identifier}: {rate}"), style="red")
        warnings = {each.identity(): each for result in results.scenarios for each in result.warnings}
        for warning in warnings.values():
            word = "accepted" if warning.accepted_because else "finding" if warning.harmless else "warning"
            self._say(f"{word:<13}{warning.headline()}")
        accepted = {each.identity(): each for result in results.scenarios for each in result.accepted}
        for failure in accepted.values():
            self._say(f"accepted     {failure.headline()}")
        for failure, met_by in results.findings():
            self._say(f"finding      {failure.headline()} (in {len(met_by)} of the scenarios)")
        for finding in results.gone:
            self._say(f"gone         {finding}")
        if results.interrupted:
            self._say("The run was interrupted.")
        if results.unfinished:
            self._say(f"{len(results.unfinished)} scenarios did not run. --failed runs them.")
        self._say(f"Report: {self.folder} ({results.seconds:.0f} s)")
        self.console.print(results.tally(), style="bold")
        for missing in results.missing:
            self._say(f"Not checked: {missing}")

    def _rules(self, results: Results) -> None:
        """Rules that fared alike share a paragraph."""
        for state, group in reversed(results.rules_by_state().items()):
            alike = defaultdict[str | None, list[str]](list)
            for identifier, rule in group.items():
                alike[rule.reason].append(f"{identifier}({rule.evaluations})" if rule.evaluations else identifier)
            for reason, names in alike.items():
                text = ", ".join(names) + (f": {' '.join(reason.split())[:200]}" if reason else "")
                label = f"{state.replace('-', ' '):<13}"
                self._say(
                    textwrap.fill(text, WIDTH, initial_indent=label, subsequent_indent=" " * 13, break_on_hyphens=False)
                )
        if results.rules:
            self.console.print()

    def _explain(self, result: Result) -> None:
        """One cause is reported once, however many scenarios meet it."""
        causes = tuple(failure.identity() for failure in result.failures if failure.cause)
        key = frozenset(causes) if causes and len(causes) == len(result.failures) else result.details()
        if not self._is_new(key, result):
            self._say(f"As for {self._told[key]}.", indent=4)
            return
        self._say(result.details(), indent=4)
        self._say(f"Evidence: {self.folder / result.folder}" if result.folder else "", indent=4)
        self._say(f"Again:    {result.command}" if result.command else "", indent=4)

    def _is_new(self, key: Hashable, result: Result) -> bool:
        new = key not in self._told
        self._told.setdefault(key, result.id)
        return new

    def _row(self, result: Result, prefix: str, extra: str) -> None:
        rest = plain(f" {result.id:<32} {result.seconds:5.1f} s  {extra}").rstrip()
        self.console.print(Text.assemble(prefix, (f"{result.verdict:<12}", COLOURS[result.verdict]), rest))

    def _say(self, text: str, indent: int = 0) -> None:
        for line in plain(text).splitlines():
            self.console.print(" " * indent + line)
