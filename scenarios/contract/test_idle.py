from driverlab.contracts import idle
from driverlab.plans.declaring import run_plan

from .vocabulary import DELETE, START, csi_scenario


@csi_scenario(
    "idle",
    "After a volume's lifecycle the driver is left alone",
    promise="An idle driver does not keep writing to the API server.",
    rules=[idle.IDLES],
)
def test_idle(lab, target, contract):
    run_plan(contract, START, DELETE)

    with lab.step("Count its writes"):
        idle.observe(target)
