"""GLBC in one workspace, a tenant in another, two workload clusters, and a client outside them all."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driverlab.scenario import (
    Handle,
    Lab,
    Place,
    Probe,
    Workspace,
    component,
    contains,
    equals,
    matches,
    satisfies,
    scenario,
)

ONE_NAME = satisfies("one name", lambda names: len(names) == 1)
FILLED = satisfies("with data", lambda obj: obj and "data" in obj)
CLUSTERS = ["east", "west"]
DOMAIN, TTL = "dev.hcpapps.net", 2
ECHO = Path(__file__).resolve().parents[2] / "fixtures/examples/echo.yaml"
CLIENT = Path(__file__).with_name("client.py")
CERT_MANAGER = "workspace-cert-manager"
RECORD = "kuadrant.dev/v1/DNSRecord"
ROUTING = ["services", "ingresses.networking.k8s.io"]
COMPONENTS = [
    *(component("traefik", cluster=name) for name in CLUSTERS),
    component("glbc-dns", cluster="east"),
    *(component(name, deploy=False) for name in ("syncer", "glbc")),
]


def hub_scenario(
    id: str, title: str, *, needs: tuple[str, ...] = ("hub",), deploys: tuple[str, ...] = (), **more: Any
) -> Callable[..., Any]:
    """`deploys` names what else the scenario deploys into a workspace."""
    components = [*(component(name, deploy=False) for name in deploys), *COMPONENTS]
    return scenario(id, title, components=components, clusters=CLUSTERS, needs=needs, **more)


def address(cluster: Place) -> str:
    """Where its Traefik answers."""
    return str(cluster.pods("app=traefik", "traefik")[0].manifest["status"]["hostIP"])


def copied(workspace: Workspace, cluster: Place, kind: str) -> Probe[list[str]]:
    """The names of the workspace's objects of a kind that the cluster has."""
    found = cluster.objects(kind, labels=workspace.copies(cluster), everywhere=True)
    return found.map(
        lambda objects: sorted(o["metadata"]["name"] for o in objects), f"the {kind} copies in {cluster.cluster.name}"
    )


class Glbc:
    def __init__(self, lab: Lab, runs_in: str = "east", *, cert_manager: bool = False) -> None:
        self.lab, self.east, self.west = lab, lab.at("east"), lab.at("west")
        (self.dns,) = self.east.pods("app=glbc-dns", "glbc-dns")
        self.server = self.dns.manifest["status"]["hostIP"]
        with lab.step("Create GLBC's workspace, and sync it to a cluster"):
            self.workspace = lab.workspace("kcp-glbc")
            self.workspace.place_on(lab.at(runs_in))
            self.workspace.sync(lab.at(runs_in))
        settings = {"namespace": self.workspace.namespace, "dnsServer": self.server, "ttl": str(TTL)}
        if cert_manager:
            with lab.step("Deploy cert-manager into that workspace, without its webhooks"):
                self.workspace.deploy(CERT_MANAGER, namespace=self.workspace.namespace)
            settings["tlsProvider"] = "cert-manager"
        with lab.step("Deploy GLBC into its workspace, and export its API"):
            self.workspace.deploy("glbc", **settings)
            self.follow(self.workspace, lab.at(runs_in))
        manifest = self.east.pod_manifest("client", command=["sleep", "3600"], terminationGracePeriodSeconds=0)
        manifest["spec"]["containers"][0]["image"] = "driverlab.invalid/dns:latest"
        self.client = self.east.find_pod(self.east.apply(manifest).name)

    def follow(self, workspace: Workspace, cluster: Place) -> str:
        """Bring the pods of a workspace's copies into the history and the evidence. Returns their namespace."""
        (namespace,) = self.lab.eventually(copied(workspace, cluster, "Namespace"), ONE_NAME)
        cluster.follow(namespace)
        return namespace

    def running_in(self, cluster: Place) -> Probe[list[bool]]:
        """Whether each of GLBC's own containers there is ready."""
        pods = cluster.objects("Pod", namespace=self.follow(self.workspace, cluster))
        return pods.map(
            lambda found: [each["ready"] for pod in found for each in pod["status"].get("containerStatuses", [])],
            f"whether GLBC is ready in {cluster.cluster.name}",
        )

    def tenant(self, name: str, *clusters: Place, bind: bool = True) -> "Tenant":
        with self.lab.step(f"Create the workspace {name}, and sync it with Services and Ingresses"):
            workspace = self.lab.workspace(name)
            workspace.place_on(clusters[0])
            tenant = Tenant(self, workspace, {cluster: workspace.sync(cluster, ROUTING) for cluster in clusters})
        if bind:
            tenant.bind()
        return tenant

    def authority(self) -> str:
        secret = self.workspace.object("Secret", "glbc-ca")
        return base64.b64decode(self.lab.eventually(secret.state(), FILLED)["data"]["tls.crt"]).decode()

    def answers(self, host: str) -> Probe[list[str]]:
        """What the real DNS server says."""
        return self.client.output(*self._client("resolve", host)).map(str.split, f"the DNS answer for {host}")

    def reply(self, host: str) -> Probe[str]:
        """The reply over HTTPS from the address in DNS, with the certificate verified; or what went wrong."""
        return self.client.output(*self._client("get", host, self.authority())).named(f"the reply from https://{host}")

    def visitor(self, host: str) -> Probe[list[str]]:
        """A client that keeps requesting, and honours the TTL. Gives each outcome that differed from the one before."""
        return self.client.start(*self._client("visit", host, self.authority())).map(
            str.splitlines, "what the visitor saw"
        )

    def _client(self, command: str, *arguments: str) -> tuple[str, ...]:
        self.lab.eventually(self.client.ready(), equals(True))
        return ("python", "-c", CLIENT.read_text(), command, self.server, *arguments)


class Tenant:
    def __init__(self, glbc: Glbc, workspace: Workspace, syncers: dict[Place, Handle]) -> None:
        self.glbc, self.lab, self.workspace, self.syncers = glbc, glbc.lab, workspace, syncers

    def bind(self) -> Handle | None:
        """On a plain hub the API is a CRD, which every namespace has."""
        if not self.workspace.is_kcp:
            return None
        with self.lab.step("Bind GLBC's API, and accept its claims"):
            export = self.glbc.workspace.object("apis.kcp.io/v1alpha2/APIExport", "glbc").state().now() or {}
            claims = [
                {**claim, "state": "Accepted", "selector": {"matchAll": True}}
                for claim in export["spec"]["permissionClaims"]
            ]
            spec = {
                "reference": {"export": {"path": self.glbc.workspace.path, "name": "glbc"}},
                "permissionClaims": claims,
            }
            binding = self.workspace.apply(
                {"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": "glbc"}, "spec": spec}
            )
            self.lab.eventually(self.workspace.serves(RECORD), equals(True))
        return binding

    def deploy_echo(self) -> None:
        with self.lab.step("Deploy the echo service"):
            self.deployment, self.service, self.ingress = self.workspace.apply_file(ECHO)

    def annotation(self, key: str) -> Probe[str | None]:
        return self.ingress.state().map(
            lambda obj: (obj or {}).get("metadata", {}).get("annotations", {}).get(key), f"{key} of the Ingress"
        )

    def host(self) -> str:
        return str(
            self.lab.eventually(
                self.annotation("kuadrant.dev/host.generated"), matches(rf"^[a-z0-9]{{20}}\.{DOMAIN}$"), within=30
            )
        )

    def is_served_by(self, *clusters: Place, measure: str | None = None) -> str:
        host = self.host()
        self.lab.eventually(self.glbc.answers(host), equals(sorted(map(address, clusters))), within=30, measure=measure)
        self.lab.eventually(self.glbc.reply(host), contains("echo from"), within=30)
        return host


def echo_of(cluster: Place) -> str:
    return f"echo from {cluster.nodes[0]}"
