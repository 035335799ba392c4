from driverlab.contracts import CsiContract
from driverlab.plans.declaring import run_own_operations

from .vocabulary import csi_scenario


@csi_scenario(
    "own-operations",
    "The component's own operations meet a volume in use",
    promise="The rules under `contracts` hold, also across a crash of the driver.",
)
def test_own_operations(contract):
    run_own_operations(contract, CsiContract, beside=["kill-driver"])
