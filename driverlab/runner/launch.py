"""Running pytest on a directory of scenarios, for the tasks."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from driverlab import locations
from driverlab.components import fitting, preflight
from driverlab.components.catalogue import CHECKED, Component
from driverlab.contracts import choosing, loading
from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.flags import whole_number
from driverlab.progress import say
from driverlab.providers import environments, planning
from driverlab.providers.spec import EnvironmentSpec
from driverlab.reports.results import Result, Results
from driverlab.reports.terminal import Terminal
from driverlab.runner import baseline, known_failures, plugin, selection, verdicts
from driverlab.runner.collection import Collection
from driverlab.runner.options import Options
from driverlab.runner.progress import Reporting
from driverlab.runner.session import RunSession
from driverlab.runner.stopping import Stop, stopping
from driverlab.scenario.declaration import Declaration

# An environment takes about as long to make as a few scenarios take to run.
SCENARIOS_PER_WORKER = 6


def folder_of(options: Options) -> Path:
    return Path(options.path).resolve() if options.path else locations.bundled() / "scenarios"


def _targets(options: Options) -> list[Path]:
    """For `check`, the directory of each contract that applies."""
    if options.path or not options.check:
        return [folder_of(options)]
    return [folder_of(options) / name for name in contracts_of(options, "check")]


def contracts_of(options: Options, verb: str) -> list[str]:
    """Return the directory's name of each contract that applies to the checked component. There is at least one."""
    spec, component = options.spec(), options.catalogue().find(CHECKED)
    if not (names := choosing.contracts_for(component, spec.k8s, spec.helm)):
        preflight.require_sound([component], spec.k8s, spec.helm)
        for missing in choosing.uncheckable(component, spec.k8s, spec.helm):
            raise UsageError(f"Cannot {verb} {missing}", "See docs/how-to/checking.md.")
        raise UsageError(
            f"{component.path} has no csi.volumes, admission webhook, chart or node installer,"
            f" so there is nothing to {verb}.",
            "See docs/how-to/checking.md.",
        )
    return names


def collect(options: Options) -> dict[pytest.Item, Declaration]:
    return _collect(options)[0]


def perform(
    options: Options, workers: str | None = None, prepare: Callable[[RunSession], None] = lambda _: None
) -> Results:
    """Bad input is refused before any cluster is made."""
    with stopping(options.minutes) as stop:
        results = _perform(replace(options.with_failed_selected(), stop_file=str(stop.path)), workers, prepare, stop)
    if options.write_baseline and not results.interrupted:
        count = baseline.write(options.write_baseline, results)
        say(f"Wrote {options.write_baseline}, with {count} findings. With --baseline, only others fail a run.")
    return results


def _perform(options: Options, workers: str | None, prepare: Callable[[RunSession], None], stop: Stop) -> Results:
    (items, skipped), catalogue = _collect(options), options.catalogue()
    wanted = {(item.path.parent, repr(each)): each for item, declared in items.items() for each in declared.components}
    components = [catalogue.find(each.name, each.settings, near=folder) for (folder, _), each in wanted.items()]
    count = _workers(options, examine_components(options, components), workers, len(items))
    order = [declared.id for declared in items.values()]
    # The choice is made, so pytest and its workers are given just that.
    chosen = replace(options, only_scenarios=True, select=selection.exactly(order), shard=None)
    session = RunSession(chosen, order=order)
    session.results.scenarios += skipped
    session.applicable = [rule for declared in items.values() for rule in declared.rules]
    if options.check:
        spec, checked = options.spec(), catalogue.find(CHECKED)
        uncheckable = choosing.uncheckable(checked, spec.k8s, spec.helm)
        directories = [*choosing.contracts_for(checked, spec.k8s, spec.helm), *(["contract"] if uncheckable else [])]
        session.missing = uncheckable if options.select is None else []
        session.applicable = [rule for each in directories for rule in loading.rules_of(loading.NAMES[each], checked)]
    session.leave_standing = options.keep and [each.walkthrough for each in items.values()] == [True]
    prepare(session)
    session.prepare()
    terminal = Terminal(sys.stdout, Path(options.report_dir))
    # `check` takes its scenarios in their order. Otherwise each worker starts on neighbours, which share components.
    division = ["--dist=load", "--maxschedchunk=1"] if options.check else ["--dist=worksteal"]
    parallel = [f"--numprocesses={count}", *division] if count > 1 else []
    try:
        reporting = Reporting(terminal, items, session.results, options.minutes)
        if options.fail_fast:
            reporting.on_failure = partial(stop.because, "a scenario failed (--fail-fast)")
        if items:
            _pytest(chosen, parallel, session, reporting)
        else:
            session.write_reports()
    finally:
        terminal.running(None)
        environments.sweep()
    if session.results.scenarios:
        terminal.summary(session.results)
    elif not session.results.interrupted:
        raise UsageError("No scenario could be run.")
    return session.results


def finish(results: Results, *, are_recorded: bool = False) -> None:
    """Exit. Findings that have just been recorded in a baseline do not count."""
    if results.interrupted:
        raise KeyboardInterrupt
    if all(result.verdict == "skipped" for result in results.scenarios) and not results.missing:
        say("No scenario ran, which counts as a failure.")
    sys.exit((baseline.accepting_all(results) if are_recorded else results).exit_status())


def _collect(options: Options) -> tuple[dict[pytest.Item, Declaration], list[Result]]:
    """Return the chosen scenarios, and a result for each chosen file that skipped itself."""
    options.validate()
    found, everything = Collection(), replace(options, select=None, shard=None)
    _pytest(everything, ["--collect-only"], RunSession(everything), found)
    if found.problem:
        raise found.problem
    if not (found.items or found.skipped_files):
        raise UsageError(
            f"There is no scenario in {folder_of(options)}.", "Name each file test_*.py, and use `lab` in it."
        )
    seen: dict[tuple[str, int], pytest.Item] = {}
    for item, declared in found.items.items():
        if (other := seen.setdefault((declared.id, selection.run_number(item)), item)) is not item:
            raise UsageError(f"{other.nodeid} and {item.nodeid} have the same id, {declared.id}.")
    chosen = options.choose([*dict.fromkeys(declared.id for declared in found.items.values()), *found.skipped_files])
    skipped = []
    for identifier, why in found.skipped_files.items():
        if identifier in chosen:
            verdict, reason = verdicts.strictly("skipped", why, strict=options.strict)
            skipped.append(Result(id=identifier, verdict=verdict, reason=reason))
    return {item: declared for item, declared in found.items.items() if declared.id in chosen}, skipped


def examine_components(options: Options, wanted: list[Component]) -> EnvironmentSpec:
    """Return the environment that they need.

    The checked component is rendered once beforehand. Others only for the sake of --image.
    """
    spec, catalogue = options.spec(), options.catalogue()
    catalogue.require_used(wanted)
    known_failures.validate(wanted)
    components = [each for component in wanted for each in catalogue.with_required(component)]
    if options.check:
        fresh = not (options.name or planning.is_borrowed(spec) or spec.components)
        preflight.require_sound(components, spec.k8s, spec.helm, fresh=fresh)
    elif options.image:
        # A scenario's own pod may use the image, so this is no error.
        for mistake in preflight.examine(components, spec.k8s, spec.helm).mistakes:
            say(f"Note: {mistake}")
    if options.name and environments.exists(options.name):
        return spec
    if options.check:
        return fitting.required_spec(spec, components)
    found = fitting.fit(spec, components)
    if found.reason:
        say(found.reason)
    return found.spec


def _workers(options: Options, spec: EnvironmentSpec, asked: str | None, scenarios: int) -> int:
    shared = options.name or planning.is_borrowed(spec)
    if asked is None:
        return 1 if shared else max(min(planning.most_environments(spec), scenarios // SCENARIOS_PER_WORKER), 1)
    if whole_number("--workers", asked) > 1 and shared:
        raise UsageError(
            "Each worker needs a cluster of its own.", "Leave out --workers with --name or an existing cluster."
        )
    return min(int(asked), scenarios)


def _pytest(options: Options, arguments: Sequence[str], *plugins: object) -> None:
    target, targets = folder_of(options), list(map(str, _targets(options)))
    root = target if target.is_dir() else target.parent
    # No pytest.ini of the directory that we happen to be in has a say.
    isolation = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}", "-p", "no:cacheprovider"]
    # The user's own scenarios may use any plugin that is installed; ours need none.
    ours = [] if options.path else ["--disable-plugin-autoload", "-p", plugin.__name__, "-p", "xdist.plugin"]
    output = io.StringIO()
    with redirect_stdout(output):
        argv = [*targets, *isolation, *ours, "--capture=no", "--tb=short", *arguments, *options.flags("--lab-")]
        status = pytest.main(argv, list(plugins))
    if status == pytest.ExitCode.INTERNAL_ERROR:
        raise EnvironmentFailure(f"pytest broke:\n{tail(output.getvalue(), 30)}")
