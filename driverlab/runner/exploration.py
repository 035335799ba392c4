"""`explore`: giving the search real environments to run its plans in, and reporting."""

import itertools
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from driverlab.components.catalogue import CHECKED
from driverlab.contracts import loading
from driverlab.errors import UsageError
from driverlab.explore import workers
from driverlab.explore.results import results_of
from driverlab.explore.search import Injected, Outcome
from driverlab.plans.contract import Contract, Survey
from driverlab.plans.execute import execute
from driverlab.plans.plan import Operation
from driverlab.progress import say
from driverlab.providers import environments, planning
from driverlab.providers.protocol import Capability
from driverlab.redaction import Redactor
from driverlab.reports import folder as report_folder
from driverlab.reports.results import NO_OCCASION, EnvironmentSummary, Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import evidence, launch, saved_plans, selection
from driverlab.runner.environment_cache import EnvironmentCache, Unmet
from driverlab.runner.options import Options
from driverlab.runner.scenario_run import ScenarioRun
from driverlab.scenario.declaration import ComponentRequest, Declaration


def explore(options: Options, minutes: float, seed: str, worker_count: int | None) -> Results:
    options.validate()
    spec, component, began = options.spec(), options.catalogue().find(CHECKED), time.monotonic()
    if planning.is_borrowed(spec):
        raise UsageError("explore needs clusters of its own.", "Leave out --provider.")
    launch.examine_components(options, [component])
    assert component.file.csi
    names = [volume.name for volume in component.file.csi.volumes]
    samples = [name for name in names if name in selection.select(names, options.select)]
    directory, redactor = Path(options.report_dir), Redactor()
    evidence.learn_inputs(redactor, options, [])
    report_folder.prepare(directory)
    count, (shard, shards) = worker_count or planning.most_environments(spec), options.shard_numbers()
    shares = [((shard - 1) * count + number, shards * count) for number in range(count)]

    def summed_up(outcomes: list[Outcome]) -> Results:
        results = results_of(outcomes, seed, partial(saved_plans.save, options, redactor=redactor))
        results.seconds = round(time.monotonic() - began, 2)
        results.account_for({rule.id: NO_OCCASION for rule in loading.rules_of("csi", component)})
        return results

    def save_progress(outcomes: list[Outcome]) -> None:
        report_folder.save_results(directory, summed_up(outcomes).model_copy(update={"interrupted": True}))

    say(f"Exploring {component.name} for {minutes:g} minutes, with --seed {seed}")
    try:
        trials = partial(ClusterTrials, replace(options, shard=None, select=None))
        results = summed_up(workers.search(trials, samples, seed, minutes * 60, shares, save_progress))
    finally:
        environments.sweep()
    report_folder.write(directory, results)
    Terminal(sys.stdout, directory).whole(results)
    return results


class ClusterTrials:
    def __init__(self, options: Options, worker: int) -> None:
        self._environments, self._asked = EnvironmentCache(options), options.checked(CHECKED)
        self._identifiers = (f"explore/trial-{worker + 1}-{number}" for number in itertools.count(1))
        self.contract = loading.contract_of("csi", self._asked.component)
        self.summary: EnvironmentSummary | None = None

    def survey(self, sample: str) -> tuple[Result, Survey | None]:
        found: list[Survey] = []
        return self._trial(sample, lambda contract: found.append(contract.survey())), next(iter(found), None)

    def run(self, sample: str, lines: list[Operation]) -> tuple[Result, Injected]:
        injected: Injected = {}

        def run(contract: Contract) -> None:
            try:
                execute(contract, lines)
            finally:
                injected.update(contract.target.injected)

        return self._trial(sample, run), injected

    def is_fresh(self) -> bool:
        return not self._environments.environment

    def close(self) -> None:
        self._environments.close()

    def _trial(self, sample: str, body: Callable[[Contract], None]) -> Result:
        components, needs = (ComponentRequest(CHECKED),), (Capability.NODE_ACCESS,)
        run = ScenarioRun(
            Declaration(next(self._identifiers), "", "", components, needs), 1, Path(), self._environments
        )
        run.saves_plans = False
        try:
            body(self.contract(run.begin(), self._asked, sample))
            run.finish()
        except Unmet as unmet:
            run.ended_with(pytest.skip.Exception(str(unmet)))
        except BaseException as error:
            run.ended_with(error)
        result = run.end(interrupted=run.result.interrupted)
        self.summary = self.summary or run.summary
        if result.interrupted:
            raise KeyboardInterrupt
        if self._environments.unmakeable:
            raise self._environments.unmakeable
        if result.is_bad:
            self.close()
        return result
