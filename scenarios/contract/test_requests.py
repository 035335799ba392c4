import pytest

from driverlab.contracts.csi.volume import require_provisioned
from driverlab.plans.plan import Injection, Syscall

from .vocabulary import csi_scenario, traced, try_all

FIRST = Syscall(verb="request")


@csi_scenario(
    "backend-faults",
    "The backend refuses, hangs or loses a reply, and the driver is killed after each request",
    promise="Whatever happens to a request, the retry finishes the job, and nothing is made twice or left behind.",
)
def test_backend_faults(contract, lab, target):
    require_provisioned(target)
    if not (largest := traced(contract).largest_requests):
        pytest.skip("not offered: the driver's own container sends no request to a backend in any call")

    faults = [
        *(Injection(fault="refuse", call=call, step=FIRST) for call in largest),
        *(Injection(fault="hang", call=call, step=request) for call, request in largest.items()),
        *(Injection(fault=fault, call=call, step=FIRST, onwards=True) for fault in ("cut", "kill") for call in largest),
    ]
    with lab.step("Inject each fault into each call that talks to the backend"):
        try_all(contract, faults)
