"""Tasks that list and run scenarios."""

import sys
from typing import Any

from driverlab.flags import RUN
from driverlab.tasks.defining import task


@task(*RUN, "path")
def e2e(**flags: Any) -> None:
    """Make a cluster, deploy the components, run the scenarios, report, and tear down."""
    from driverlab.scenario import running
    from driverlab.scenario.options import Options

    running.finish(running.perform(Options(**flags)))


@task()
def scenarios(select: str | None = None, path: str | None = None, json: bool = False) -> None:
    """List the scenarios, with what each needs and the promise that it checks."""
    from json import dump

    from driverlab.scenario import running
    from driverlab.scenario.options import Options

    found = running.collect(Options(select=select, path=path)).values()
    rows = [
        {"id": d.id, "title": d.title, "needs": d.need_names(), "promise": d.promise, "control": d.control}
        for d in found
    ]
    if json:
        dump(rows, sys.stdout, indent=1)
        print()
        return
    for row in found:
        needs = ", ".join(row.need_names())
        print(f"{row.id:<32} {row.title}" + (f"  [needs {needs}]" if needs else ""))
        if row.promise:
            print(f"{'':<32}   {row.promise}")


TASKS = [e2e, scenarios]
