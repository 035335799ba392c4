"""`explore`: setting a search up, and reporting it."""

import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from driverlab.components.catalogue import CHECKED, Component
from driverlab.contracts import choosing, loading
from driverlab.errors import UsageError
from driverlab.explore import coverage, workers
from driverlab.explore.points import Points
from driverlab.explore.results import results_of
from driverlab.explore.search import Progress, Search
from driverlab.explore.trials import Area
from driverlab.progress import say
from driverlab.providers import environments, planning
from driverlab.redaction import Redactor
from driverlab.reports import folder as report_folder
from driverlab.reports.results import NO_OCCASION, Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import evidence, launch, saved_plans, selection
from driverlab.runner.cluster_trials import ClusterTrials
from driverlab.runner.options import Options


def explore(options: Options, minutes: float, seed: str, worker_count: int | None, resume: str | None) -> Results:
    options.validate()
    spec, component, began = options.spec(), options.catalogue().find(CHECKED), time.monotonic()
    if planning.is_borrowed(spec) and (worker_count or 1) > 1:
        raise UsageError("Each worker needs a cluster of its own.", "Leave out --workers with an existing cluster.")
    earlier = {each.id: each for each in report_folder.read(Path(resume)).scenarios} if resume else {}
    areas = _areas(options, component)
    spec = launch.examine_components(options, [component])
    directory, redactor = Path(options.report_dir), Redactor()
    evidence.learn_inputs(redactor, options, [])
    report_folder.prepare(directory)
    count, shard = worker_count or planning.most_environments(spec), options.shard_numbers()
    progress = [_progress(area, component, shard, earlier.get(f"{coverage.PREFIX}{area}")) for area in areas]
    search = Search(progress, f"{seed}/{shard[0]}", minutes * 60, count, fail_fast=options.fail_fast)
    rules = {rule.id: NO_OCCASION for area in areas for rule in loading.rules_of(area.contract, component)}

    def summed_up() -> Results:
        results = results_of(search, seed, partial(saved_plans.save, options, redactor=redactor))
        results.seconds = round(time.monotonic() - began, 2)
        results.missing += [] if options.select else choosing.uncheckable(component, spec.k8s, spec.helm)
        results.account_for(rules)
        return results

    def save_progress() -> None:
        report_folder.save_results(directory, summed_up().model_copy(update={"interrupted": True}))

    say(f"Exploring {component.name} ({', '.join(map(str, areas))}) for {minutes:g} minutes, with --seed {seed}")
    try:
        workers.run(search, partial(ClusterTrials, replace(options, shard=None, select=None)), count, save_progress)
    finally:
        environments.sweep()
    results = summed_up()
    report_folder.write(directory, results)
    Terminal(sys.stdout, directory).whole(results)
    return results


def _areas(options: Options, component: Component) -> list[Area]:
    names, csi = [loading.NAMES[each] for each in launch.contracts_of(options, "explore")], component.file.csi
    areas = [Area("csi", volume.name) for volume in csi.volumes] if csi and "csi" in names else []
    areas += [Area(name) for name in names if name != "csi"]
    chosen = selection.select(list(map(str, areas)), options.select)
    return [area for area in areas if str(area) in chosen]


def _progress(area: Area, component: Component, shard: tuple[int, int], earlier: Result | None) -> Progress:
    contract = loading.contract_of(area.contract, component)
    own = contract.operations().keys() - loading.BUNDLED[area.contract].operations().keys()
    points = Points(contract, shard, earlier.points if earlier else ())
    return Progress(area, contract, own, points, earlier.counts.get("next", 0) if earlier else 0)
