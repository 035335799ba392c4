from driverlab.scenario import at_least, equals

from .vocabulary import claim, disk_scenario, holds, running, storage_class, user, write


@disk_scenario(
    "power-cut",
    "What a pod has synced to a new disk outlasts a power cut",
    promise="Named disks are persistent volumes.",
    needs=("loop", "power-cut"),
)
def test_power_cut(lab, cloud):
    with lab.step("Write to a disk that has just been formatted"):
        pod = running(lab, user(lab, "writer", claim(lab, "data", storage_class(lab))))
        checksum, node = write(pod), lab.node(pod.node)

    with lab.step("Cut the power"):
        # Something on a node always syncs. New files then have their names on the disk, but not yet their content.
        node.run("dd", "if=/dev/null", "of=/var/tmp/synced", "conv=fsync")
        node.cut_power().undo()

    with lab.step("The pod comes back, and finds its data"):
        lab.eventually(pod.restarts(), at_least(1), within=60, measure="restart")
        lab.eventually(pod.ready(), equals(True))
        holds(lab, pod, checksum)
