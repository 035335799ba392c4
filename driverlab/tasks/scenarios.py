"""Tasks that list and run scenarios."""

import shlex
import sys
from pathlib import Path
from typing import Any

from driverlab.errors import UsageError
from driverlab.flags import BOUNDS, ENVIRONMENT, RUN, VARIANT, whole_number
from driverlab.progress import say
from driverlab.tasks.defining import task


@task(*RUN, *BOUNDS, "path")
def e2e(**flags: Any) -> None:
    """Make a cluster, deploy the components, run the scenarios, report, and tear down."""
    from driverlab.runner import launch
    from driverlab.runner.options import Options

    workers = flags.pop("workers", None)
    launch.finish(launch.perform(Options(**flags), workers), are_recorded=bool(flags.get("write_baseline")))


@task(*RUN, *BOUNDS, "upgrade_from", "malformed_requests")
def check(component: str, **flags: Any) -> None:
    """Hold a CSI driver, an admission webhook or a chart to each generic contract that applies to it."""
    from driverlab.runner import launch
    from driverlab.runner.options import Options

    workers = flags.pop("workers", None)
    results = launch.perform(Options(check=component, **flags), workers)
    launch.finish(results, are_recorded=bool(flags.get("write_baseline")))


@task(*ENVIRONMENT, *VARIANT, "name", "path", "report_dir")
def repro(id: str, step: bool = False, until: str | None = None, **flags: Any) -> None:
    """Walk through one scenario, with commands to paste, and leave its environment standing."""
    from dataclasses import replace

    from driverlab import locations
    from driverlab.providers import environments
    from driverlab.runner import launch
    from driverlab.runner.narrator import Narrator
    from driverlab.runner.options import Options
    from driverlab.runner.session import RunSession

    options = Options(select=id, **flags)
    found = list(launch.collect(options).values())
    if len(found) != 1:
        raise UsageError(f"{id} stands for {len(found)} scenarios.", f"Give one, such as {found[0].id}.")
    name = options.name or ("repro-clusters" if found[0].clusters else "repro")
    narrator = Narrator(sys.stdout, Path("driverlab-repro", found[0].id.replace("/", "-")), pause=step, until=until)
    print(f"{found[0].id}: {found[0].title}\n{found[0].promise}\n\nIn an environment of your own, begin with:")
    for each in found[0].components:
        words = [f"--cluster={each.cluster}"] * bool(each.cluster) + [
            f"--set={k}={v}" for k, v in each.settings.items()
        ]
        print(
            f"  $ {shlex.join([locations.command(), 'deploy', each.name, *words])}\n" * each.deploy, end="", flush=True
        )

    def prepare(run: RunSession) -> None:
        run.listeners, run.leave_standing = [narrator], True

    results = launch.perform(replace(options, name=name), prepare=prepare)
    if environments.exists(name):
        say(f"The environment is left standing, with the scenario's objects.\n{environments.load(name).directions()}")
    if until and not narrator.reached and not results.exit_status():
        raise UsageError(f"--until {until}: the scenario has no such step, so it ran to its end.")
    if not (narrator.reached and results.scenarios and results.scenarios[0].verdict == "skipped"):
        launch.finish(results)


@task(*ENVIRONMENT, *VARIANT, "select", "shard", "workers", "upgrade_from", "report_dir", "timeout", "fail_fast")
def explore(
    component: str, minutes: str = "10", seed: str | None = None, resume: str | None = None, **flags: Any
) -> None:
    """Search a driver, chart or webhook for bugs that no scenario was written for, and save a plan for each."""
    import secrets

    from driverlab.runner import exploration, launch
    from driverlab.runner.options import Options

    asked = flags.pop("workers", None)
    workers, length = asked and whole_number("--workers", asked), whole_number("--minutes", minutes)
    options = Options(check=component, **flags)
    launch.finish(exploration.explore(options, length, seed or str(secrets.randbelow(10**6)), workers, resume))


@task(*ENVIRONMENT, *VARIANT, "name", "upgrade_from", "malformed_requests", "report_dir", "repeat", "keep", "timeout")
def replay(plan: str, step: bool = False, **flags: Any) -> None:
    """Do a saved plan again. It fails if a rule is broken; --use runs it on another build."""
    from driverlab.runner import launch
    from driverlab.runner.narrator import Narrator
    from driverlab.runner.options import Options
    from driverlab.runner.session import RunSession

    if not Path(plan).is_file():
        raise UsageError(
            f"{plan} is not a file.", "Give a plan that `explore` has saved. A directory runs with e2e --path."
        )

    def prepare(run: RunSession) -> None:
        if step:
            run.listeners = [Narrator(sys.stdout, Path("driverlab-repro", Path(plan).stem), pause=True, until=None)]

    launch.finish(launch.perform(Options(path=plan, **flags), "1" if step or flags.get("name") else None, prepare))


@task()
def judge(report: str) -> None:
    """Apply today's rules to a report's stored records, with no cluster. The report is not changed."""
    from driverlab.reports.terminal import Terminal
    from driverlab.runner import judging, launch

    directory = Path(report).parent if Path(report).is_file() else Path(report)
    results, limits = judging.judge_again(directory)
    Terminal(sys.stdout, directory).whole(results)
    for limit in limits:
        say(limit)
    launch.finish(results)


@task(several="reports")
def merge(reports: str, report_dir: str = "driverlab-report") -> None:
    """Join the reports of a run's shards into one, and exit as one run would have."""
    from driverlab.reports.terminal import Terminal
    from driverlab.runner import launch, merging

    results = merging.merge(list(map(Path, reports.split("\0"))), Path(report_dir))
    Terminal(sys.stdout, Path(report_dir)).whole(results)
    launch.finish(results)


@task("select", "path")
def scenarios(json: bool = False, **flags: Any) -> None:
    """List the scenarios, with what each needs and the promise that it checks."""
    from json import dumps

    from driverlab.runner.index import rows
    from driverlab.runner.options import Options

    if json:
        print(dumps(rows(Options(**flags)), indent=1))
        return
    for row in rows(Options(**flags)):
        print(f"{row['id']:<32} {row['title']}" + (f"  [needs {', '.join(row['needs'])}]" if row["needs"] else ""))
        if row["promise"]:
            print(f"{'':<32}   {row['promise']}")


@task()
def rules(json: bool = False) -> None:
    """List every rule that `check` knows: its id, severity, text and source."""
    from dataclasses import asdict
    from json import dumps

    from driverlab.contracts.loading import all_rules

    if json:
        print(dumps([asdict(rule) for rule in all_rules()], indent=1))
        return
    for rule in all_rules():
        print(f"{rule.id:<32} {rule.severity:<8} {rule.text}  ({rule.source})")


TASKS = [e2e, check, explore, replay, judge, merge, repro, scenarios, rules]
