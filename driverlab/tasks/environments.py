"""Tasks for environments that outlive the command."""

import shlex
from typing import Any

from driverlab.flags import ENVIRONMENT
from driverlab.progress import say
from driverlab.tasks.defining import task


@task(*ENVIRONMENT)
def up(name: str = "default", **flags: Any) -> None:
    """Make an environment that stays up until `down`."""
    from driverlab.components.fitting import required_spec
    from driverlab.components.furnishing import create_environment, listed_in
    from driverlab.runner.options import Options

    options = Options(**flags)
    options.validate()
    catalogue = options.catalogue()
    spec = required_spec(options.spec(), listed_in(options.spec(), catalogue))
    environment = create_environment(spec, name, catalogue)
    say(f"{name} is up.\n{environment.directions()}")


@task()
def down(name: str = "default") -> None:
    """Remove an environment, and all that it made."""
    from driverlab.providers import environments

    if not environments.exists(name):
        others = ", ".join(environments.names())
        say(f"There is no environment named {name}." + (f" These exist: {others}." if others else ""))
        return
    environments.remove(name)
    say(f"{name} is gone.")


@task()
def status(name: str | None = None, json: bool = False) -> None:
    """Show the environments, with their nodes and components."""
    from json import dumps

    from driverlab.components.status import describe, describe_all
    from driverlab.providers import environments

    environments.sweep()
    found = [describe(name)] if name else describe_all(environments.names())
    if json:
        print(dumps({"format": 1, "environments": found}, indent=1))
    else:
        print("\n".join(map(_summary, found)) or "No environment is up.")


@task()
def env(name: str = "default") -> None:
    """Print the exports that point kubectl and helm at an environment: eval "$(driverlab env)"."""
    from driverlab.providers import environments
    from driverlab.toolchain import conda

    environment = environments.load(name)
    folders = [environment.spec.kubernetes.kubectl().parent, conda.helm(environment.spec.helm).parent]
    print(f"export KUBECONFIG={shlex.quote(str(environment.write_kubeconfig()))}")
    print(f'export PATH={shlex.quote(":".join(map(str, folders)))}:"$PATH"')


def _summary(environment: dict[str, Any]) -> str:
    lines = [f"{environment['name']}: {environment['state']}"]
    if "provider" in environment:
        lines[0] += f" ({environment['provider']}, Kubernetes {environment['kubernetes']})"
    for cluster in environment["clusters"]:
        nodes = [node["name"] + ("" if node["ready"] else " (NotReady)") for node in cluster["nodes"]]
        components = ", ".join(cluster["components"]) or "none"
        lines.append(f"  {cluster['name']}: nodes {', '.join(nodes)}; components {components}")
    return "\n".join([*lines, *([f"  {environment['problem']}"] if environment["problem"] else [])])


TASKS = [up, down, status, env]
