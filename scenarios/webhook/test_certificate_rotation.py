from driverlab.scenario import KeyPair, equals

from .vocabulary import injecting, is_working, webhook_scenario


@webhook_scenario(
    "certificate-rotation",
    "A renewed certificate is served with no restart, and a broken one is not",
    promise="The certificate can be replaced before it expires.",
)
def test_certificate_rotation(lab, certificates):
    first, second = certificates.servers

    with (
        lab.always(first.restarts(), equals(first.restarts().now())),
        lab.always(second.restarts(), equals(second.restarts().now())),
    ):
        with lab.step("Trust only a new certificate, which the servers do not have yet"):
            renewed = certificates.issue()
            certificates.trust(renewed)
            lab.eventually(injecting(lab), equals(False))

        with lab.step("Put it into the Secret"):
            certificates.mount(renewed)
            is_working(lab)

        with lab.stricter("A certificate that does not fit its key leaves the last good one in use"):
            stranger = certificates.issue()
            certificates.mount(KeyPair(stranger.certificate, renewed.key))
            with lab.always(injecting(lab), equals(True), lasting=2):
                certificates.trust(renewed, certificates.issue())
