"""What a run made in a cluster, as files of evidence, for a run that has no scenario to say what matters."""

from collections.abc import Iterator
from contextlib import suppress

from driverlab.errors import DriverlabError
from driverlab.kube import Client, KubeError, Object, name_of, namespace_of, statuses
from driverlab.providers.protocol import Capability, Cluster
from driverlab.redaction import Redactor
from driverlab.reports.ownership import Ownership
from driverlab.yamlfiles import dump_all

LOG_LINES, MOST_PODS = 2000, 200
KINDS = (
    *(f"v1/{kind}" for kind in ("Node", "Pod", "Service", "PersistentVolume", "PersistentVolumeClaim", "Event")),
    *(f"apps/v1/{kind}" for kind in ("DaemonSet", "Deployment", "StatefulSet")),
    *(f"storage.k8s.io/v1/{kind}" for kind in ("CSIDriver", "CSINode", "StorageClass", "VolumeAttachment")),
    "batch/v1/Job",
)


def learn_secrets(api: Client, redactor: Redactor, namespace: str | None = None) -> None:
    """Those that can still be read, but for Helm's own records."""
    with suppress(KubeError):
        for secret in api.select("v1/Secret", namespace, fields="type!=helm.sh/release.v1"):
            redactor.learn_from(secret)


def files(cluster: Cluster, redactor: Redactor) -> dict[str, str]:
    """Whatever can still be had, with nothing secret in it."""
    objects: list[Object] = []
    learn_secrets(cluster.api, redactor)
    for kind in KINDS:
        with suppress(KubeError):
            objects += cluster.api.select(kind)
    ownership = Ownership(cluster)
    nodes = [name_of(obj) for obj in objects if obj["kind"] == "Node" and not cluster.lack(Capability.NODE_ACCESS)]
    objects = list(filter(ownership.includes, objects))
    logs = {f"control-plane/{name}.log": text for name, text in cluster.logs().items()}
    for node in nodes:
        with suppress(DriverlabError):
            logs |= {f"nodes/{node}/{name}.log": text for name, text in cluster.node(node).logs().items()}
    logs = {name: ownership.own_lines(text, objects) for name, text in logs.items()}
    for pod in [obj for obj in objects if obj["kind"] == "Pod"][:MOST_PODS]:
        logs |= dict(_pod_logs(cluster, pod))
    ends = {name: redactor.text("\n".join(text.splitlines()[-LOG_LINES:])) for name, text in logs.items()}
    return {"objects.yaml": dump_all(redactor.value(objects)), **ends}


def _pod_logs(cluster: Cluster, pod: Object) -> Iterator[tuple[str, str]]:
    for status in statuses(pod):
        for suffix in ("", ".previous") if status["restartCount"] else ("",):
            options = {"previous": "true" if suffix else "false", "timestamps": "true", "tailLines": LOG_LINES}
            with suppress(KubeError):
                text = cluster.api.logs(pod, status["name"], **options)
                yield f"pods/{namespace_of(pod)}/{name_of(pod)}/{status['name']}{suffix}.log", text
