from driverlab.scenario import every, has, matches, some

from .vocabulary import claim, disk_scenario, is_bound, storage_class


@disk_scenario(
    "storage-profile",
    "A disk is placed by its StorageClass's storage profile",
    promise="Dynamic provisioning places the disk in the user's VDC by the storage profile specified.",
    needs=(),
)
def test_storage_profile(lab, cloud):
    for profile, parameters in {"fast": {"storageProfile": "fast"}, "standard": {}}.items():
        with lab.step(f"Claim a disk with the parameters {parameters}"):
            disk = is_bound(lab, claim(lab, profile, storage_class(lab, profile, **parameters)))
            lab.expect(cloud.disks(disk), every(has({"profile": profile, "size_mb": 16})))

    with lab.stricter("An unknown profile is refused by name"):
        lost = claim(lab, "lost", storage_class(lab, "lost", storageProfile="platinum"))
        lab.eventually(lost.events("ProvisioningFailed"), some(matches("InvalidArgument.*platinum")), within=20)
