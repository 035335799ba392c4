from driverlab.scenario import contains, equals

from .vocabulary import COMPONENT, claim, disk_name, disk_scenario, is_bound, storage_class


@disk_scenario(
    "controller-crash",
    "A controller that is killed before it can reply leaves exactly one disk",
    promise="Each dynamically provisioned volume is one named disk.",
    needs=("node-access",),
)
def test_controller_crash(lab, cloud):
    driver = lab.component(COMPONENT)

    with lab.step("Kill the controller while the disk is being made"), cloud.stall("create"):
        data = claim(lab, "data", storage_class(lab))
        lab.eventually(cloud.queued(), contains("create"))
        # The retry is held back until the disk is there, as if the kill had come just before the reply.
        retry = driver.hold("CreateVolume")
        driver.kill(role="controller")

    with lab.step("The disk is made, and nobody has heard of it"):
        lab.eventually(cloud.times_made(disk_name(data)), equals(1))
        lab.eventually(retry.reached(), equals(True))
        lab.expect(data.field("status.phase"), equals("Pending"))

    with lab.step("The retry finds it"), lab.always(cloud.disks(disk_name(data)).map(len), equals(1)):
        retry.release()
        is_bound(lab, data)
