"""Running pytest on a folder of scenarios, for the tasks."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from driverlab import locations
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.scenario import plugin, selecting
from driverlab.scenario.declaring import Declaration
from driverlab.scenario.options import Options


class Listing:
    """A plugin that keeps only scenarios, and turns what goes wrong in collecting them into a plain error."""

    def __init__(self, options: Options, *, performing: bool) -> None:
        self.options, self.performing = options, performing
        self.items: dict[pytest.Item, Declaration] = {}
        self.problem: UsageError | None = None

    def pytest_exception_interact(self, node: pytest.Collector | pytest.Item, call: pytest.CallInfo[object]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value.__cause__ or call.excinfo.value
            cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            self.problem = self.problem or UsageError(f"Cannot load {node.path}: {cause}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        found = {item: declared for item in items if (declared := selecting.declaration_of(item))}
        seen: dict[tuple[str, int], pytest.Item] = {}
        try:
            for item, declared in found.items():
                if (other := seen.setdefault((declared.id, selecting.run_number(item)), item)) is not item:
                    raise UsageError(f"{other.nodeid} and {item.nodeid} have the same id, {declared.id}.")
            if not found:
                raise UsageError(f"There is no scenario in {folder_of(self.options)}.", "Name each file test_*.py.")
            chosen = selecting.select([declared.id for declared in found.values()], self.options.select)
            self.items = {item: declared for item, declared in found.items() if declared.id in chosen}
            if self.performing:
                self._check_components()
        except UsageError as error:
            self.problem = self.problem or error
        items[:] = list(self.items)
        if self.problem:
            raise pytest.Session.Interrupted()

    def _check_components(self) -> None:
        """Bad input is refused before a cluster is made for it."""
        catalogue = self.options.catalogue()
        wanted = {(item.path.parent, repr(w)): w for item, declared in self.items.items() for w in declared.components}
        catalogue.require_used([catalogue.find(w.name, w.settings, near=folder) for (folder, _), w in wanted.items()])


class Reporting:
    """A plugin that shows each result as it comes."""

    def __init__(self, terminal: Terminal, listing: Listing) -> None:
        self.terminal, self.listing = terminal, listing
        self.done = 0
        self.run: plugin.Run | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.run = session.config.pluginmanager.get_plugin(plugin.NAME)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        names = {item.nodeid: declared.id for item, declared in self.listing.items.items()}
        if report.when == "setup" and report.passed:
            self.terminal.running(names.get(report.nodeid))
        if hasattr(report, "lab_result"):
            self.done += 1
            self.terminal.running(None)
            self.terminal.finished(Result.model_validate(report.lab_result), self.done, len(names))


def folder_of(options: Options) -> Path:
    return Path(options.path).resolve() if options.path else locations.bundled() / "scenarios"


def collect(options: Options) -> dict[pytest.Item, Declaration]:
    listing = Listing(options, performing=False)
    _pytest(options, ["--collect-only"], listing)
    return listing.items


def perform(options: Options, plugins: Sequence[object] = ()) -> Results:
    terminal, listing = Terminal(sys.stdout, Path(options.report_dir)), Listing(options, performing=True)
    reporting = Reporting(terminal, listing)
    try:
        _pytest(options, [], listing, reporting, *plugins)
    finally:
        terminal.running(None)
    assert reporting.run
    if reporting.run.results.scenarios:
        terminal.summary(reporting.run.results)
    return reporting.run.results


def _pytest(options: Options, arguments: list[str], listing: Listing, *plugins: object) -> None:
    options.validate()
    target = folder_of(options)
    root = target if target.is_dir() else target.parent
    # No pytest.ini of the folder that we happen to be in has a say.
    isolation = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}", "-p", "no:cacheprovider"]
    output = io.StringIO()
    # The user's own scenarios may use any plugin that is installed; ours need none.
    ours = [] if options.path else ["--disable-plugin-autoload", "-p", plugin.__name__, "-p", "xdist.plugin"]
    with redirect_stdout(output):
        argv = [str(target), *isolation, *ours, "--capture=no", "--tb=short", *arguments, *options.flags("--lab-")]
        status = pytest.main(argv, [listing, *plugins])
    if listing.problem:
        raise listing.problem
    if status == pytest.ExitCode.USAGE_ERROR:
        raise UsageError(f"The scenarios in {target} could not be run.")
    if status == pytest.ExitCode.INTERNAL_ERROR:
        raise EnvironmentFailure(f"pytest broke:\n{tail(output.getvalue(), 30)}")


def finish(results: Results) -> None:
    if results.interrupted:
        raise KeyboardInterrupt
    sys.exit(results.exit_status())
