from driverlab.scenario import equals

from ..share.vocabulary import consumer, sees
from .vocabulary import ABSENCE, SHARE_DRIVER, admitted, is_working, ready_nodes, webhook_scenario


@webhook_scenario(
    "waits-for-driver",
    "A pod waits, unscheduled and without warnings, until the driver is ready",
    promise="Pods are not scheduled on nodes where the driver is not ready, so they get no mount warnings.",
)
def test_waits_for_driver(lab, shared_secret):
    is_working(lab)

    with lab.step("Create a pod while the driver is away"):
        absence = lab.component(SHARE_DRIVER).stop()
        lab.eventually(ready_nodes(lab), equals([]), within=20)
        pod = consumer(lab)

    with lab.never(pod.events("FailedMount").map(bool), equals(True)):
        with lab.step("It stays unscheduled"), lab.always(pod.field("spec.nodeName"), equals(None), lasting=ABSENCE):
            lab.eventually(pod.condition("PodScheduled"), equals("False"))

        with lab.step("The driver returns, and the pod runs"):
            absence.undo()
            sees(lab, admitted(lab, pod), shared_secret.files)
