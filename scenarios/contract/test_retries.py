from driverlab.contracts.csi import rules
from driverlab.plans.declaring import run_plan

from .vocabulary import DELETE, START, csi_scenario


@csi_scenario(
    "repeated-calls",
    "Every call is sent twice",
    promise="Each of these operations is idempotent.",
    rules=[rules.IDEMPOTENT, rules.MOUNTS_ONCE],
)
def test_repeated_calls(contract):
    run_plan(contract, START | {"calls": "repeated"}, DELETE | {"calls": "repeated"})


@csi_scenario(
    "lost-replies", "Every reply is lost once", promise="After a timeout the caller retries, and the plugin carries on."
)
def test_lost_replies(contract):
    run_plan(contract, START | {"calls": "lost"}, DELETE | {"calls": "lost"})
