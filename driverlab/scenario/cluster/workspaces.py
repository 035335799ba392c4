"""A scenario's own workspace: a place like any other, which can be synced to its clusters."""

from collections.abc import Sequence

import pytest

from driverlab.components import removing, syncing
from driverlab.components.catalogue import Catalogue
from driverlab.components.deployer import Deployer
from driverlab.components.images import Images
from driverlab.components.installation import installed
from driverlab.errors import ImageFailure, UsageError
from driverlab.kube import Client
from driverlab.providers import hubs
from driverlab.providers.kcphub import KcpHub
from driverlab.scenario.cluster.handles import Handle
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.context import ScenarioContext
from driverlab.toolchain.downloading import Unavailable

PLACED, SCHEDULED = "state.internal.workload.kcp.dev/", "workload.kcp.dev/scheduled"
SYNCER = "workload.kcp.dev/syncer"


class Workspace(Place):
    """A place in a hub. On a plain hub, which has no workspaces, it is a namespace of its own."""

    def __init__(self, setting: ScenarioContext, hub: hubs.Hub, name: str, catalogue: Catalogue) -> None:
        setting.has_workspaces = True
        self.own = hub.workspace(f"{setting.namespace}-{name}")
        super().__init__(setting, self.own, Images(self.own), label=name)
        self.path, self.is_kcp, self._catalogue = self.own.name, hub.is_kcp, catalogue
        self.namespace = setting.namespace if hub.is_kcp else f"{setting.namespace}-{name}"
        self._syncers: dict[str, str] = {}
        self.history.action(f"create the workspace {self.path}")
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})

    def sync(self, cluster: Place, resources: Sequence[str] = ()) -> Handle:
        """Run a syncer for this workspace in a cluster until the scenario ends, and return its Deployment."""
        flags = [
            f"--workspace={self.path}",
            f"--cluster={cluster.cluster.name}",
            *([f"--resources={','.join(resources)}"] * bool(resources)),
        ]
        self.history.action(f"sync {self.path} to {cluster.cluster.name}", ["driverlab", "sync", *flags])
        # On a plain hub a scenario's workspaces share one syncer, which must sync all that any of them needs.
        resources = resources if self.is_kcp else list(syncing.KINDS)
        deployment = syncing.sync(self.own, cluster.cluster, resources, self._catalogue, salt=self.context.namespace)
        identity = self._syncers[cluster.cluster.name] = deployment.component.settings["identity"]
        cluster.follow(syncing.NAMESPACE)
        self.context.cleanup.append(lambda: _unsync(cluster, deployment, identity))
        return cluster.object("apps/v1/Deployment", deployment.component.name, syncing.NAMESPACE)

    def place_on(self, *clusters: Place) -> None:
        """Make these the only clusters on which this namespace's content belongs."""
        namespace = self.object("v1/Namespace", self.namespace)
        labels = dict.fromkeys(PLACED + name for name in self.own.hub.workloads)
        chosen = {PLACED + cluster.cluster.name: "Sync" for cluster in clusters}
        namespace.patch({"metadata": {"labels": {**labels, **chosen}, "annotations": {SCHEDULED: "true"}}})

    def copies(self, cluster: Place) -> str:
        """Return the selector of the namespace that holds this one's copies in a cluster."""
        return f"{SYNCER}={self._syncers[cluster.cluster.name]},workload.kcp.dev/namespace={self.namespace}"

    def deploy(self, component: str, **settings: str) -> None:
        """Deploy a component here, and wait until it is ready wherever it is synced to."""
        found = self._catalogue.find(component, settings, near=self.context.folder)
        flags = [f"--workspace={self.path}", *(f"--set={key}={value}" for key, value in settings.items())]
        self.history.action(f"deploy {found.name}", ["driverlab", "deploy", component, *flags])
        deployment = Deployer(found, self.own)
        if not self.is_kcp:
            self.context.cleanup.append(lambda: _undeploy(deployment))
        try:
            deployment.run()
        except (ImageFailure, Unavailable) as error:
            if not found.file.optional:
                raise
            pytest.skip(found.lack(error))
        self.images.include(deployment.images)

    def reach(self, url: str) -> Client:
        """Return a client for a URL that kcp has handed out, such as a virtual workspace's."""
        if not isinstance(self.own.hub, KcpHub):
            raise UsageError("Only kcp hands out URLs.", 'Declare needs=["kcp"].')
        return self.own.hub.reach(url)


def _undeploy(deployment: Deployer) -> None:
    if record := installed(deployment.cluster).get(deployment.component.name):
        pieces = [piece for piece in record.pieces if piece.kind not in removing.SLOW]
        removing.remove(deployment.cluster, record, pieces, helm=None)
        record.forget(deployment.cluster)


def _unsync(cluster: Place, deployment: Deployer, identity: str) -> None:
    _undeploy(deployment)
    for kind in ("networking.k8s.io/v1/Ingress", "apps/v1/Deployment", "v1/Namespace"):
        for obj in cluster.api.select(kind, labels=f"{SYNCER}={identity}"):
            cluster.api.delete(obj)
