"""Running pytest on a folder of scenarios, for the tasks."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import pytest

from driverlab import locations
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.flags import whole_number
from driverlab.progress import say
from driverlab.providers import environments
from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.scenario import plugin, selecting
from driverlab.scenario.declaring import Declaration
from driverlab.scenario.options import Options

# An environment takes about as long to make as a few scenarios take to run, and about a gigabyte.
SCENARIOS_PER_WORKER, MOST_WORKERS, GIB_PER_WORKER = 6, 6, 3


class Listing:
    """A plugin that finds the scenarios, and turns what goes wrong in collecting them into a plain error."""

    def __init__(self) -> None:
        self.items: dict[pytest.Item, Declaration] = {}
        self.problem: UsageError | None = None

    def pytest_exception_interact(self, node: pytest.Collector | pytest.Item, call: pytest.CallInfo[object]) -> None:
        if call.excinfo:
            error = call.excinfo.value.__cause__ or call.excinfo.value
            cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            self.problem = self.problem or UsageError(f"Cannot load {node.path}: {cause}")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.items = {item: declared for item in session.items if (declared := selecting.declaration_of(item))}


class Reporting:
    """A plugin that shows each result as it comes."""

    def __init__(
        self, terminal: Terminal, items: dict[pytest.Item, Declaration], prepare: Callable[[plugin.Run], None]
    ) -> None:
        self.terminal, self.prepare = terminal, prepare
        self.names = {item.nodeid: declared.id for item, declared in items.items()}
        self.under_way: dict[str, str] = {}
        self._items = {item.nodeid: item for item in items}
        self._begun: set[str] = set()
        self._parallel = False
        self.results, self.done = Results(), 0

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        run = session.config.pluginmanager.get_plugin(plugin.NAME)
        assert isinstance(run, plugin.Run)
        self.results, self._parallel = run.results, session.config.pluginmanager.has_plugin("dsession")
        run.expect(list(self.names.values()))
        self.prepare(run)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._begun.add(nodeid)

    def pytest_keyboard_interrupt(self) -> None:
        """Workers say nothing more after this, so what they were doing is noted for them."""
        if self._parallel and self.results.interrupted:
            self.results.scenarios += [self._lost(nodeid, "interrupted") for nodeid in self._begun]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.passed:
            self.under_way[report.nodeid] = self.names.get(report.nodeid, report.nodeid)
        if str(report.when) == "???":
            # An xdist worker died, and took its result along.
            report.__dict__["lab_result"] = self._lost(report.nodeid, str(report.longrepr)).model_dump()
        if hasattr(report, "lab_result"):
            self.done += 1
            self._begun.discard(report.nodeid)
            self.under_way.pop(report.nodeid, None)
            self.terminal.finished(Result.model_validate(report.lab_result), self.done, len(self.names))
        self.terminal.running(", ".join(self.under_way.values()))

    def _lost(self, nodeid: str, reason: str) -> Result:
        run = selecting.run_number(self._items[nodeid]) if nodeid in self._items else 1
        return Result(id=self.names.get(nodeid, nodeid), verdict="error", reason=reason, run=run)


def folder_of(options: Options) -> Path:
    bundled = locations.bundled() / "scenarios"
    return Path(options.path).resolve() if options.path else bundled / "contract" if options.check else bundled


def collect(options: Options) -> dict[pytest.Item, Declaration]:
    options.validate()
    listing = Listing()
    _pytest(replace(options, select=None, shard=None), ["--collect-only"], listing)
    if listing.problem:
        raise listing.problem
    if not listing.items:
        raise UsageError(
            f"There is no scenario in {folder_of(options)}.", "Name each file test_*.py, and use `lab` in it."
        )
    seen: dict[tuple[str, int], pytest.Item] = {}
    for item, declared in listing.items.items():
        if (other := seen.setdefault((declared.id, selecting.run_number(item)), item)) is not item:
            raise UsageError(f"{other.nodeid} and {item.nodeid} have the same id, {declared.id}.")
    chosen = options.choose([declared.id for declared in listing.items.values()])
    return {item: declared for item, declared in listing.items.items() if declared.id in chosen}


def perform(
    options: Options, workers: str | None = None, prepare: Callable[[plugin.Run], None] = lambda _: None
) -> Results:
    """Bad input is refused before any cluster is made."""
    items, catalogue = collect(options), options.catalogue()
    wanted = {(item.path.parent, repr(each)): each for item, declared in items.items() for each in declared.components}
    catalogue.require_used(
        [catalogue.find(each.name, each.settings, near=folder) for (folder, _), each in wanted.items()]
    )
    count = _workers(options, workers, len(items))
    terminal = Terminal(sys.stdout, Path(options.report_dir))
    reporting = Reporting(terminal, items, prepare)
    # Each worker starts on a run of neighbours, which share their components.
    parallel = [f"--numprocesses={count}", "--dist=worksteal"] if count > 1 else []
    try:
        _pytest(replace(options, only_scenarios=True), parallel, reporting)
    finally:
        terminal.running(None)
        environments.sweep()
    if reporting.results.scenarios:
        terminal.summary(reporting.results)
    elif not reporting.results.interrupted:
        raise UsageError("No scenario could be run.")
    return reporting.results


def finish(results: Results) -> None:
    if results.interrupted:
        raise KeyboardInterrupt
    if all(result.verdict == "skipped" for result in results.scenarios):
        say("No scenario ran, which counts as a failure.")
    sys.exit(results.exit_status())


def _workers(options: Options, asked: str | None, scenarios: int) -> int:
    spec = options.spec()
    shared = options.name or spec.provider == "existing"
    if asked is not None:
        if whole_number("--workers", asked) > 1 and shared:
            raise UsageError(
                "Each worker needs a cluster of its own.", "Leave out --workers with --name or an existing cluster."
            )
        return min(int(asked), scenarios)
    if shared or spec.cluster_provider == "kind" or sys.platform != "linux":
        return 1
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    # Scenarios mostly wait, so one more than there are cores.
    limits = (
        len(os.sched_getaffinity(0)) + 1,
        scenarios // SCENARIOS_PER_WORKER,
        memory // GIB_PER_WORKER,
        MOST_WORKERS,
    )
    return max(min(limits), 1)


def _pytest(options: Options, arguments: Sequence[str], *plugins: object) -> None:
    target = folder_of(options)
    root = target if target.is_dir() else target.parent
    # No pytest.ini of the folder that we happen to be in has a say.
    isolation = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}", "-p", "no:cacheprovider"]
    # The user's own scenarios may use any plugin that is installed; ours need none.
    ours = [] if options.path else ["--disable-plugin-autoload", "-p", plugin.__name__, "-p", "xdist.plugin"]
    output = io.StringIO()
    with redirect_stdout(output):
        argv = [str(target), *isolation, *ours, "--capture=no", "--tb=short", *arguments, *options.flags("--lab-")]
        status = pytest.main(argv, list(plugins))
    if status == pytest.ExitCode.INTERNAL_ERROR:
        raise EnvironmentFailure(f"pytest broke:\n{tail(output.getvalue(), 30)}")
