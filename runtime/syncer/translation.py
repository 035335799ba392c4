"""What a workspace's object becomes in a workload cluster, and what its status becomes on the way back."""

import copy
import hashlib
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from driverlab.kube import Object, containers, name_of, pod_spec

OWNER, ORIGIN, VERSION = "workload.kcp.dev/syncer", "workload.kcp.dev/namespace", "workload.kcp.dev/version"
ORIGINAL = "workload.kcp.dev/uid"
TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
COUNTS = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
HUB_ONLY = (
    "workload.kcp.dev/",
    "kcp.io/",
    "kuadrant.dev/glbc-delete-at-",
    "deployment.kubernetes.io/",
    "kubectl.kubernetes.io/last-",
)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def is_synced(obj: Object) -> bool:
    """Each cluster makes these for itself."""
    root_authority = obj["kind"] == "ConfigMap" and name_of(obj) == "kube-root-ca.crt"
    return not (root_authority or obj.get("type") == "kubernetes.io/service-account-token")


def account_of(obj: Object) -> str | None:
    """The workspace's service account whose token an object's pods get."""
    spec = pod_spec(obj)
    return (
        None
        if not spec or spec.get("automountServiceAccountToken") is False
        else spec.get("serviceAccountName") or "default"
    )


@dataclass(frozen=True)
class Translator:
    identity: str
    """Of this workspace; no other has the same."""
    server: str

    def namespace(self, upstream: str) -> str:
        return f"kcp-{digest([self.identity, upstream])}"

    def marked(self, obj: Object, upstream_namespace: str) -> Object:
        metadata = obj["metadata"]
        metadata["labels"] = {**metadata.get("labels", {}), OWNER: self.identity, ORIGIN: upstream_namespace}
        if obj["kind"] != "Namespace":
            metadata["namespace"] = self.namespace(upstream_namespace)
        metadata["annotations"] = {**metadata.get("annotations", {}), VERSION: digest(obj)}
        return obj

    def downward(self, upstream: Object) -> Object:
        obj = copy.deepcopy(
            {key: value for key, value in upstream.items() if key not in ("metadata", "status", "secrets")}
        )
        obj["metadata"] = {"name": name_of(upstream)}
        for part in ("labels", "annotations"):
            entries = (upstream["metadata"].get(part) or {}).items()
            obj["metadata"][part] = {key: value for key, value in entries if not any(mark in key for mark in HUB_ONLY)}
        obj["metadata"]["labels"][ORIGINAL] = upstream["metadata"]["uid"]
        if obj["kind"] == "Service" and obj["spec"].get("clusterIP") != "None":
            obj["spec"] = {key: value for key, value in obj["spec"].items() if key not in ("clusterIP", "clusterIPs")}
        if spec := pod_spec(obj):
            self._point_at_workspace(spec, account_of(obj), upstream["metadata"]["namespace"])
        return self.marked(obj, upstream["metadata"]["namespace"])

    def _point_at_workspace(self, spec: Object, account: str | None, namespace: str) -> None:
        """In-cluster configuration has no room for a path; kcp finds the workspace from the token."""
        url = urlsplit(self.server)
        variables = {"KUBERNETES_SERVICE_HOST": url.hostname, "KUBERNETES_SERVICE_PORT": str(url.port or 443)}
        spec["automountServiceAccountToken"] = False
        if account:
            spec["volumes"] = [
                *(spec.get("volumes") or []),
                {"name": "kcp-token", "secret": {"secretName": token_name(account)}},
            ]
        for container in containers(spec):
            own = [item for item in container.get("env") or [] if item["name"] not in variables]
            for item in own:
                if item.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath") == "metadata.namespace":
                    del item["valueFrom"]
                    item["value"] = namespace
            container["env"] = [*({"name": name, "value": value} for name, value in variables.items()), *own]
            if account:
                mount = {"name": "kcp-token", "mountPath": TOKEN_FOLDER, "readOnly": True}
                container["volumeMounts"] = [*(container.get("volumeMounts") or []), mount]


def token_name(account: str) -> str:
    return f"kcp-token-{account}"


def report_of(downstream: Object) -> Object:
    status = downstream.get("status") or {}
    if downstream["kind"] == "Deployment":
        return {key: status.get(key, 0) for key in COUNTS}
    return {"loadBalancer": {"ingress": status.get("loadBalancer", {}).get("ingress", [])}}


def combined(kind: str, reports: dict[str, Object]) -> Object:
    """One status from every cluster's. Each syncer arrives at the same, so none undoes another's."""
    ordered = [reports[cluster] for cluster in sorted(reports)]
    if kind == "Deployment":
        return {key: sum(report.get(key, 0) for report in ordered) or None for key in COUNTS}
    return {
        "loadBalancer": {
            "ingress": [entry for report in ordered for entry in report["loadBalancer"]["ingress"]] or None
        }
    }
