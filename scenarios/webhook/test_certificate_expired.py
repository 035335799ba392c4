from driverlab.scenario import equals

from .vocabulary import injecting, is_working, webhook_scenario


@webhook_scenario(
    "certificate-expired",
    "With an expired certificate pods are admitted but not changed, until it is renewed",
    promise="A self-signed certificate expires, and has to be generated again.",
)
def test_certificate_expired(lab, certificates):
    with lab.step("Install a certificate that has expired"):
        certificates.install(certificates.issue(days=-1))
        lab.eventually(injecting(lab), equals(False), within=15)

    with lab.step("Renew it"):
        certificates.install(certificates.issue())
        is_working(lab)
