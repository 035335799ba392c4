"""Showing each result as it comes."""

import pytest

from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import selection
from driverlab.scenario.declaration import Declaration


class Reporting:
    """A plugin for the tasks, which silence pytest's own output."""

    def __init__(self, terminal: Terminal, items: dict[pytest.Item, Declaration], results: Results) -> None:
        self.terminal, self.results = terminal, results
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
            self._begun.discard(report.nodeid)
            self.under_way.pop(report.nodeid, None)
            self._show(Result.model_validate(report.lab_result))
        self.terminal.running(", ".join(self.under_way.values()))

    def _show(self, result: Result) -> None:
        self.done += 1
        self.terminal.finished(result, self.done, self.total)

    def _lost(self, nodeid: str, reason: str, *, interrupted: bool = False) -> Result:
        run = selection.run_number(self._items[nodeid]) if nodeid in self._items else 1
        return Result(
            id=self.names.get(nodeid, nodeid), verdict="error", reason=reason, run=run, interrupted=interrupted
        )
