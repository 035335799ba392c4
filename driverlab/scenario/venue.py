"""The environment that a pytest process keeps from one scenario to the next, with its components."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from driverlab import locations
from driverlab.components import removing
from driverlab.components.catalogue import Component
from driverlab.components.installation import installed
from driverlab.components.installer import Installer, furnish
from driverlab.errors import ComponentFailure, EnvironmentFailure, ImageFailure, UsageError
from driverlab.kube import Object
from driverlab.progress import say
from driverlab.providers import environments
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Capability, Cluster
from driverlab.providers.spec import EnvironmentSpec, NodeSpec
from driverlab.scenario.declaring import Declaration, Wanted
from driverlab.scenario.options import Options
from driverlab.toolchain import conda, kcp
from driverlab.toolchain.downloading import Unavailable


class Unmet(Exception):
    """A need that this environment cannot meet: the scenario is skipped."""


class Venue:
    def __init__(self, options: Options) -> None:
        self.options, self.catalogue = options, options.catalogue()
        self.environment: Environment | None = None
        self.unmakeable: EnvironmentFailure | UsageError | None = None
        self.departing: list[tuple[Cluster, Object]] = []
        """Earlier scenarios' pods and volumes, which may still need their driver in order to end."""
        self._deployments: dict[str, Installer | Exception] = {}
        self._ours: dict[tuple[str, str], float] = {}
        self._kept = False
        self._asked: EnvironmentSpec | None = None

    def environment_for(self, declared: Declaration) -> Environment:
        name = self.options.name
        standing = bool(name and (self.environment or environments.exists(name)))
        spec = self.options.spec() if standing else self._spec_for(declared)
        if not standing and spec != self._asked:
            self.close()
        if not self.environment:
            try:
                self.environment, self._asked = self._open(spec), spec
            except (EnvironmentFailure, UsageError) as error:
                self.unmakeable = error
                raise
        hub = self.environment.hub
        missing = [f"the cluster {name}" for name in declared.clusters if name not in self.environment.clusters]
        missing += ["a hub"] * (Capability.HUB in declared.needs and not hub)
        missing += ["kcp"] * (Capability.KCP in declared.needs and not (hub and hub.is_kcp))
        if missing:
            raise Unmet(f"it needs {' and '.join(missing)}, which {name} lacks; leave out --name")
        return self.environment

    def provide(self, cluster: Cluster, components: Sequence[tuple[Wanted, Component]]) -> list[Installer]:
        """Leave the cluster with just these components, of those that this run deployed."""
        present = installed(cluster)
        running = {component.name for wanted, component in components if wanted.deploy}
        for name, record in sorted(present.items(), key=lambda pair: -self._ours.get((cluster.name, pair[0]), 0)):
            if (
                (cluster.name, name) in self._ours
                and name not in running
                and any(piece.kind not in removing.SLOW for piece in record.pieces)
            ):
                self.settle()
                removing.undeploy(cluster, record, helm=self.options.helm, sparing=removing.SLOW)
        return [self._deploy(component, cluster, install=wanted.deploy) for wanted, component in components]

    def settle(self) -> None:
        departing, self.departing = self.departing, []
        for cluster, pod in departing:
            # A driver that cannot let go of a volume was the business of the scenario that made the pod.
            with suppress(ComponentFailure):
                removing.wait_until_gone(cluster.api, [pod], seconds=10)

    def keep(self) -> bool:
        """Leave the first environment in which a scenario failed as it is, and go on in a new one."""
        if not self.environment or (self._kept and not self.options.name):
            return False
        if not self.options.name:
            self.environment.keep()
            say(f"The environment is left up.\n{self.environment.directions()}")
            self._kept, self.environment = True, None
            self.close()
        return True

    def close(self) -> None:
        environment, self.environment = self.environment, None
        self._deployments, self._ours, self.departing = {}, {}, []
        if environment and not self.options.name:
            environment.destroy()

    def _spec_for(self, declared: Declaration) -> EnvironmentSpec:
        """What the user asked for, with what the scenario needs beyond it."""
        spec, changes = self.options.spec(), dict[str, Any]()
        if not set(declared.clusters) <= set(spec.clusters):
            changes |= {"clusters": list(declared.clusters), "components": []}
            if "nodes" not in spec.model_fields_set:
                changes["nodes"] = [NodeSpec()] * declared.nodes
        if declared.needs_hub and spec.provider != "kcp":
            lack = "the environment has a plain hub" if spec.plain_hub else kcp.lack(conda.host_architecture())
            if lack and Capability.KCP in declared.needs:
                raise Unmet(f"it needs kcp: {lack}")
            changes |= {"plain_hub": True} if lack else {"provider": "kcp", "workloads": spec.provider}
        if changes and spec.provider == "existing":
            raise Unmet("it needs more than one cluster; use --provider local or kind")
        return spec.model_copy(update=changes)

    def _open(self, spec: EnvironmentSpec) -> Environment:
        name = self.options.name
        if not (name and environments.exists(name)):
            return environments.create(spec, name, lambda made: furnish(made, self.catalogue))
        environment = environments.load(name)
        for key in self.options.spec().model_fields_set - {"helm"}:
            if getattr(spec, key) != getattr(environment.spec, key):
                raise UsageError(
                    f"The environment {name} exists already, with other {key}.",
                    f"Choose another --name, or remove it: {locations.command()} down --name {name}",
                )
        return environment

    def _deploy(self, component: Component, cluster: Cluster, *, install: bool) -> Installer:
        key = repr((cluster.name, component))
        deployment = self._deployments.setdefault(
            key, Installer(component, cluster, helm=self.options.helm, proxy=True)
        )
        if isinstance(deployment, Exception):
            raise deployment
        try:
            record, fingerprint = installed(cluster).get(component.name), deployment.fingerprint
            if install and not (record and record.fingerprint == fingerprint):
                self.settle()
                if not (record and record.fingerprint):
                    self._ours[cluster.name, component.name] = time.monotonic()
                deployment.run()
        except (ComponentFailure, Unavailable) as error:
            failure: Exception = error
            if component.file.optional and isinstance(error, ImageFailure | Unavailable):
                remedy = f"supply it with --use PATH, or run where {component.name} can be fetched"
                failure = Unmet(f"it needs {component.name}: {error.cause.splitlines()[0].rstrip('.')}; {remedy}")
            # It would fail again for each of its scenarios, as slowly.
            self._deployments[key] = failure
            raise failure from None
        return deployment
