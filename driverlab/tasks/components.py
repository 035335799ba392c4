"""Tasks that deploy and remove components."""

from typing import Any

from driverlab.errors import UsageError
from driverlab.flags import VARIANT, whole_number
from driverlab.progress import say
from driverlab.tasks.defining import task


@task(*VARIANT)
def deploy(
    component: str,
    name: str = "default",
    cluster: str | None = None,
    workspace: str | None = None,
    run_timeout: str | None = None,
    **flags: Any,
) -> None:
    """Deploy a component into an environment, and wait until it is ready."""
    from dataclasses import replace

    from driverlab.components import preflight
    from driverlab.components.deployer import Deployer, require_room
    from driverlab.providers import environments
    from driverlab.runner.options import Options

    options = Options(**flags)
    options.validate()
    seconds = whole_number("--run-timeout", run_timeout) if run_timeout else None
    catalogue = replace(options.catalogue(), run_seconds=seconds)
    found = catalogue.find(component)
    catalogue.require_used([found])
    environment, components = environments.load(name), catalogue.with_required(found)
    preflight.require_sound(components, environment.spec.k8s, environment.spec.helm, proxied=False)
    target = environment.target(cluster, workspace)
    require_room(components, target)
    for each in components:
        Deployer(each, target).run()
    say(f"{found.name} is ready.")


@task()
def build(component: str) -> None:
    """Run the build commands of a component's images again."""
    from driverlab.components import images
    from driverlab.components.catalogue import Catalogue

    found = Catalogue().find(component)
    if not images.compile_inputs(found.file.images, found.folder, again=True):
        raise UsageError(f"No image in {found.path} has a build command.", "Give one as `build: [go, build, ...]`.")
    say(f"{found.name} is built. The next run uses it.")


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


@task("set", "values", "image", optional="source")
def init(folder: str = ".", source: str | None = None, nightly: bool = False, **flags: Any) -> None:
    """Write component.yaml from a chart, a kustomization or manifests, with a first scenario and a CI workflow."""
    from pathlib import Path

    from driverlab.components import scaffold, swapping
    from driverlab.components.catalogue import bundled_names
    from driverlab.components.inference import draft, sources, withholding, writing
    from driverlab.runner.options import Options

    catalogue, found = Options(**flags).catalogue(), None
    if nightly and not source and Path(folder, "component.yaml").exists():
        text = scaffold.workflows([], nightly=True)[scaffold.NIGHTLY]
        say(f"Wrote {scaffold.write_all(Path(folder), {scaffold.NIGHTLY: text})[0]}")
        return
    if source or sources.holds_any(Path(folder)):
        settings = [f"{key}={value}" for key, value in catalogue.settings.items()]
        found = draft.infer(source or folder, settings, catalogue.renames, bundled_names(), catalogue.values_files)
        found = withholding.without_secrets(found, Path(folder).resolve())
    for flag in ("set", "values"):
        if flags[flag] and not (found and any("helm" in step for step in found.steps)):
            raise UsageError(
                f"--{flag} gives a chart's values, and there is no chart here.", "Leave it out, or give a chart."
            )
    for path in scaffold.write(Path(folder), found, nightly=nightly):
        say(f"Wrote {path}")
    if not scaffold.own_source():
        say(f"To do: In {scaffold.WORKFLOW}, set DRIVERLAB_SOURCE to where pip gets driverlab.")
    if not nightly:
        say("Note: `driverlab init --nightly` adds a workflow that runs `explore` each night.")
    for old in catalogue.renames:
        if not (found and any(swapping.names(old, image) for image in found.images)):
            say(f"Note: --image {old} is not written down. Give it to each run.")
    if not found:
        say(f"Describe your driver in component.yaml, then run: driverlab check {folder}")
        return
    for note in found.assumed:
        say(f"Note: {note}")
    for question in [*writing.questions(found), *found.unknown]:
        say(f"To do: {question}")
    say(f"Next: driverlab check {folder}")


@task()
def specimen(folder: str) -> None:
    """Write a small CSI driver that has one bug, to try driverlab on."""
    from pathlib import Path

    from driverlab.components import specimen

    specimen.copy_to(Path(folder))
    say(f"Wrote {folder}. Next: driverlab check {folder} --select contract/failing-steps:folder")


TASKS = [deploy, build, undeploy, sync, init, specimen]
