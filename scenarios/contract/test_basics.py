import pytest

from driverlab.contracts.csi import growth, rules
from driverlab.contracts.csi.life import MARK, Life
from driverlab.scenario import equals

from .vocabulary import contract


def side_by_side(subject, count):
    """A hand-written PersistentVolume stands for one thing, so its pods share one claim."""
    count = min(count, int(subject.offers.node_info.get("maxVolumesPerNode", 0)) or count)
    first = Life(subject)
    group = [
        first,
        *(Life(subject, sharing=first if subject.volume.persistent_volume else None) for _ in range(count - 1)),
    ]
    for life in group:
        life.start()
    return [life.is_running() for life in group]


@contract(
    "mount", "A volume is mounted and unmounted", promise="Publishing makes a volume usable; unpublishing undoes that."
)
def test_mount(lab, subject, lives):
    life, _ = lives.in_use()
    lives.end(life)
    if life.volume_name:
        lab.note("Not checked: what the storage system itself still holds, which cannot be seen from here.")
    if not subject.secrets.has_any:
        lab.note("Not checked: secrets in the log, since csi.setup has no Secret and no call carried one.")


@contract(
    "many-pods", "Many pods start and end at once", promise="A plugin serves concurrent calls for different volumes."
)
def test_many_pods(subject, lives):
    lives.end(*side_by_side(subject, 6))


@contract("isolation", "Pods do not see each other's volumes", promise="Each volume has data of its own.")
def test_isolation(lab, subject, lives):
    if subject.volume.persistent_volume:
        pytest.skip("a hand-written PersistentVolume is one volume")
    writer, reader = side_by_side(subject, 2)

    with lab.step("One pod writes", carry_on=True):
        if not writer.mark():
            lab.note("Not checked: writes, since the volume is read-only.")
        elif subject.volume.shared:
            lab.note("Not checked: writes, since the sample volume is declared shared.")
        else:
            seen = reader.content().map(lambda files: files.get(MARK) == writer.marked, "whether the other sees it")
            cause = "What is written to one volume shows in another."
            subject.expect(rules.ISOLATED, cause, seen, equals(False), reader.calls)

    with lab.step("It ends, and the other keeps what it has"):
        content = reader.content().now()
        writer.stop()
        reader.holds(content, rules.ISOLATED, "Unpublishing one volume changed another.")
    lives.end(writer, reader)


@contract("growth", "Many volumes come and go", promise="A volume that has ended costs the driver nothing.")
def test_growth(lab, subject, lives):
    series = []
    with lab.step("Three rounds of volumes; the first warms the driver up"):
        for _ in range(3):
            group = side_by_side(subject, 3)
            lives.end(*group)
            series.append(growth.usage(subject))
    for breach in growth.piling_up(series, len(group)):
        subject.report(breach)
