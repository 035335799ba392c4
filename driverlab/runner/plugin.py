"""The pytest plugin: the `lab` fixture and the --lab-... options.

pytest loads it wherever driverlab is installed. So it imports next to nothing, and starts the runner only once a
--lab-... option or a scenario turns up.
"""

from dataclasses import fields
from typing import Any

import pytest

from driverlab.errors import UsageError
from driverlab.flags import HELP, RunFlags
from driverlab.runner import names


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("driverlab")
    for declared in fields(RunFlags):
        action = {bool: "store_true", tuple: "append"}.get(type(declared.default), "store")
        group.addoption(f"--lab-{declared.name.replace('_', '-')}", action=action, help=HELP[declared.name])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{names.MARKER}: set by driverlab's @scenario")
    if _given(config):
        _start(config)
    else:
        config.pluginmanager.register(Dormant(config))


@pytest.fixture(name=names.SCENARIO_FIXTURE)
def _scenario_run(request: pytest.FixtureRequest) -> Any:
    """It is among a test's fixtures only if its `lab` is ours."""
    return request.config.pluginmanager.get_plugin(names.SESSION)


@pytest.fixture
def lab(request: pytest.FixtureRequest, _driverlab: Any) -> Any:
    """The scenario's own namespace in a real cluster, with its steps and checks."""
    return _driverlab.begin()


@pytest.fixture(name=names.RUN_FIXTURE)
def _run_number(request: pytest.FixtureRequest) -> int:
    return int(request.param)


class Dormant:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if any(names.SCENARIO_FIXTURE in getattr(item, "fixturenames", ()) for item in session.items):
            _start(self.config)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """pytest-xdist's controller collects nothing, and learns of scenarios from their results."""
        if hasattr(report, "lab_result") and (started := _start(self.config)):
            started.pytest_runtest_logreport(report)


def _given(config: pytest.Config) -> dict[str, Any]:
    values = {declared.name: config.getoption(f"lab_{declared.name}") for declared in fields(RunFlags)}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items() if v not in (None, False)}


def _start(config: pytest.Config) -> Any:
    """Return the new session; None if there is one already, as when a task has handed pytest its own."""
    if config.pluginmanager.has_plugin(names.SESSION):
        return None
    from driverlab.runner.options import Options
    from driverlab.runner.session import RunSession

    try:
        options = Options(**_given(config))
        options.validate()
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    session = RunSession(options, worker=hasattr(config, "workerinput"))
    config.pluginmanager.register(session)
    return session
