"""The environment that a pytest process keeps from one scenario to the next, with its components."""

import time
from collections.abc import Sequence
from functools import partial

from filelock import FileLock, Timeout

from driverlab import locations
from driverlab.components import fitting, removing
from driverlab.components.catalogue import Component
from driverlab.components.deployer import Deployer, require_room
from driverlab.components.furnishing import create_environment, listed_in
from driverlab.components.installation import installed
from driverlab.errors import ComponentFailure, EnvironmentFailure, ImageFailure, UsageError
from driverlab.kube import Object
from driverlab.progress import say
from driverlab.providers import environments, planning
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Capability, Cluster
from driverlab.providers.recovery import JOURNAL, RecoveryJournal
from driverlab.providers.spec import EnvironmentSpec
from driverlab.reports.results import NOT_INSTALLED, Failure
from driverlab.runner import borrowing, cleanup
from driverlab.runner.options import Options
from driverlab.runner.spare import Spare
from driverlab.scenario.declaration import ComponentRequest, Declaration
from driverlab.toolchain.downloading import Unavailable

# A new environment costs about as much as waiting any longer for a throwaway one to come clean.
SETTLE_SECONDS, STANDING_SETTLE_SECONDS, BORROWED_SETTLE_SECONDS = 15, 45, 300


class Unmet(Exception):
    """A need that this environment cannot meet: the scenario is skipped."""


class EnvironmentCache:
    def __init__(self, options: Options) -> None:
        self.options, self.catalogue = options, options.catalogue()
        self.environment: Environment | None = None
        self.name = options.name
        """The standing environment's, for as long as it can be used."""
        self.unmakeable: EnvironmentFailure | UsageError | None = None
        self.departing: list[tuple[Cluster, Object]] = []
        """The last scenario's pods, claims and volumes."""
        self.unclean: str | None = None
        """Why no other scenario may run in this environment."""
        self.abandoned: set[str] = set()
        """The ids of the pods and volumes that an earlier scenario has left stuck in a borrowed cluster."""
        self.journal = RecoveryJournal()
        self.deployers: list[Deployer] = []
        self._deployments: dict[str, Deployer | Exception] = {}
        self._ours: dict[tuple[str, str], float] = {}
        self.habits: set[tuple[str | None, str]] = set()
        """The causes that have shown with no fault, and so say nothing of one."""
        self.renewals = 0
        """How often there has been a new environment; in a borrowed cluster, a new install."""
        self._spare = Spare()
        self._announced: set[tuple[str, bool]] = set()
        self._last: Deployer | None = None
        """Of the component that the last scenario was about."""
        self._kept = False
        self._asked: EnvironmentSpec | None = None
        self._base = options.spec()
        self._turn: FileLock | None = None

    def environment_for(self, declared: Declaration, components: Sequence[Component] = ()) -> Environment:
        """Return one in which nothing is left of an earlier scenario."""
        environment = self._environment_for(declared, components)
        self.settle()
        if self.unclean and planning.is_borrowed(environment.spec):
            self._reinstall(environment)
        elif self.unclean:
            self._replace(environment)
            environment = self._environment_for(declared, components)
        hub = environment.hub
        missing = [f"the cluster {name}" for name in declared.clusters if name not in environment.clusters]
        if Capability.HUB in declared.needs and not hub:
            missing.append("a hub")
        if Capability.KCP in declared.needs and not (hub and hub.is_kcp):
            missing.append("kcp")
        if missing:
            raise Unmet(f"it needs {' and '.join(missing)}, which {self.name} lacks; leave out --name")
        return environment

    def provide(
        self, cluster: Cluster, components: Sequence[tuple[ComponentRequest, Component]], *, node_access: bool = False
    ) -> list[Deployer]:
        """Leave the cluster with just these components, of those that this run deployed."""
        if cluster.is_borrowed and components:
            self._examine(cluster, components, node_access)
        present = installed(cluster)
        running = {component.name for wanted, component in components if wanted.deploy}
        for name, record in sorted(present.items(), key=lambda pair: -self._ours.get((cluster.name, pair[0]), 0)):
            if (
                (cluster.name, name) in self._ours
                and name not in running
                and any(piece.kind not in removing.SLOW for piece in record.pieces)
            ):
                removing.undeploy(cluster, record, helm=self.options.helm, sparing=removing.SLOW)
        missing = [component for wanted, component in components if wanted.deploy and component.name not in present]
        require_room(missing, cluster, self.options.helm)
        return [self._deploy(component, cluster, install=wanted.deploy) for wanted, component in components]

    def settle(self) -> None:
        departing = self.departing
        seconds = STANDING_SETTLE_SECONDS if self.name else SETTLE_SECONDS
        try:
            for cluster in dict.fromkeys(cluster for cluster, _ in departing if not self.unclean):
                objects = [obj for other, obj in departing if other is cluster]
                removing.wait_until_gone(
                    cluster.api, objects, BORROWED_SETTLE_SECONDS if cluster.is_borrowed else seconds
                )
        except ComponentFailure as left:
            self.unclean = left.cause
        if not self.unclean:
            self.departing = []

    def distrust(self, failures: Sequence[Failure]) -> None:
        """What a fault did to a component may outlast its objects, and would be blamed on the next scenario."""
        self.habits |= {each.identity() for each in failures if not each.after}
        hurt = [each for each in failures if each.cause and each.identity() not in self.habits]
        if hurt and self.environment:
            self.unclean = self.unclean or f"The component may not have recovered from breaking {hurt[0].rule_id}."

    def start_afresh(self) -> None:
        """Give the next scenario a new environment; in a borrowed cluster, a new install."""
        if self.environment and planning.is_borrowed(self.environment.spec):
            self.unclean = self.unclean or "The next trial needs a driver that no fault has met."
        else:
            self.close()

    def keep(self) -> bool:
        """Leave the first environment in which a scenario failed as it is, and go on in a new one."""
        if not self.environment or (self._kept and not self.name):
            return False
        if not self.name:
            self.environment.keep()
            say(f"The environment is left up.\n{self.environment.directions()}")
            self._kept, self.environment = True, None
            self.close()
        return True

    def close(self) -> None:
        environment, self.environment = self.environment, None
        self._deployments, self._ours, self.departing, self.unclean = {}, {}, [], None
        self.journal, self.abandoned = RecoveryJournal(), set()
        if self._turn:
            self._turn.release()
            self._turn = None
        if environment and not self.name:
            environment.destroy()

    def shut_down(self) -> None:
        try:
            self.close()
        finally:
            self._spare.discard()

    def _environment_for(self, declared: Declaration, components: Sequence[Component]) -> Environment:
        standing = bool(self.name and (self.environment or environments.exists(self.name)))
        spec = self._base if standing else self._spec_for(declared, components)
        if not standing and spec != self._asked:
            self.close()
        if not self.environment:
            try:
                self.environment, self._asked = self._open(spec, components), spec
                self.renewals += 1
                if self.name:
                    self._take_turn(self.environment)
                elif planning.is_borrowed(spec):
                    self.journal = RecoveryJournal(self.environment.record.folder / JOURNAL)
            except (EnvironmentFailure, UsageError) as error:
                self.unmakeable = error
                raise
        return self.environment

    def _examine(
        self, cluster: Cluster, components: Sequence[tuple[ComponentRequest, Component]], node_access: bool
    ) -> None:
        fresh = {(component.name, node_access) for _, component in components} - self._announced
        try:
            if fresh and (node_access or any(wanted.deploy for wanted, _ in components)):
                deployers = [self._deployer(each, cluster) for _, each in components]
                borrowing.announce(deployers, with_node_agent=node_access)
                self._announced |= {(name, each) for name, _ in fresh for each in (node_access, False)}
            for csi, name in ((each.file.csi, each.name) for _, each in components if each.file.csi):
                borrowing.require_own_volumes(cluster, csi.driver, is_installed=name in installed(cluster))
        except UsageError as error:
            self.unmakeable = error
            raise

    def _reinstall(self, environment: Environment) -> None:
        """What it requires stays, since that may hold its storage."""
        say(f"An earlier scenario has left the cluster unclean, so the driver is installed again. {self.unclean}")
        cluster = environment.cluster()
        if self.journal.has_faults():
            cleanup.recover(environment, self.journal, self.departing)
        if self._last and (record := installed(cluster).get(self._last.component.name)) and record.fingerprint:
            removing.undeploy(cluster, record, helm=self.options.helm, sparing=removing.SLOW)
            self._last.run()
        self.abandoned |= borrowing.give_up(cluster, [obj for _, obj in self.departing])
        self.departing, self.unclean = [], None
        self.renewals += 1

    def _replace(self, environment: Environment) -> None:
        say(f"An earlier scenario has left the environment unclean, so the rest run in a new one. {self.unclean}")
        standing = self.name
        self.close()
        if standing:
            self.name, self._base = None, environment.spec

    def _take_turn(self, environment: Environment) -> None:
        """One run at a time uses a standing environment, and it begins by undoing what a killed one left."""
        self._turn = FileLock(environment.record.folder / "run.lock", thread_local=False)
        try:
            self._turn.acquire(timeout=0)
        except Timeout:
            say(f"Another run is using {environment.name}. Waiting for it to end ...")
            self._turn.acquire()
        self.journal = RecoveryJournal(environment.record.folder / JOURNAL)
        cleanup.recover(environment, self.journal, self.departing)

    def _spec_for(self, declared: Declaration, components: Sequence[Component]) -> EnvironmentSpec:
        """Return what the user asked for, with what the scenario needs beyond it."""
        needs = {"hub": declared.needs_hub, "kcp": Capability.KCP in declared.needs}
        try:
            spec = planning.grown(self._base, clusters=declared.clusters, nodes=declared.nodes, **needs)
        except planning.CannotGrow as reason:
            raise Unmet(str(reason)) from None
        found = fitting.fit(spec, [*listed_in(spec, self.catalogue), *components], declared.needs)
        if found.missing:
            raise Unmet(found.missing)
        return found.spec

    def _open(self, spec: EnvironmentSpec, components: Sequence[Component]) -> Environment:
        name = self.name
        if not name:
            create = partial(create_environment, spec, None, self.catalogue, components)
            environment = self._spare.take(spec) or create()
            # One that had to be replaced is seldom the last.
            if spec == self._asked and planning.has_room_for_a_spare(environment.spec):
                self._spare.start(spec, create)
            return environment
        if not environments.exists(name):
            return create_environment(spec, name, self.catalogue, components)
        environment = environments.load(name)
        for key in self._base.model_fields_set - {"helm", "disruptive"}:
            if getattr(spec, key) != getattr(environment.spec, key):
                raise UsageError(
                    f"The environment {name} exists already, with other {key}.",
                    f"Choose another --name, or remove it: {locations.command()} down --name {name}",
                )
        # Consent is given for one run.
        environment.record.spec = environment.spec.model_copy(update={"disruptive": spec.disruptive})
        return environment

    def _deployer(self, component: Component, cluster: Cluster) -> Deployer:
        key = repr((cluster.name, component))
        deployment = self._deployments.setdefault(key, Deployer(component, cluster, helm=self.options.helm, proxy=True))
        if isinstance(deployment, Exception):
            raise deployment
        if deployment not in self.deployers:
            self.deployers.append(deployment)
        return deployment

    def _deploy(self, component: Component, cluster: Cluster, *, install: bool) -> Deployer:
        self._last = deployment = self._deployer(component, cluster)
        try:
            record, fingerprint = installed(cluster).get(component.name), deployment.fingerprint
            if install and not (record and record.fingerprint == fingerprint):
                if not (record and record.fingerprint):
                    self._ours[cluster.name, component.name] = time.monotonic()
                deployment.run()
        except (ComponentFailure, Unavailable) as error:
            failure: Exception = error
            if component.file.optional and isinstance(error, ImageFailure | Unavailable):
                failure = Unmet(component.lack(error))
            # It would fail again for each of its scenarios, as slowly.
            later = Unmet(NOT_INSTALLED) if isinstance(failure, ComponentFailure) else failure
            self._deployments[repr((cluster.name, component))] = later
            raise failure from None
        return deployment
