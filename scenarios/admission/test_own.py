from driverlab.contracts import AdmissionContract
from driverlab.plans.declaring import run_own_operations

from .vocabulary import admission


@admission(
    "own-operations",
    "The component's own operations meet a webhook at work",
    promise="The rules under `contracts` hold, also when the webhook's pods are replaced.",
)
def test_own_operations(contract):
    run_own_operations(contract, AdmissionContract, beside=["send-samples", "roll"])
