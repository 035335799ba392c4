from driverlab.scenario import equals

from .vocabulary import becomes, grant, reading, share_scenario


@share_scenario(
    "permission-regrant",
    "Granting a revoked right again refills the volume",
    promise="When a removed permission is granted again, the data is stored in the volume again.",
)
def test_permission_regrant(lab, shared_secret):
    pod = reading(lab, shared_secret.files)

    with lab.always(pod.restarts(), equals(0)):
        with lab.step("Revoke the right"):
            lab.delete(shared_secret.grant.binding)
            becomes(lab, pod, {}, after="revocation")

        with lab.step("Grant it again"):
            grant(lab)
            becomes(lab, pod, shared_secret.files, "regrant", after="revocation")
