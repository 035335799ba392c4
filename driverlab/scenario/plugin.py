"""The pytest plugin: the `lab` fixture, the --lab-... options, and the reports."""

import os
import time
from collections.abc import Callable, Generator
from dataclasses import fields, replace
from pathlib import Path

import pytest

from driverlab.errors import DriverlabError, UsageError
from driverlab.flags import HELP
from driverlab.interrupts import uninterrupted, unwind_on_termination
from driverlab.reports import folder as report_folder
from driverlab.reports.results import EnvironmentSummary, Result, Results
from driverlab.scenario import selecting
from driverlab.scenario.declaring import MARKER
from driverlab.scenario.history import Entry, History
from driverlab.scenario.lab import Lab
from driverlab.scenario.options import Options
from driverlab.scenario.performance import Performance
from driverlab.scenario.venue import Unmet, Venue

NAME = "driverlab-run"
PERFORMANCE = pytest.StashKey[Performance]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("driverlab")
    for declared in fields(Options):
        action = {bool: "store_true", tuple: "append"}.get(type(declared.default), "store")
        group.addoption(f"--lab-{declared.name.replace('_', '-')}", action=action, help=HELP[declared.name])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: set by driverlab's @scenario")
    given = {declared.name: config.getoption(f"lab_{declared.name}") for declared in fields(Options)}
    options = Options(**{k: tuple(v) if isinstance(v, list) else v for k, v in given.items() if v is not None})  # type: ignore[arg-type]
    try:
        options.validate()
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    config.pluginmanager.register(Run(options, worker=hasattr(config, "workerinput")), NAME)


@pytest.fixture
def lab(request: pytest.FixtureRequest) -> Lab:
    """The scenario's own namespace in a real cluster, with its steps and checks."""
    try:
        return request.node.stash[PERFORMANCE].begin()  # type: ignore[no-any-return]
    except Unmet as unmet:
        pytest.skip(str(unmet))


@pytest.fixture
def _lab_run(request: pytest.FixtureRequest) -> int:
    return int(request.param)


class Run:
    """Under pytest-xdist each worker performs scenarios in an environment of its own, and the controller reports."""

    def __init__(self, options: Options, *, worker: bool) -> None:
        self.options, self.worker = options, worker
        self.venue = Venue(options)
        self.results = Results()
        self._folder = Path(os.path.abspath(options.report_dir))
        self.venue.options = replace(options, report_dir=str(self._folder))
        self._order: dict[str, int] = {}
        self._current: Performance | None = None
        self._prepared = False
        self.listeners: list[Callable[[History, Entry], None]] = []
        self.leave_standing = False
        self._started = time.monotonic()

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if int(self.options.repeat) > 1 and "lab" in metafunc.fixturenames:
            metafunc.fixturenames.append(selecting.RUN)
            runs = range(1, int(self.options.repeat) + 1)
            metafunc.parametrize(selecting.RUN, runs, indirect=True, ids=[f"{selecting.RUN}{run}" for run in runs])

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if self.options.select is None and not (self.options.shard or self.options.only_scenarios):
            return
        identifiers = {item: declared.id for item in items if (declared := selecting.declaration_of(item))}
        try:
            chosen = self.options.choose(list(identifiers.values()))
        except UsageError as error:
            raise pytest.UsageError(str(error)) from error
        config.hook.pytest_deselected(items=[item for item in items if identifiers.get(item) not in chosen])
        items[:] = [item for item in items if identifiers.get(item) in chosen]
        if self.options.only_scenarios:
            items.sort(key=lambda item: selecting.turn(selecting.declaration_of(item)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if declared := selecting.declaration_of(item):
            unwind_on_termination()
            self.prepare()
            self._current = Performance(declared, selecting.run_number(item), item.path.parent, self.venue)
            self._current.listeners, self._current.leave_standing = self.listeners, self.leave_standing
            item.stash[PERFORMANCE] = self._current
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        if (performance := item.stash.get(PERFORMANCE, None)) and performance.lab:
            performance.lab.finish()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (performance := item.stash.get(PERFORMANCE, None)):
            return report
        result, before = performance.result, performance.result.verdict
        if call.excinfo:
            performance.ended_with(call.excinfo.value)
        if call.when == "teardown":
            performance.end()
            self._current = None
            # Plain data, so that it crosses from an xdist worker with the report.
            summary = performance.summary and performance.summary.model_dump()
            report.__dict__.update(lab_result=result.model_dump(), lab_environment=summary)
            del item.stash[PERFORMANCE]
        if result.verdict not in ("passed", "skipped") and (call.excinfo or result.verdict != before):
            # pytest's own account would show the Secret values among the locals and arguments.
            report.outcome, report.longrepr = "failed", f"{result.id}: {result.verdict}\n{result.details()}"
        if self.venue.unmakeable:
            item.session.shouldstop = "the environment could not be made"
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "lab_result"):
            self.results.scenarios.append(Result.model_validate(report.lab_result))
            if summary := getattr(report, "lab_environment", None):
                self.results.environment = self.results.environment or EnvironmentSummary.model_validate(summary)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.results.interrupted = not isinstance(excinfo.value, pytest.Session.Interrupted)

    def pytest_sessionfinish(self) -> None:
        with uninterrupted():
            try:
                if self._current:
                    self._current.ended_with(KeyboardInterrupt())
                    self.results.scenarios.append(self._current.end(interrupted=True))
                self.results.seconds = round(time.monotonic() - self._started, 2)
                if self.results.scenarios and not self.worker:
                    self.results.scenarios.sort(key=lambda result: self._order.get(result.id, len(self._order)))
                    report_folder.write(self._folder, self.results)
            finally:
                self.venue.close()

    def expect(self, identifiers: list[str]) -> None:
        """Results are listed in this order, whichever worker is first."""
        self._order = {identifier: number for number, identifier in enumerate(identifiers)}
        self.prepare()

    def prepare(self) -> None:
        if not self._prepared:
            self._prepared = True
            try:
                report_folder.prepare(self._folder, clear=not self.worker)
            except DriverlabError as error:
                raise pytest.UsageError(str(error)) from error
