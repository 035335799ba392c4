from driverlab.scenario import equals

from ..share.vocabulary import reading
from .vocabulary import NAMESPACE, SERVICE, is_working, webhook_scenario


@webhook_scenario(
    "down",
    "Pods are admitted while the webhook is down",
    promise="The webhook only reduces noise: no pod depends on it.",
)
def test_down(lab, shared_secret):
    is_working(lab)
    servers = lab.object("Deployment", SERVICE, NAMESPACE)
    lab.undo.callback(servers.patch, {"spec": {"replicas": servers.field("spec.replicas").now()}})

    with lab.step("Take every server away"):
        servers.patch({"spec": {"replicas": 0}})
        lab.eventually(lab.objects("Pod", namespace=NAMESPACE), equals([]))

    with lab.step("A pod is admitted as it is, and runs"):
        pod = reading(lab, shared_secret.files)
        lab.expect(pod.field("spec.nodeSelector"), equals(None))
