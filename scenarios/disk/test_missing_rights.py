from driverlab.scenario import equals, every, has, matches, some

from .vocabulary import claim, disk_name, disk_scenario, is_bound, storage_class


@disk_scenario(
    "missing-rights",
    "Without the right to create a shared disk, a claim says so and waits",
    promise="The CSI user needs the right Create a Shared Disk.",
    needs=(),
)
def test_missing_rights(lab, cloud):
    disks = storage_class(lab)

    with lab.step("Claim a shared disk without the right"), cloud.withdraw("Organization VDC: Create a Shared Disk"):
        shared = claim(lab, "shared", disks, "ReadOnlyMany")
        with lab.always(cloud.disks(disk_name(shared)), equals([])):
            lab.eventually(
                shared.events("ProvisioningFailed"), some(matches("PermissionDenied.*Shared Disk")), within=20
            )
            is_bound(lab, claim(lab, "private", disks))

    with lab.step("With the right, the claim is served"):
        lab.expect(cloud.disks(is_bound(lab, shared)), every(has({"shareable": True})))
