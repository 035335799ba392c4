"""Finding the scenarios of a run, before any cluster is made."""

from collections.abc import Generator

import pytest

from driverlab.errors import UsageError
from driverlab.runner import names, selection
from driverlab.scenario.declaration import Declaration


class Collection:
    """A plugin that finds the scenarios, and turns what goes wrong in collecting them into a plain error."""

    def __init__(self) -> None:
        self.items: dict[pytest.Item, Declaration] = {}
        self.skipped_files: dict[str, str] = {}
        """Each file that skipped itself as it was loaded, by an id of its own, with the reason."""
        self.problem: UsageError | None = None

    def pytest_exception_interact(self, node: pytest.Collector | pytest.Item, call: pytest.CallInfo[object]) -> None:
        if call.excinfo:
            error = call.excinfo.value.__cause__ or call.excinfo.value
            cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            earlier = [str(self.problem)] if self.problem else []
            self.problem = UsageError("\n".join([*earlier, f"Cannot load {node.path}: {cause}"]))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.items = {item: declared for item in session.items if (declared := selection.declaration_of(item))}

    def pytest_pycollect_makeitem(self, collector: pytest.Module | pytest.Class, name: str, obj: object) -> None:
        marks = getattr(obj, "__dict__", {}).get("pytestmark", [])
        declared = [mark.args[0] for mark in marks if mark.name == names.MARKER]
        if declared and callable(obj) and not collector.istestfunction(obj, name):
            self.problem = self.problem or UsageError(
                f"{collector.path}: the scenario {declared[0].id} would never run.", f"Rename {name} to test_{name}."
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped and isinstance(report.longrepr, tuple):
            identifier = selection.identifier_of(collector.path, collector.path.stem)
            self.skipped_files[identifier] = f"its file was skipped: {report.longrepr[2].removeprefix('Skipped: ')}"
        return report
