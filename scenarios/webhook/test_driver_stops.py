from driverlab.scenario import equals

from ..share.vocabulary import consumer, reading, sees
from .vocabulary import SHARE_DRIVER, admitted, is_working, ready_nodes, webhook_scenario


@webhook_scenario(
    "driver-stops",
    "A stopped driver takes its label along, and running pods stay",
    promise="The driver-ready label marks the nodes where the driver is ready.",
)
def test_driver_stops(lab, shared_secret):
    is_working(lab)
    lab.eventually(ready_nodes(lab), equals(sorted(lab.nodes)))
    resident = reading(lab, shared_secret.files, "resident")

    with lab.always(resident.ready(), equals(True)):
        with lab.step("Stop the driver"), lab.component(SHARE_DRIVER).stop():
            lab.eventually(ready_nodes(lab), equals([]), within=20)
            newcomer = consumer(lab, "newcomer")
            lab.eventually(newcomer.condition("PodScheduled"), equals("False"))

        with lab.step("When it is back, so is the label"):
            lab.eventually(ready_nodes(lab), equals(sorted(lab.nodes)))
            sees(lab, admitted(lab, newcomer), shared_secret.files)
