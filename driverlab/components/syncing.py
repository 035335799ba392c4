"""Syncing a workspace to a cluster: what `kubectl kcp workload sync` did until kcp dropped it."""

import json
from collections.abc import Sequence
from dataclasses import replace

from driverlab.components.catalogue import Catalogue, Component
from driverlab.components.deployer import Deployer
from driverlab.errors import UsageError, suggestion
from driverlab.kube import Object
from driverlab.providers import kubeconfigs
from driverlab.providers.hubs import HubWorkspace
from driverlab.providers.kcphub import KcpHub
from driverlab.providers.protocol import Cluster
from driverlab.toolchain import store

KINDS = {
    "deployments": "apps/v1/Deployment",
    "secrets": "v1/Secret",
    "configmaps": "v1/ConfigMap",
    "serviceaccounts": "v1/ServiceAccount",
    "services": "v1/Service",
    "ingresses": "networking.k8s.io/v1/Ingress",
}
DEFAULT = ("deployments", "secrets", "configmaps", "serviceaccounts")
NAMESPACE, RBAC = "kcp-syncer", "rbac.authorization.k8s.io"
TOKEN_SECONDS = 365 * 24 * 3600


def plurals(resources: Sequence[str]) -> list[str]:
    """Return the default resources and these, which may be written with their group: ingresses.networking.k8s.io."""
    asked = [name.strip().partition(".")[0] for name in resources if name.strip()]
    for name in set(asked) - KINDS.keys():
        raise UsageError(f"The syncer does not know the resource {name}.", suggestion(name, list(KINDS)))
    return list(dict.fromkeys([*DEFAULT, *asked]))


def sync(
    workspace: HubWorkspace, cluster: Cluster, resources: Sequence[str], catalogue: Catalogue, *, salt: str = ""
) -> Deployer:
    """Give the workspace the workload APIs, and run a syncer for it in the cluster."""
    hub, wanted = workspace.hub, plurals(resources)
    for plural in wanted:
        if isinstance(hub, KcpHub) and plural in hub.WORKLOAD_APIS:
            hub.bind_workload_api(workspace, plural)
    identity = f"w{store.fingerprint(workspace.name, salt)[:10]}"
    server = {"server": workspace.inside_url, "certificate-authority-data": workspace.authority()}
    settings = {
        "identity": identity,
        "cluster": cluster.name,
        "kinds": ",".join(KINDS[plural] for plural in wanted),
        # A plain hub has namespaces that are not meant to go anywhere, so there each is placed by hand.
        "schedule": str(hub.is_kcp).lower(),
        "kubeconfig": json.dumps(kubeconfigs.single("workspace", server, {"token": _token(workspace, cluster)})),
    }
    found: Component = catalogue.taking(settings)
    deployment = Deployer(
        replace(found, file=found.file.model_copy(update={"name": f"{found.name}-{identity}"})), cluster
    )
    deployment.run()
    return deployment


def _token(workspace: HubWorkspace, cluster: Cluster) -> str:
    name = {"name": f"syncer-{cluster.name}"}
    rules: list[Object] = [
        {
            "apiGroups": ["", "apps", "networking.k8s.io"],
            "resources": ["namespaces", *KINDS],
            "verbs": ["list", "watch", "patch"],
        },
        {
            "apiGroups": ["", "apps", "networking.k8s.io"],
            "resources": [f"{p}/status" for p in KINDS],
            "verbs": ["patch"],
        },
        {"apiGroups": [""], "resources": ["serviceaccounts/token"], "verbs": ["create"]},
    ]
    subject = {"kind": "ServiceAccount", "namespace": NAMESPACE, **name}
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", **name}, "subjects": [subject]}
    objects: list[Object] = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": NAMESPACE, **name}},
        {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": name, "rules": rules},
        {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": name, **binding},
    ]
    for obj in objects:
        workspace.apply(obj)
    return str(workspace.api.token(name["name"], NAMESPACE, TOKEN_SECONDS)["status"]["token"])
