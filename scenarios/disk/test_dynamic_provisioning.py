from driverlab.scenario import equals, matches

from .vocabulary import claim, disk_scenario, gone, holds, is_bound, running, storage_class, user, write


@disk_scenario(
    "dynamic-provisioning",
    "A claim gets a disk that outlives its pods, and goes with the claim unless retained",
    promise="Dynamic provisioning of ReadWriteOnce volumes, each a filesystem on a block device.",
)
def test_dynamic_provisioning(lab, cloud):
    with lab.step("Claim a disk, and write to it"):
        data = claim(lab, "data", storage_class(lab))
        disk = is_bound(lab, data, "provision")
        writer = running(lab, user(lab, "writer", data), "attach and mount")
        lab.expect(writer.output("grep", " /data ", "/proc/mounts"), matches(r"^/dev/\S+ /data ext4 rw"))
        checksum = write(writer)

    with lab.step("A new pod reads what the first wrote"):
        gone(lab, writer)
        lab.eventually(cloud.holders(disk), equals([]))
        reader = running(lab, user(lab, "reader", data))
        holds(lab, reader, checksum)

    with lab.step("Deleting the claim deletes the disk"):
        gone(lab, reader, data)
        lab.eventually(cloud.disks(disk), equals([]), within=30)

    with lab.step("With Retain the disk stays"):
        kept = claim(lab, "kept", storage_class(lab, "retaining", reclaim="Retain"))
        volume = lab.object("PersistentVolume", is_bound(lab, kept))
        with lab.always(cloud.disks(volume.name).map(len), equals(1), lasting=1):
            gone(lab, kept)
            lab.eventually(volume.field("status.phase"), equals("Released"))
            gone(lab, volume)
