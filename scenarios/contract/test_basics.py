import pytest

from driverlab.contracts import inventory
from driverlab.contracts.csi import growth, rules
from driverlab.contracts.csi.volume import Volume
from driverlab.plans.declaring import run_plan

from .vocabulary import DELETE, START, WRITE, csi_scenario


def side_by_side(target, count):
    """A hand-written PersistentVolume stands for one thing, so its pods share one claim."""
    first = Volume(target)
    if most := int(target.offers.node_info.get("maxVolumesPerNode", 0)):
        count = min(count, max(most - 1, 1))
    target.crowd = count
    group = [
        first,
        *(Volume(target, sharing=first if target.sample.persistent_volume else None) for _ in range(count - 1)),
    ]
    for volume in group:
        volume.start()
    return [volume.is_running() for volume in group]


@csi_scenario(
    "mount", "A volume is mounted and unmounted", promise="Publishing makes a volume usable; unpublishing undoes that."
)
def test_mount(contract, target):
    run_plan(contract, START, WRITE, DELETE)
    if not target.sample.claim:
        provisioning = (rules.LEAKS_VOLUME, rules.CAPACITY, rules.BACKEND_LEAKS, rules.BACKEND_DOUBLES)
        target.not_offered("provisioning, since the sample volume is no claim", *provisioning)
    if not target.secrets.has_any:
        reason = "secrets in the log, since csi.setup has no Secret and no call carried one"
        target.not_checked(reason, rules.LOGS_CREDENTIALS, rules.LOGS_SECRET_DATA)


@csi_scenario(
    "many-pods", "Many pods start and end at once", promise="A plugin serves concurrent calls for different volumes."
)
def test_many_pods(target, volumes):
    volumes.end(*side_by_side(target, 6))


@csi_scenario(
    "isolation",
    "Pods do not see each other's volumes",
    promise="Each volume has data of its own.",
    rules=[rules.ISOLATED],
)
def test_isolation(lab, target, volumes):
    if target.sample.persistent_volume:
        pytest.skip("not offered: a hand-written PersistentVolume is one volume")
    writer, reader = side_by_side(target, 2)
    content = reader.content().now()

    with lab.step("One pod writes", carry_on=True):
        if not writer.mark():
            target.not_checked("writes, since the volume is read-only")
        elif target.sample.shared:
            target.not_checked("writes, since the sample volume is declared shared")
        else:
            reader.observe_content("neighbour", content, foreign=[writer.marked])

    with lab.step("It ends, and the other keeps what it has"):
        content = reader.content().now()
        writer.stop()
        reader.observe_content("neighbour", content)
    volumes.end(writer, reader)


@csi_scenario(
    "growth",
    "Many volumes come and go",
    promise="A volume that has ended costs the driver nothing.",
    rules=[rules.GROWTH, rules.MEMORY],
)
def test_growth(lab, target, volumes):
    series, objects, earlier = [], [], inventory.take(lab)
    with lab.step("Three rounds of volumes; the first warms the driver up"):
        for _ in range(3):
            group = side_by_side(target, 3)
            volumes.end(*group)
            series.append(growth.usage(target))
            counts, void_owners = growth.objects(lab, earlier)
            objects.append(counts)
    target.record("usage", series, volumes=len(group))
    target.record("objects", objects, volumes=len(group), void_owners=void_owners)
