import pytest

from driverlab.contracts import idle
from driverlab.contracts.admission import rules, traffic
from driverlab.contracts.admission.renewal import Renewal
from driverlab.plans.declaring import run_plan

from .vocabulary import admission

# The API server does not say when it has taken up a CA bundle, so these many requests follow the change.
REQUESTS_AFTERWARDS = 50


@admission(
    "rolling-upgrade",
    "No request fails while the replicas are replaced",
    promise="A webhook with several replicas can be upgraded unnoticed.",
    rules=[rules.AVAILABLE, rules.TRUSTED],
)
def test_rolling_upgrade(target, contract):
    if len(target.workloads().pods()) < 2:
        pytest.skip("the webhook has one replica; deploy it with two to check this")

    # A chart may make a new certificate each time that it is installed.
    run_plan(contract, {"do": "install"}, {"do": "roll"})


@admission(
    "renewal",
    "No request fails while the certificate is renewed",
    promise="A renewed certificate is served by every replica, and agrees with the CA bundle.",
    rules=[rules.AVAILABLE, rules.TRUSTED, rules.RELOADS],
)
def test_renewal(lab, target):
    target.workloads()
    target.observe_certificates()
    renewal = Renewal(target)
    target.make_strict()
    target.did("a new certificate was put into its Secret")

    with lab.step("Trust the new authority too, renew the Secret, and then trust the old one no more"):
        with traffic.flowing(target, "a certificate's renewal") as answers:
            renewal.trust(old_too=True)
            renewal.replace()
            if reloaded := renewal.is_served():
                renewal.trust(old_too=False)
                enough = len(answers) + REQUESTS_AFTERWARDS
                target.wait_until(lambda: len(answers) >= enough, target.deadline)

    if not reloaded:
        with lab.step("It takes new pods"):
            traffic.roll(target)
            renewal.trust(old_too=False)
    target.observe_certificates()


@admission(
    "idle",
    "The webhook is left alone",
    promise="An idle webhook does not keep writing to the API server.",
    rules=[idle.IDLES],
)
def test_idle(target):
    idle.observe(target)


@admission(
    "uninstall",
    "Uninstalling leaves no configuration",
    promise="A webhook that has gone blocks no request.",
    rules=[rules.UNINSTALLS],
)
def test_uninstall(contract):
    run_plan(contract, {"do": "uninstall"})
