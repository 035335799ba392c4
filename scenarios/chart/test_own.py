from driverlab.contracts import ChartContract
from driverlab.plans.declaring import run_own_operations

from .vocabulary import chart_scenario


@chart_scenario(
    "own-operations",
    "The component's own operations meet an installed release",
    promise="The rules under `contracts` hold, also across a second install.",
)
def test_own_operations(contract):
    run_own_operations(contract, ChartContract, beside=["install-again"])
