from driverlab.scenario import equals

from .vocabulary import disk_scenario, gone, holds, running, static_claim, user, write


@disk_scenario(
    "static-provisioning",
    "An existing disk is used through a hand-written PersistentVolume",
    promise="Static provisioning.",
)
def test_static_provisioning(lab, cloud):
    disk = cloud.make_disk("existing")

    with lab.step("Use the disk through a PersistentVolume that names it"):
        first = static_claim(lab, "first", disk)
        writer = running(lab, user(lab, "writer", first))
        checksum = write(writer)
        lab.expect(cloud.holders(disk), equals([writer.node]))

    with lab.step("Its data survives the claim, and is not formatted away under a new one"):
        gone(lab, writer, first)
        lab.eventually(cloud.holders(disk), equals([]))
        holds(lab, running(lab, user(lab, "reader", static_claim(lab, "second", disk))), checksum)
        lab.expect(cloud.times_made(disk), equals(1))
