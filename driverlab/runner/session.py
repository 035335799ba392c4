"""One pytest session: each scenario's run, and the reports."""

import os
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from driverlab.components.catalogue import CHECKED
from driverlab.contracts import choosing, loading
from driverlab.errors import DriverlabError, UsageError
from driverlab.interrupts import uninterrupted, unwind_on_termination
from driverlab.reports import folder as report_folder
from driverlab.reports.results import EnvironmentSummary, Result, Results
from driverlab.runner import baseline, names, plan_files, selection
from driverlab.runner.environment_cache import EnvironmentCache, Unmet
from driverlab.runner.options import Options
from driverlab.runner.scenario_run import Listener, ScenarioRun
from driverlab.scenario.checks.rules import Rule
from driverlab.scenario.lab import Lab


class RunSession:
    """Under pytest-xdist each worker runs scenarios in an environment of its own, and the controller reports."""

    def __init__(
        self,
        options: Options,
        *,
        worker: bool = False,
        order: Sequence[str] = (),
        listeners: Sequence[Listener] = (),
        leave_standing: bool = False,
    ) -> None:
        self.__name__ = names.SESSION
        self.options, self.worker = options, worker
        self.listeners, self.leave_standing = list(listeners), leave_standing
        self.results = Results()
        self.missing: list[str] = []
        """Why a contract that applies has no scenarios in this run."""
        self.applicable: list[Rule] = []
        self._folder = Path(os.path.abspath(options.report_dir))
        self.environments = EnvironmentCache(replace(options, report_dir=str(self._folder)))
        self._baseline = baseline.read(options.baseline)
        self._order = {identifier: number for number, identifier in enumerate(order)}
        self._current: ScenarioRun | None = None
        self._prepared = False
        self._started = time.monotonic()

    def prepare(self) -> None:
        if not self._prepared:
            report_folder.prepare(self._folder, clear=not self.worker)
            self._prepared = True

    def begin(self) -> Lab:
        """For the fixture `lab`."""
        assert self._current
        try:
            return self._current.begin()
        except Unmet as unmet:
            pytest.skip(str(unmet))

    def pytest_configure(self, config: pytest.Config) -> None:
        if self.options.check:
            config.stash[loading.CHECKED] = self.options.checked(CHECKED)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        named = file_path.suffix != ".py" and parent.session.isinitpath(file_path)
        if self.options.path and (named or plan_files.is_plan(file_path)):
            return plan_files.PlanFile.from_parent(parent, path=file_path, options=self.options)
        return None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if self.options.repeat > 1 and names.SCENARIO_FIXTURE in metafunc.fixturenames:
            metafunc.fixturenames.append(names.RUN_FIXTURE)
            runs = range(1, self.options.repeat + 1)
            ids = [f"{names.RUN_FIXTURE}{run}" for run in runs]
            metafunc.parametrize(names.RUN_FIXTURE, runs, indirect=True, ids=ids)

    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if self.options.select is None and not (self.options.shard or self.options.only_scenarios):
            return
        identifiers = {item: declared.id for item in items if (declared := selection.declaration_of(item))}
        try:
            chosen = self.options.choose(list(identifiers.values()))
        except UsageError as error:
            raise pytest.UsageError(str(error)) from error
        config.hook.pytest_deselected(items=[item for item in items if identifiers.get(item) not in chosen])
        items[:] = [item for item in items if identifiers.get(item) in chosen]
        if self.options.only_scenarios:
            items.sort(key=lambda item: selection.turn(selection.declaration_of(item)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._current = None
        if declared := selection.declaration_of(item):
            unwind_on_termination()
            try:
                self.prepare()
            except DriverlabError as error:
                raise pytest.UsageError(str(error)) from error
            self._current = ScenarioRun(declared, selection.run_number(item), item.path.parent, self.environments)
            self._current.listeners, self._current.leave_standing = self.listeners, self.leave_standing
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield
        if self._current:
            self._current.finish()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (run := self._current):
            return report
        result, before = run.result, run.result.verdict
        if call.excinfo:
            run.ended_with(call.excinfo.value)
        if call.when == "teardown":
            run.end()
            self._current = None
            # Plain data, so that it crosses from an xdist worker with the report.
            summary = run.summary and run.summary.model_dump()
            report.__dict__.update(lab_result=result.model_dump(), lab_environment=summary)
        # pytest's own account of an exception would show the Secret values among the locals and arguments.
        if result.is_bad and (call.excinfo or result.verdict != before):
            report.outcome, report.longrepr = "failed", f"{result.id}: {result.verdict}\n{result.details()}"
        elif call.excinfo and result.accepted:
            report.outcome, report.longrepr = "skipped", result.reason
            report.wasxfail = result.reason or "a known failure"
        if self.environments.unmakeable:
            item.session.shouldstop = "the environment could not be made"
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "lab_result"):
            self.results.scenarios.append(Result.model_validate(report.lab_result))
            if summary := getattr(report, "lab_environment", None):
                self.results.environment = self.results.environment or EnvironmentSummary.model_validate(summary)
            if not self.worker:
                self._sum_up()
                report_folder.save_results(self._folder, self.results)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.results.interrupted = not isinstance(excinfo.value, pytest.Session.Interrupted)

    def pytest_sessionfinish(self) -> None:
        with uninterrupted():
            try:
                if self._current:
                    self._current.ended_with(KeyboardInterrupt())
                    self.results.scenarios.append(self._current.end(interrupted=True))
                if not self.worker:
                    self.write_reports()
            finally:
                self.environments.shut_down()

    def write_reports(self) -> None:
        self._sum_up()
        if self.results.scenarios or self.results.unfinished:
            report_folder.write(self._folder, self.results)

    def _sum_up(self) -> None:
        """Results are listed in the order of their files, whichever worker was first."""
        results = self.results
        results.seconds = round(time.monotonic() - self._started, 2)
        results.scenarios.sort(key=lambda result: self._order.get(result.id, len(self._order)))
        finished = {result.id for result in results.scenarios}
        results.unfinished = [identifier for identifier in self._order if identifier not in finished]
        if self.options.check and not results.unfinished:
            results.missing = [*self.missing, *choosing.unchecked(results.scenarios)]
        results.gone = list(map(str, baseline.gone(self._baseline, results)))
        results.account_for({rule.id: choosing.why_unevaluated(rule, results.missing) for rule in self.applicable})
