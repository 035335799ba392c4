"""Tasks that deploy and remove components."""

from typing import Any

from driverlab.flags import VARIANT
from driverlab.progress import say
from driverlab.tasks.defining import task


@task(*VARIANT)
def deploy(
    component: str, name: str = "default", cluster: str | None = None, workspace: str | None = None, **flags: Any
) -> None:
    """Deploy a component into an environment, and wait until it is ready."""
    from driverlab.components.installer import Installer
    from driverlab.providers import environments
    from driverlab.runner.options import Options

    options = Options(**flags)
    options.validate()
    found = options.catalogue().find(component)
    options.catalogue().require_used([found])
    target = environments.load(name).target(cluster, workspace)
    for each in options.catalogue().with_required(found):
        Installer(each, target).run()
    say(f"{found.name} is ready.")


@task()
def undeploy(component: str, name: str = "default", cluster: str | None = None, workspace: str | None = None) -> None:
    """Remove a component from an environment, and wait until it is gone."""
    from driverlab.components import removing
    from driverlab.components.catalogue import Catalogue
    from driverlab.components.installation import installed
    from driverlab.providers import environments

    target = environments.load(name).target(cluster, workspace)
    present = installed(target)
    wanted = component if component in present else Catalogue().find(component).name
    if wanted in present:
        removing.undeploy(target, present[wanted])
    say(f"{wanted} is gone." if wanted in present else f"{wanted} is not deployed in {name}.")


@task(*VARIANT)
def sync(workspace: str, name: str = "default", cluster: str | None = None, resources: str = "", **flags: Any) -> None:
    """Give a workspace the workload APIs, and run a syncer for it in a cluster."""
    from driverlab.components import syncing
    from driverlab.providers import environments
    from driverlab.runner.options import Options

    plurals, environment = syncing.plurals(resources.split(",")), environments.load(name)
    target = environment.cluster(cluster)
    syncing.sync(environment.workspace(workspace), target, plurals, Options(**flags).catalogue())
    environment.write_kubeconfig()
    say(f"{workspace} is synced to {target.name}: {', '.join(plurals)}.")


@task()
def init(folder: str = ".") -> None:
    """Write a commented component.yaml, a first scenario and a CI workflow."""
    from pathlib import Path

    from driverlab.components import scaffold

    for path in scaffold.write(Path(folder)):
        say(f"Wrote {path}")
    say(f"Describe your driver in component.yaml, then run: driverlab check {folder}")


TASKS = [deploy, undeploy, sync, init]
