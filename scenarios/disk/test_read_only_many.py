from driverlab.scenario import equals, every, has

from .vocabulary import device_of, disk_mounts, disk_scenario, gone, holds, running, static_claim, user, write


@disk_scenario(
    "read-only-many",
    "Two nodes read one shareable disk, and neither can write",
    promise="The access mode ReadOnlyMany, on shareable disks.",
    nodes=2,
)
def test_read_only_many(lab, cloud):
    nodes, disk = lab.nodes[:2], cloud.make_disk("library", shareable=True)

    with lab.step("Fill the disk"):
        writable = static_claim(lab, "writable", disk)
        writer = running(lab, user(lab, "writer", writable))
        checksum = write(writer)
        gone(lab, writer, writable)
        lab.eventually(cloud.holders(disk), equals([]))

    with lab.step("Read it on two nodes at once"):
        shared = static_claim(lab, "shared", disk, "ReadOnlyMany")
        readers = [user(lab, f"reader-{n}", shared, nodeName=node) for n, node in enumerate(nodes)]
        for reader in readers:
            holds(lab, running(lab, reader), checksum)
        lab.expect(cloud.holders(disk), equals(sorted(nodes)))

    with lab.step("The driver's own mounts are read-only on each node"):
        for reader in readers:
            lab.expect(disk_mounts(lab, reader.node, device_of(reader)), every(has({"readOnly": True})))
