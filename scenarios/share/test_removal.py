from driverlab.scenario import equals

from .vocabulary import becomes, listing, reading, share_scenario


@share_scenario(
    "removal",
    "Deleting a Share empties the volume that uses it",
    promise="When the Share is removed, its data is removed from the running pod's volume.",
)
def test_removal(lab, shared_secret):
    with lab.step("Start a pod that reads the Share"):
        pod = reading(lab, shared_secret.files)

    with lab.step("Delete the Share"), lab.always(pod.restarts(), equals(0)):
        lab.delete(shared_secret.share)
        becomes(lab, pod, {}, "removal")
        lab.eventually(listing(pod), equals(""), within=5)
