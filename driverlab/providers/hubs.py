"""Hubs: where workloads are described before a syncer brings them to a cluster. A hub is kcp, or a plain API server."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from driverlab.errors import UsageError
from driverlab.images.image import Image
from driverlab.kube import Object
from driverlab.providers.protocol import Capability, Cluster, KcpHost, Offer
from driverlab.providers.record import Record

KCP_PORT = 6444
ROOT = "root"
# The label by which a syncer says which object a copy is of.
ORIGINAL = "workload.kcp.dev/uid"
# These would make pods of a hub's Deployments, and overwrite the status that syncers report.
PLAIN_HUB_FLAGS = {"controllers": "*,-deployment-controller,-replicaset-controller"}


class HubWorkspace(Cluster):
    """A kcp workspace; or the whole of a plain hub. It runs no pods, so its images go to the workload clusters."""

    def __init__(self, hub: "Hub", name: str) -> None:
        super().__init__(hub.record, name)
        self.hub = hub

    @property
    def inside_url(self) -> str:
        """Its address for pods."""
        return self.hub.inside_url + urlsplit(self.api.server).path

    def authority(self) -> str:
        return str(yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]["certificate-authority-data"])

    def facts(self) -> dict[str, str]:
        return self.hub.facts()

    def lack(self, capability: Capability) -> str | None:
        if capability in (Capability.KCP, Capability.API_RESTART) and self.hub.is_kcp:
            return None
        return None if capability == Capability.EXCLUSIVE else "a workspace has no nodes; use a workload cluster"

    def offer(self, name: str, image: Image) -> Offer:
        offers = [cluster.offer(name, image) for cluster in self.hub.workloads.values()]
        return offers[0]

    def copies(self, obj: Object) -> list[tuple[Cluster, Object]]:
        """Return what syncers have made of one of its objects, in the clusters where that runs."""
        kind, original = f"{obj['apiVersion']}/{obj['kind']}", {ORIGINAL: obj["metadata"].get("uid", "")}
        clusters = self.hub.workloads.values()
        return [(cluster, copy) for cluster in clusters for copy in cluster.api.select(kind, labels=original)]

    def stop_api_server(self) -> None:
        self.hub.host.stop()

    def start_api_server(self) -> None:
        self.hub.start()

    def logs(self) -> dict[str, str]:
        return {"kcp": self.hub.host.log()} if self.hub.is_kcp else {}

    def breakdown(self) -> str | None:
        return self.hub.breakdown()


class Hub:
    """A plain API server. It has no workspaces: every name stands for the whole of it."""

    is_kcp = False
    host: KcpHost

    def __init__(self, record: Record, workloads: Mapping[str, Cluster], server: Cluster | None) -> None:
        self.record, self.workloads, self._server = record, workloads, server

    @property
    def inside_url(self) -> str:
        assert self._server
        return f"https://{self._server.api_address()}:6443"

    def workspace(self, path: str) -> HubWorkspace:
        assert self._server
        return HubWorkspace(self, self._server.name)

    def facts(self) -> dict[str, str]:
        return {"hub": "kubernetes"}

    def start(self) -> None:
        return

    def remove(self, workspace: HubWorkspace) -> None:
        return

    def workload_export(self, plural: str) -> Object:
        raise UsageError("A plain hub has no exports.")

    def breakdown(self) -> str | None:
        return self._server.breakdown() if self._server else None

    def kubeconfigs(self) -> list[Path]:
        return [self.workspace(ROOT).kubeconfig]
