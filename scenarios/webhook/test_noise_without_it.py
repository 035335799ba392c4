from driverlab.scenario import at_least, equals

from ..share.vocabulary import consumer, sees
from .vocabulary import ABSENCE, LABELLING_DRIVER, SHARE_DRIVER, injecting, webhook_scenario


@webhook_scenario(
    "noise-without-it",
    "Without the webhook the same pod collects FailedMount warnings",
    promise="A pod that is scheduled before the driver is ready fails to start and generates warning events.",
    components=[LABELLING_DRIVER],
    control=True,
)
def test_noise_without_it(lab, shared_secret):
    lab.eventually(injecting(lab), equals(False))

    with lab.step("Create a pod while the driver is away"):
        absence = lab.component(SHARE_DRIVER).stop()
        pod = consumer(lab)

    with lab.step("It is scheduled, and warned"), lab.never(pod.phase(), equals("Running"), lasting=ABSENCE):
        lab.eventually(pod.events("FailedMount").map(len), at_least(2))

    with lab.step("The driver returns, and the pod runs at the kubelet's next try"):
        absence.undo()
        lab.eventually(pod.phase(), equals("Running"), measure="wait")
        sees(lab, pod, shared_secret.files)
