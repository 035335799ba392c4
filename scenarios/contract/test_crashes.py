from driverlab.contracts.csi import rules
from driverlab.plans.plan import Injection

from .vocabulary import csi_scenario, traced, try_all


@csi_scenario(
    "crashes",
    "The driver is killed at each point of a volume's lifecycle in turn",
    promise="A plugin may die at any instant; the retry finishes the job, and nothing is left behind.",
    rules=[rules.STARTS_AGAIN, rules.RETRY_SUCCEEDS],
)
def test_crashes(contract, lab, target):
    clean = traced(contract)
    if not clean.mounts():
        target.not_checked("a crash inside a call, since the node plugin's container made no mount")

    with lab.step("Kill the driver before each call, after it, and just after each mount and new directory"):
        between = [
            Injection(fault="kill", call=call, when=when) for when in ("before", "after") for call in clean.steps
        ]
        inside = [
            Injection(fault="kill", call=call, step=step) for call, step in (*clean.mounts(), *clean.directories())
        ]
        began = lab.history.now()
        try_all(contract, [*between, *inside])
        lab.measure("crash point", (lab.history.now() - began) / len([*between, *inside]))
