"""Making, finding and removing environments."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from driverlab import locations, waiting
from driverlab.errors import DriverlabError, EnvironmentFailure, UsageError
from driverlab.images.image import Image
from driverlab.interrupts import uninterrupted
from driverlab.progress import say, working
from driverlab.providers import choosing, kubeconfigs, marking, preparing
from driverlab.providers.choosing import PROVIDERS as PROVIDERS
from driverlab.providers.choosing import provider_class as provider_class
from driverlab.providers.hubs import Hub, HubWorkspace
from driverlab.providers.kcphub import KcpHub
from driverlab.providers.marking import OWNER_LOCK
from driverlab.providers.protocol import Cluster
from driverlab.providers.record import Record, folder_of
from driverlab.providers.spec import HUB, EnvironmentSpec, is_name
from driverlab.toolchain import conda, kcp, usage


class Environment:
    """Named clusters on one private network."""

    def __init__(self, record: Record) -> None:
        self.record, self.name, self.spec = record, record.name, record.spec
        self.provider = provider_class(record.spec.cluster_provider or "local")(record)
        self.kubeconfig = record.folder / "kubeconfig"
        # Held by the process that is making the environment, and for a throwaway one until that process ends.
        self._owner = FileLock(record.folder / OWNER_LOCK, thread_local=False)

    @cached_property
    def clusters(self) -> dict[str, Cluster]:
        return {name: self.provider.cluster(name) for name in self.spec.clusters}

    @cached_property
    def hub(self) -> Hub | None:
        if self.spec.has_kcp:
            return KcpHub(self.record, self.clusters, self.provider.kcp_host())
        return Hub(self.record, self.clusters, self.provider.cluster(HUB)) if self.spec.plain_hub else None

    def workspace(self, path: str) -> HubWorkspace:
        if not self.hub:
            raise UsageError(f"{self.name} has no workspaces.", "Make an environment with --provider kcp.")
        return self.hub.workspace(path)

    def target(self, cluster: str | None, workspace: str | None) -> Cluster:
        if cluster and workspace:
            raise UsageError("Give --cluster or --workspace, not both.")
        return self.workspace(workspace) if workspace else self.cluster(cluster)

    def write_kubeconfig(self) -> Path:
        """With a context for each cluster and each workspace."""
        files = [
            *(cluster.kubeconfig for cluster in self.clusters.values()),
            *(self.hub.kubeconfigs() if self.hub else []),
        ]
        return kubeconfigs.save(self.kubeconfig, kubeconfigs.merged(files))

    def cluster(self, name: str | None = None) -> Cluster:
        if name and name not in self.clusters:
            raise UsageError(f"{self.name} has no cluster {name}.", f"Its clusters: {', '.join(self.clusters)}.")
        return self.clusters[name or self.spec.clusters[0]]

    def state(self) -> str:
        if not self.record.ready:
            return "starting"
        if not self.provider.running():
            return "stopped"
        return "broken" if self.breakdown() else "running"

    def breakdown(self) -> str | None:
        return next(filter(None, (part.breakdown() for part in (*self.clusters.values(), self.hub) if part)), None)

    def directions(self) -> str:
        command, name = locations.command(), "" if self.name == "default" else f" --name {self.name}"
        lines = [f'  Enter it:  eval "$({command} env{name})"']
        # The directories of the clusters and of the workspaces that have been used.
        contexts = [path.parent.name.replace("+", ":") for path in self.record.folder.glob("clusters/*/kubeconfig")]
        if len(contexts) > 1:
            lines += [f"  Then:      kubectl --context {context} get namespaces" for context in sorted(contexts)]
        return "\n".join([*lines, f"  Remove it: {command} down{name}"])

    def keep(self) -> None:
        """Let the environment outlive this process."""
        self.record.throwaway = False
        self.record.save()
        self._owner.release()

    def destroy(self) -> None:
        with uninterrupted():
            self.provider.destroy()
            _remove_folder(self.record.folder)
            usage.forget_environment(self.record.id)
            self._owner.release()


def create(
    spec: EnvironmentSpec,
    name: str | None = None,
    furnish: Callable[[Environment], None] | None = None,
    expected_images: Callable[[], Iterable[Image]] = list,
) -> Environment:
    """Make an environment. One without a name is a throwaway, which ends with this process."""
    identifier = secrets.token_hex(4)
    # A bad name is refused before anything is fetched.
    folder = folder_of(name or f"throwaway-{identifier}")
    record = Record(name=folder.name, id=identifier, throwaway=True, spec=_with_provider(spec))
    environment = Environment(record)
    environment.provider.expected_images = expected_images
    sweep()
    with _bookkeeping(), uninterrupted():
        try:
            record.folder.mkdir(mode=0o700)
        except FileExistsError:
            if not marking.is_environment(record.folder):
                raise UsageError(
                    f"{record.folder} exists already, and driverlab did not make it.",
                    "Choose another --name, or set DRIVERLAB_HOME to another directory.",
                ) from None
            raise UsageError(
                f"An environment named {name} exists already.",
                f"Choose another --name, or remove it: {locations.command()} down --name {name}",
            ) from None
        marking.mark(record.folder)
        environment._owner.acquire()
    try:
        record.save()
        usage.note_environment(record.folder, record.id)
        waiting.slow_down(environment.provider.slowdown())
        environment.provider.create()
        for cluster in environment.clusters.values() if spec.prepare else ():
            preparing.prepare(cluster, spec.prepare)
        if environment.hub and environment.hub.is_kcp:
            with working("Starting kcp"):
                environment.hub.start()
        environment.write_kubeconfig()
        if furnish:
            furnish(environment)
        record.ready = True
        record.save()
        if name:
            environment.keep()
    except BaseException as error:
        environment.destroy()
        if isinstance(error, OSError):
            raise _unwritable(error) from error
        raise
    return environment


def load(name: str) -> Environment:
    """Return an environment that is up."""
    sweep()
    environment = Environment(Record.load(name))
    if not environment.record.ready:
        raise EnvironmentFailure(f"The environment {name} is still starting.", "Wait for its `up` to finish.")
    if not environment.provider.running():
        raise EnvironmentFailure(
            f"The environment {name} has stopped.", f"Remove it: {locations.command()} down --name {name}"
        )
    waiting.slow_down(environment.provider.slowdown())
    return environment


def exists(name: str) -> bool:
    sweep()
    return marking.is_environment(folder_of(name))


def names() -> list[str]:
    found = locations.home().glob("environments/*/")
    return sorted(path.name for path in found if is_name(path.name) and marking.is_environment(path))


def remove(name: str) -> None:
    try:
        record = Record.load(name)
    except EnvironmentFailure:
        # Each provider keeps its own note of what it made, so a damaged record strands nothing.
        record = Record(name=name, id="", throwaway=True, spec=EnvironmentSpec())
        for provider in choosing.makers():
            provider_class(provider)(record).destroy()
        _remove_folder(record.folder)
    else:
        Environment(record).destroy()


def sweep() -> None:
    """Remove what killed commands left behind: throwaway and half-made environments that have no owner."""
    if not names():
        return
    with _bookkeeping():
        for name in names():
            with suppress(Timeout, DriverlabError, OSError), FileLock(folder_of(name) / OWNER_LOCK, timeout=0):
                if not (folder_of(name) / "environment.json").exists() or Record.load(name).throwaway:
                    say(f"Removing {name}, which an interrupted command left behind")
                    remove(name)


def _with_provider(spec: EnvironmentSpec) -> EnvironmentSpec:
    """Return the provider that was asked for; by default local, or where that cannot run, kind."""
    provider, obstacles = choosing.choose(spec)
    if obstacles:
        say(f"{obstacles[0]} Using {provider} instead.")
    if spec.has_kcp:
        kcp.program(conda.host_architecture())
    if spec.packages:
        spec = spec.model_copy(update={"machine": "vm"})
    return provider_class(provider).settle(spec.with_provider(provider))


@contextmanager
def _bookkeeping() -> Iterator[None]:
    """Held while an environment's directory appears or is swept, so that no sweep takes a newborn for an orphan."""
    folder = locations.home() / "environments"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            yield
    except OSError as error:
        raise _unwritable(error) from error


def _unwritable(error: OSError) -> EnvironmentFailure:
    return EnvironmentFailure(
        f"Cannot make the environment in {locations.home()}: {error}.",
        "Free some space, or set DRIVERLAB_HOME to a writable directory.",
    )


def _remove_folder(folder: Path) -> None:
    # Renamed first: a half-removed directory must not look like an environment.
    doomed = folder.with_name(f".removing-{os.getpid()}-{folder.name}")
    with suppress(FileNotFoundError):
        folder.rename(doomed)
    for path in folder.parent.glob(".removing-*"):
        if re.fullmatch(r"\.removing-\d+-[a-z0-9-]+", path.name):
            shutil.rmtree(path, ignore_errors=True)
