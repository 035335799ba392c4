"""The driver-ready webhook, in front of the Share driver."""

import base64
from collections.abc import Callable
from typing import Any

from driverlab.scenario import (
    ApiError,
    KeyPair,
    Lab,
    Object,
    Pod,
    Probe,
    component,
    equals,
    one_of,
    sampled,
    scenario,
    service_certificate,
)

from ..share.vocabulary import COMPONENT as SHARE_DRIVER
from ..share.vocabulary import DRIVER, consumer, volume

LABEL = f"{DRIVER}/driver-ready"
NAMESPACE, SERVICE, SECRET, REGISTRATION = (
    "ready-webhook",
    "csi-gcs-webhook-server",
    "csi-gcs-webhook",
    "gcs.csi.ofek.dev",
)
LABELLING_DRIVER = component(SHARE_DRIVER, readyLabel="true")
# How long the driver stays away in the two stories whose waits are compared.
ABSENCE = 8


def webhook(**settings: str) -> Any:
    return component("ready-webhook", driverName=DRIVER, driverPods="app=share-driver", **settings)


def webhook_scenario(name: str, title: str, **declaration: Any) -> Callable[..., Any]:
    return scenario(f"webhook/{name}", title, **{"components": [LABELLING_DRIVER, webhook()], **declaration})


def selector(lab: Lab, manifest: Object) -> Object:
    """The node selector that the API server would store."""
    return dict(lab.preview(manifest)["spec"].get("nodeSelector", {}))


def injecting(lab: Lab) -> Probe[bool | str]:
    """Admission alone shows nothing: under failurePolicy Ignore a pod gets in even if the webhook fails."""
    manifest = lab.pod_manifest("probe", mounts={"/data": volume(lab)})

    def read() -> bool | str:
        try:
            return LABEL in selector(lab, manifest)
        except ApiError as error:
            return f"the pod is refused: {error}"

    return sampled("whether a new pod gets the selector", read)


def is_working(lab: Lab) -> None:
    lab.eventually(injecting(lab), equals(True), within=30)


def ready_nodes(lab: Lab) -> Probe[list[str]]:
    def labelled(nodes: list[Object]) -> list[str]:
        return sorted(node["metadata"]["name"] for node in nodes if node["metadata"]["labels"].get(LABEL) == "true")

    return lab.objects("Node").map(labelled, "the nodes that are labelled driver-ready")


def admitted(lab: Lab, pod: Pod) -> Pod:
    """A consumer that waited for the label, once it runs; or the one that a controller would make in its place.

    The scheduler can see a node's new label before that node's kubelet does. Up to Kubernetes 1.34 the kubelet then
    rejects the pod for good, whatever the driver and the webhook do.
    """
    if lab.eventually(pod.phase(), one_of("Running", "Failed"), measure="wait") == "Running":
        return pod
    lab.eventually(pod.field("status.reason"), equals("NodeAffinity"), within=0)
    lab.eventually(
        ready_nodes(lab).map(lambda names: pod.node in names, "whether its node is labelled"), equals(True), within=0
    )
    lab.note(f"The kubelet rejected {pod.label} by an outdated copy of its node's labels, so it was replaced.")
    return consumer(lab, f"{pod.name}-replacement")


class Certificates:
    """The webhook's Secret and the API server's trust in it. Both are put back when the scenario ends."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.secret = lab.object("Secret", SECRET, NAMESPACE)
        self.registration = lab.object("MutatingWebhookConfiguration", REGISTRATION)
        self.servers: list[Pod] = lab.pods("app=ready-webhook", NAMESPACE)
        data = self.secret.field("data").now()
        lab.undo.callback(self.install, KeyPair(base64.b64decode(data["tls.crt"]), base64.b64decode(data["tls.key"])))

    def issue(self, days: float = 1) -> KeyPair:
        return service_certificate(SERVICE, NAMESPACE, days)

    def install(self, pair: KeyPair) -> None:
        self.mount(pair)
        self.trust(pair)

    def mount(self, pair: KeyPair) -> None:
        """Change the Secret, and wait until the kubelets have brought it to every server."""
        self.secret.patch({"data": {"tls.crt": encoded(pair.certificate), "tls.key": encoded(pair.key)}})
        for server in self.servers:
            # Any change of a pod makes its kubelet refresh its volumes at once.
            server.patch(
                {"metadata": {"annotations": {"driverlab/secret": self.secret.field("metadata.resourceVersion").now()}}}
            )
        for server in self.servers:
            self.lab.eventually(server.output("cat", "/tls/tls.crt"), equals(pair.certificate.decode()), within=120)

    def trust(self, *pairs: KeyPair) -> None:
        """A new bundle also makes the API server drop its connections, and so look at the certificate again."""
        bundle = encoded(b"".join(pair.certificate for pair in pairs))
        self.registration.patch([{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}])


def encoded(pem: bytes) -> str:
    return base64.b64encode(pem).decode()
