import pytest

from driverlab.contracts.admission import absence, rules, traffic
from driverlab.contracts.admission.renewal import Renewal
from driverlab.contracts.patience import pause

from .vocabulary import admission


@admission(
    "rolling-upgrade",
    "No request fails while the replicas are replaced",
    promise="A webhook with several replicas can be upgraded unnoticed.",
)
def test_rolling_upgrade(lab, webhook):
    if len(webhook.workloads().pods()) < 2:
        pytest.skip("the webhook has one replica; deploy it with two to check this")

    with lab.step("Install it again, for which a chart may make a new certificate"):
        webhook.after = "it was installed again"
        webhook.component.deployment.run()
        webhook.is_trusted()
        webhook.make_strict()

    with lab.step("Replace its pods under a stream of requests"):
        webhook.after = "its pods were replaced by their workload's own strategy"
        with traffic.flowing(webhook, "a rolling upgrade"):
            traffic.roll(webhook)
        webhook.is_trusted()


@admission(
    "renewal",
    "No request fails while the certificate is renewed",
    promise="A renewed certificate is served by every replica, and agrees with the CA bundle.",
)
def test_renewal(lab, webhook):
    webhook.workloads()
    webhook.is_trusted()
    renewal = Renewal(webhook)
    webhook.make_strict()
    webhook.after = "a new certificate was put into its Secret"

    with lab.step("Trust the new authority too, renew the Secret, and then trust the old one no more"):
        with traffic.flowing(webhook, "a certificate's renewal"):
            renewal.trust(old_too=True)
            renewal.replace()
            if reloaded := renewal.is_served():
                renewal.trust(old_too=False)
                pause(lab, 1)

    if not reloaded:
        with lab.step("It takes new pods"):
            so = "it fails when the old one expires, unless something restarts it"
            webhook.report(rules.RELOADS, "The webhook goes on serving its old certificate.", "", so=so)
            traffic.roll(webhook)
            renewal.trust(old_too=False)
    webhook.is_trusted()


@admission("uninstall", "Uninstalling leaves no configuration", promise="A webhook that has gone blocks no request.")
def test_uninstall(webhook):
    webhook.after = "it was uninstalled"
    webhook.uninstall()
    absence.leaves_no_configuration(webhook)
