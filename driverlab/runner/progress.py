"""Showing each result as it comes."""

import re
from collections.abc import Callable
from typing import Any

import pytest

from driverlab.reports.results import NOT_INSTALLED, Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import selection
from driverlab.runner.estimate import Estimate
from driverlab.scenario.declaration import Declaration


class Reporting:
    """A plugin for the tasks, which silence pytest's own output."""

    def __init__(
        self, terminal: Terminal, items: dict[pytest.Item, Declaration], results: Results, minutes: int | None
    ) -> None:
        self.terminal, self.results = terminal, results
        self.on_failure: Callable[[], None] = lambda: None
        self._estimate = Estimate([declared.id for declared in items.values()], minutes)
        self._failed_installs: set[str] = set()
        self.names = {item.nodeid: declared.id for item, declared in items.items()}
        self.under_way: dict[str, str] = {}
        self._items = {item.nodeid: item for item in items}
        self._begun: set[str] = set()
        self._parallel = False
        self.done, self.total = 0, len(items) + len(results.scenarios)
        for result in results.scenarios:
            self._show(result)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._parallel = session.config.pluginmanager.has_plugin("dsession")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._begun.add(nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_keyboard_interrupt(self) -> None:
        """Workers say nothing more after this, so what they were doing is noted for them."""
        if self._parallel and self.results.interrupted:
            self.results.scenarios += [self._lost(nodeid, "interrupted", interrupted=True) for nodeid in self._begun]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.passed:
            self.under_way[report.nodeid] = self.names.get(report.nodeid, report.nodeid)
        if str(report.when) == "???":
            # An xdist worker died, and took its result along.
            report.__dict__["lab_result"] = self._lost(report.nodeid, str(report.longrepr)).model_dump()
        if hasattr(report, "lab_result"):
            self._keep_one_failed_install(report.lab_result)
            self._begun.discard(report.nodeid)
            self.under_way.pop(report.nodeid, None)
            self._show(Result.model_validate(report.lab_result))
        self.terminal.running(", ".join(self.under_way.values()))

    def _show(self, result: Result) -> None:
        self.done += 1
        if result.is_bad:
            self.on_failure()
        self.terminal.finished(result, self.done, self.total, self._estimate.after(result))

    def _keep_one_failed_install(self, result: dict[str, Any]) -> None:
        """Each worker finds out for itself. The names of its pods are in the reason, so those are left out."""
        if result["not_installed"]:
            reason = re.sub(r"-[a-z0-9-]{5,}\b|\d+", "", result["reason"].partition("\n")[0])
            if reason in self._failed_installs:
                result |= {"verdict": "skipped", "reason": NOT_INSTALLED, "not_installed": None, "command": None}
            self._failed_installs.add(reason)

    def _lost(self, nodeid: str, reason: str, *, interrupted: bool = False) -> Result:
        run = selection.run_number(self._items[nodeid]) if nodeid in self._items else 1
        return Result(
            id=self.names.get(nodeid, nodeid), verdict="error", reason=reason, run=run, interrupted=interrupted
        )
