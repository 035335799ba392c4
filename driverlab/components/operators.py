"""The CSI proxy for pods that a driver's own operator makes. It would undo a patch, so a webhook adds the proxy."""

import base64
import json
from collections.abc import Iterable, Sequence

from driverlab import pki
from driverlab.components import agent_pods, health, scripted
from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.images import Images
from driverlab.components.proxying import KEYS, Proxying
from driverlab.csi.proxy_patch import CONTAINER
from driverlab.errors import ComponentFailure, EnvironmentFailure
from driverlab.kube import Object, containers
from driverlab.providers.protocol import AGENT_NAMESPACE, AGENT_PORT, Cluster
from driverlab.waiting import poll

INJECTED = "driverlab/injected"
"""The annotation of a pod that the webhook has changed."""


def has_operator(objects: Iterable[Object]) -> bool:
    """Say whether these objects let some program make a node plugin's DaemonSet."""

    def grants(obj: Object) -> bool:
        if obj["kind"] in ("ClusterRoleBinding", "RoleBinding"):
            return (obj.get("roleRef") or {}).get("name") in ("cluster-admin", "admin", "edit")
        rules = (obj.get("rules") or []) if obj["kind"] in ("ClusterRole", "Role") else []
        return any(
            {"daemonsets", "*"} & set(rule.get("resources") or []) and {"create", "*"} & set(rule.get("verbs") or [])
            for rule in rules
        )

    return any(map(grants, objects))


def injector(name: str, proxying: Proxying, roles: Sequence[str], images: Images, built: Iterable[str]) -> list[Object]:
    """Return its objects, the webhook's configuration last. `built` names the images that it swaps for ours."""
    cluster, name = images.cluster, f"driverlab-injector-{name}"[:63].rstrip("-")
    keys = _keys(cluster, name)
    settings = {
        "proxies": {role: proxying.proxy(role)._asdict() for role in roles},
        "images": {each: images.resolve(each).reference for each in (*built, AGENT_IMAGE)},
    }
    server = agent_pods.container(cluster, "injector", json.dumps(settings)) | {
        "readinessProbe": {"tcpSocket": {"port": AGENT_PORT}, "periodSeconds": 1},
        "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
    }
    spec = {"containers": [server], "volumes": [{"name": "tls", "secret": {"secretName": name}}]}
    metadata = {"name": name, "namespace": AGENT_NAMESPACE}
    data = {"tls.crt": _encoded(keys.certificate), "tls.key": _encoded(keys.key)}
    service = {"selector": {"app": name}, "ports": [{"port": 443, "targetPort": AGENT_PORT}]}
    hooks = [_hook(proxying, role, metadata, data["tls.crt"]) for role in roles]
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
        agent_pods.workload(cluster, "Deployment", name, spec),
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": hooks,
        },
    ]


def install(images: Images, objects: list[Object]) -> None:
    *server, configuration = objects
    agent_pods.install(images, server)
    health.wait_until_ready(images.cluster, "driverlab's injector", server, None, 120, failure=EnvironmentFailure)
    images.cluster.apply(configuration)


def workloads(cluster: Cluster, proxying: Proxying, roles: Sequence[str], seconds: float) -> list[Object]:
    """Wait until the operator has made them, and until each of their pods has the proxy."""

    def found() -> list[Object]:
        return list(scripted.workloads(cluster, proxying))

    def failure() -> Exception:
        problems = proxying.unmatched([(obj, None) for obj in found()])
        return ComponentFailure("\n".join(["The driver's operator has not made its pods.", *problems]))

    poll(lambda: not proxying.missing_roles([(obj, None) for obj in found()]), seconds, failure, every=0.3)
    for role in roles:
        _replace_bare_pods(cluster, proxying, role, seconds)
    return found()


def _replace_bare_pods(cluster: Cluster, proxying: Proxying, role: str, seconds: float) -> None:
    """Those that were made before the API server knew of the webhook."""
    plugin = proxying.plugins()[role]

    def all_have_it() -> bool:
        pods = cluster.api.select("v1/Pod", plugin.namespace, labels=plugin.selector)
        bare = [pod for pod in pods if CONTAINER not in [each["name"] for each in containers(pod["spec"])]]
        for pod in bare:
            cluster.delete(pod)
        return bool(pods) and not bare

    def failure() -> Exception:
        refusals = cluster.api.select("v1/Event", plugin.namespace, fields="reason=FailedCreate")
        cause = f" {refusals[-1]['message']}" if refusals else ""
        return EnvironmentFailure(f"The pods of csi.{KEYS[role]} do not get driverlab's CSI proxy.{cause}")

    poll(all_have_it, seconds, failure, every=0.5)


def _hook(proxying: Proxying, role: str, service: Object, authority: str) -> Object:
    plugin = proxying.plugins()[role]
    terms = [term.replace("==", "=").partition("=") for term in plugin.selector.split(",")]
    expressions = [
        {"key": key.strip(), **({"operator": "In", "values": [value.strip()]} if equals else {"operator": "Exists"})}
        for key, equals, value in terms
    ]
    return {
        "name": f"{role}.injector.driverlab.invalid",
        "clientConfig": {"service": {**service, "path": f"/{role}"}, "caBundle": authority},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": plugin.namespace}},
        "objectSelector": {"matchExpressions": expressions},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }


def _keys(cluster: Cluster, name: str) -> pki.KeyPair:
    """The same each time, so that an install that is repeated changes nothing."""
    if not (cluster.folder / f"{name}.key").exists():
        pki.service_certificate(name, AGENT_NAMESPACE).save(cluster.folder, name)
    return pki.KeyPair.load(cluster.folder, name)


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
