"""Running one worker's plans in real environments."""

import itertools
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from driverlab.components.catalogue import CHECKED
from driverlab.contracts import loading
from driverlab.contracts.csi.calls import gist
from driverlab.explore.trials import Area, Cause, Trial
from driverlab.plans.contract import Contract
from driverlab.plans.execute import execute
from driverlab.plans.plan import Operation
from driverlab.plans.searching import CannotScreen, Point, Screen, Screened, Survey
from driverlab.providers.protocol import Capability
from driverlab.runner.environment_cache import EnvironmentCache, Unmet
from driverlab.runner.options import Options
from driverlab.runner.scenario_run import ScenarioRun
from driverlab.scenario.checks.record import Fact
from driverlab.scenario.declaration import ComponentRequest, Declaration
from driverlab.waiting import scaled


@dataclass
class OpenScreen:
    area: Area
    run: ScenarioRun
    screen: Screen
    until: float
    has_suspected: bool = False


class ClusterTrials:
    def __init__(self, options: Options, worker: int) -> None:
        self._environments, self._asked = EnvironmentCache(options), options.checked(CHECKED)
        self._identifiers = (f"explore/trial-{worker + 1}-{number}" for number in itertools.count(1))
        self._open: OpenScreen | None = None
        self._screen_seconds = options.timeout / 2

    def survey(self, area: Area) -> tuple[Trial, Survey | None]:
        found: list[Survey] = []

        def use(contract: Contract) -> None:
            found.append(contract.survey())
            try:
                execute(contract, contract.plan_for([]))
            except BaseException:
                if len(contract.lab.checker.judge.record.of("operation")) < 2:
                    found.clear()
                raise

        return self._trial(area, use, ()), next(iter(found), None)

    def trace(self, area: Area, occasion: str, habits: Collection[Cause]) -> tuple[Trial, list[Point]]:
        found: list[Point] = []
        return self._trial(area, lambda contract: found.extend(contract.points_on(occasion)), habits), found

    def run(self, area: Area, lines: list[Operation], habits: Collection[Cause], fresh: bool) -> Trial:
        self._close_screen()
        if fresh:
            self._environments.start_afresh()
        return self._trial(area, lambda contract: execute(contract, lines), habits)

    def open_screen(self, area: Area) -> None:
        if self._open and self._open.area == area and time.monotonic() < self._open.until:
            return
        self._close_screen()
        run = self._new_run(area)
        run.saves_evidence, until = False, time.monotonic() + scaled(self._screen_seconds)
        try:
            self._open = OpenScreen(area, run, self._contract(run, area).screen(), until)
        except CannotScreen:
            self._end(run)
            raise
        except BaseException as error:
            run.ended_with(error)
            self._end(run)
            raise CannotScreen(f"its first volume could not be used: {run.result.reason}".rstrip(".")) from None

    def trace_on_screen(self, area: Area, occasion: str) -> list[Point]:
        with self._screening(area) as opened:
            return opened.screen.points_on(occasion)

    def screen(self, area: Area, occasion: str, lines: list[Operation]) -> Screened:
        with self._screening(area) as opened:
            screened = opened.screen.run(occasion, lines)
        if screened.suspicion:
            self._recover(opened)
        return screened

    def close(self) -> None:
        try:
            if self._open:
                self._open.run.end(interrupted=True)
        finally:
            self._environments.shut_down()

    @contextmanager
    def _screening(self, area: Area) -> Iterator[OpenScreen]:
        self.open_screen(area)
        opened = self._open
        assert opened
        try:
            yield opened
        except CannotScreen:
            self._recover(opened)
            raise

    def _recover(self, opened: OpenScreen) -> None:
        opened.has_suspected = True
        if not opened.screen.recovers():
            self._close_screen()

    def _close_screen(self) -> None:
        opened, self._open = self._open, None
        if opened:
            opened.run.end(interrupted=opened.has_suspected)
        if opened and opened.has_suspected:
            # The driver may still know of volumes that Kubernetes never did.
            self._environments.start_afresh()

    def _trial(self, area: Area, body: Callable[[Contract], object], habits: Collection[Cause]) -> Trial:
        self._close_screen()
        environments, run = self._environments, self._new_run(area)
        environments.habits.update(habits)
        trial, before, contract = Trial(run.result), environments.renewals, None
        try:
            body(contract := self._contract(run, area))
            run.finish()
        except BaseException as error:
            run.ended_with(error)
        trial.was_fresh, trial.environment = environments.renewals > before, run.summary
        if contract:
            facts = contract.lab.checker.judge.record.facts
            trial.injected, trial.seen = dict(contract.target.injected), frozenset(map(_kind_of, facts))
            trial.begun = [fact.time for fact in facts if fact.kind == "operation"]
        self._end(run)
        if run.result.verdict in ("error", "inconclusive") or environments.unclean:
            environments.start_afresh()
        return trial

    def _new_run(self, area: Area) -> ScenarioRun:
        contract = loading.contract_of(area.contract, self._asked.component)
        components = (ComponentRequest(CHECKED, deploy=contract.deployed_beforehand),)
        declared = Declaration(next(self._identifiers), "", "", components, tuple(map(Capability, contract.needs)))
        run = ScenarioRun(declared, 1, Path(), self._environments)
        run.saves_plans = False
        return run

    def _contract(self, run: ScenarioRun, area: Area) -> Contract:
        try:
            return loading.contract_of(area.contract, self._asked.component)(run.begin(), self._asked, area.sample)
        except Unmet as unmet:
            pytest.skip(str(unmet))

    def _end(self, run: ScenarioRun) -> None:
        if run.end(interrupted=run.result.interrupted).interrupted:
            raise KeyboardInterrupt
        if self._environments.unmakeable:
            raise self._environments.unmakeable


def _kind_of(fact: Fact) -> str:
    if fact.kind == "answer" and fact.value:
        return f"{fact['call']['method']} {fact.value['code']} {gist(fact.value['message'])}"
    return fact.kind
