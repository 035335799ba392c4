from driverlab.scenario import equals

from .vocabulary import becomes, reading, share, share_scenario


@share_scenario(
    "recreation",
    "Creating a deleted Share again refills the volume",
    promise="When a removed Share is created again, its data reappears in the running pod's volume.",
)
def test_recreation(lab, shared_secret):
    pod = reading(lab, shared_secret.files)

    with lab.always(pod.restarts(), equals(0)):
        with lab.step("Delete the Share"):
            lab.delete(shared_secret.share)
            becomes(lab, pod, {})

        with lab.step("Create it again"):
            share(lab, shared_secret.source)
            becomes(lab, pod, shared_secret.files, "refill")
