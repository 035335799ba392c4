"""Tasks for looking inside a standing environment."""

import os
import sys

from driverlab.errors import UsageError, suggestion
from driverlab.tasks.defining import remainder, task


@task()
def shell(node: str, name: str = "default") -> None:
    """Open a root shell on a node. After `--`, run that command there instead."""
    from driverlab.components.status import cluster_of_node
    from driverlab.providers import environments

    argv = remainder() or ["sh"]
    command = cluster_of_node(environments.load(name), node).node(node).command(argv, terminal=sys.stdin.isatty())
    os.execvp(command[0], command)


@task("cluster")
def logs(source: str, name: str = "default", **flags: str | None) -> None:
    """Show the logs of a deployed component, a node, or `control-plane`."""
    from driverlab.components.status import log_sources
    from driverlab.progress import plain
    from driverlab.providers import environments

    sources = log_sources(environments.load(name).cluster(flags.get("cluster")))
    if source not in sources:
        raise UsageError(f"{name} has no component or node {source}.", suggestion(source, list(sources)))
    for title, text in sources[source]().items():
        print(f"==> {title} <==\n{plain(text)}")


TASKS = [shell, logs]
