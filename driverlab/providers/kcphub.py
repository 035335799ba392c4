"""kcp as a hub: starting it, its workspaces, and the workload APIs that it lacks."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from driverlab import pki
from driverlab.errors import UsageError
from driverlab.files import write_atomically
from driverlab.kube import Client, Object
from driverlab.providers import kubeconfigs, readiness
from driverlab.providers.hubs import KCP_PORT, ROOT, Hub, HubWorkspace
from driverlab.providers.protocol import Cluster, KcpHost
from driverlab.providers.record import Record

WORKSPACE = {"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace"}


class KcpHub(Hub):
    is_kcp = True
    COMPUTE = "root:compute"
    # What kcp lacks, and syncers need: each plural's group and kind.
    WORKLOAD_APIS = {
        "deployments": ("apps", "Deployment"),
        "services": ("", "Service"),
        "ingresses": ("networking.k8s.io", "Ingress"),
    }

    def __init__(self, record: Record, workloads: Mapping[str, Cluster], host: KcpHost) -> None:
        super().__init__(record, workloads, None)
        self.host, self.folder = host, record.folder / "kcp"

    @property
    def inside_url(self) -> str:
        return f"https://{self.host.address()}:{KCP_PORT}"

    def facts(self) -> dict[str, str]:
        """With the identity of each workload API, such as serviceIdentity, by which an APIExport claims that API."""
        identities = {
            f"{kind.lower()}Identity": self.workload_export(plural)["status"]["identityHash"]
            for plural, (_, kind) in self.WORKLOAD_APIS.items()
        }
        return {"hub": "kcp", **identities}

    def start(self) -> None:
        address = self.host.address()
        if not (self.folder / "ca.crt").exists():
            authority = pki.issue("driverlab kcp", authority=True, days=3650)
            # One certificate for pods, which use the address that kcp hands out, and for the host's loopback.
            pki.issue("kcp", signer=authority, hosts=[address, "127.0.0.1", "localhost"]).save(self.folder, "serving")
            # Not system:masters: kcp records no owner for that group's workspaces, and cannot initialise them.
            pki.issue("driverlab", signer=authority, groups=["system:kcp:admin"]).save(self.folder, "admin")
            write_atomically(self.folder / "ca.crt", authority.certificate)
        flags = {
            "bind-address": address,
            "secure-port": KCP_PORT,
            "tls-cert-file": "serving.crt",
            "tls-private-key-file": "serving.key",
            **dict.fromkeys(("client-ca-file", "root-ca-file", "shard-virtual-workspace-ca-file"), "ca.crt"),
            "embedded-etcd-client-port": 2579,
            "embedded-etcd-peer-port": 2580,
        }
        self.host.start(self.folder, ["start", *(f"--{key}={value}" for key, value in flags.items())])
        root = self._handle(ROOT)
        readiness.until(root, "kcp", lambda: root.api.send("GET", "/readyz", timeout=5).status == 200, seconds=240)

    def workspace(self, path: str) -> HubWorkspace:
        """Return the workspace, made with its parents if need be. A bare name is one under root."""
        path = path if path.partition(":")[0] == ROOT else f"{ROOT}:{path}"
        if not re.fullmatch(r"root(:[a-z]([a-z0-9-]{0,61}[a-z0-9])?)*", path):
            raise UsageError(
                f"{path} is not a workspace's path.", "Use lower-case names and colons, such as root:demo."
            )
        above, _, name = path.rpartition(":")
        if above:
            parent, obj = self.workspace(above), {**WORKSPACE, "metadata": {"name": name}}
            if not parent.api.current(obj):
                parent.api.apply(obj)
            readiness.until(parent, f"the workspace {path}", lambda: _phase(parent.api.current(obj)) == "Ready")
        return self._handle(path)

    def remove(self, workspace: HubWorkspace) -> None:
        above, _, name = workspace.name.rpartition(":")
        self._handle(above).api.delete({**WORKSPACE, "metadata": {"name": name}})
        workspace.kubeconfig.unlink()

    def reach(self, url: str) -> Client:
        """Return a client, on the host, for a URL that kcp has handed out: a workspace's or a virtual workspace's."""
        api = self._handle(ROOT).api
        return api.at(api.server.removesuffix(f"/clusters/{ROOT}") + url.removeprefix(self.inside_url))

    def workload_export(self, plural: str) -> Object:
        """Exported rather than plain CRDs, so that another export can claim them by their identity."""
        compute, (group, kind) = self.workspace(self.COMPUTE), self.WORKLOAD_APIS[plural]
        export = {"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": plural}}
        if not compute.api.current(export):
            schema = _open_schema(group, kind, plural)
            compute.api.apply(schema)
            resource = {"group": group, "name": plural, "schema": schema["metadata"]["name"], "storage": {"crd": {}}}
            compute.api.apply({**export, "spec": {"resources": [resource]}})
        readiness.until(
            compute,
            f"the export of {plural}",
            lambda: (compute.api.current(export) or {}).get("status", {}).get("identityHash"),
        )
        return compute.api.current(export) or {}

    def bind_workload_api(self, workspace: HubWorkspace, plural: str) -> None:
        self.workload_export(plural)
        reference = {"export": {"path": self.COMPUTE, "name": plural}}
        binding = {"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": plural}}
        workspace.api.apply({**binding, "spec": {"reference": reference}})
        group, kind = self.WORKLOAD_APIS[plural]
        readiness.until(
            workspace, f"the binding of {plural}", lambda: _phase(workspace.api.current(binding)) == "Bound"
        )
        readiness.until(workspace, f"the kind {kind}", lambda: workspace.api.snapshot(f"{group}/v1/{kind}".lstrip("/")))

    def breakdown(self) -> str | None:
        return self.host.breakdown()

    def kubeconfigs(self) -> list[Path]:
        """Return one for each workspace that exists now, whoever made it."""

        def beneath(path: str) -> list[Path]:
            workspace = self._handle(path)
            children = [
                obj for obj in workspace.api.select("tenancy.kcp.io/v1alpha1/Workspace") if _phase(obj) == "Ready"
            ]
            return [
                workspace.kubeconfig,
                *(file for obj in children for file in beneath(f"{path}:{obj['metadata']['name']}")),
            ]

        return beneath(ROOT)

    def _handle(self, path: str) -> HubWorkspace:
        workspace = HubWorkspace(self, path)
        if not workspace.kubeconfig.exists():
            server = f"https://127.0.0.1:{self.host.port()}/clusters/{path}"
            admin, authority = pki.KeyPair.load(self.folder, "admin"), (self.folder / "ca.crt").read_bytes()
            kubeconfigs.save(workspace.kubeconfig, kubeconfigs.for_certificate(path, server, authority, admin))
        return workspace


def _phase(obj: Object | None) -> Any:
    return (obj or {}).get("status", {}).get("phase")


def _open_schema(group: str, kind: str, plural: str) -> Object:
    """It takes any fields: the workload cluster is what validates them."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    approval = (
        {"api-approved.kubernetes.io": "unapproved, a stand-in for the built-in API"}
        if group.endswith("k8s.io")
        else {}
    )
    return {
        "apiVersion": "apis.kcp.io/v1alpha1",
        "kind": "APIResourceSchema",
        "metadata": {"name": f"v1.{plural}.{group or 'core'}", "annotations": approval},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()},
            "versions": [
                {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}, "schema": schema}
            ],
        },
    }
