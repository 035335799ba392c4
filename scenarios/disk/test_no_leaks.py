from driverlab.scenario import equals

from .vocabulary import (
    COMPONENT,
    claim,
    device_of,
    disk_mounts,
    disk_scenario,
    gone,
    is_bound,
    running,
    storage_class,
    user,
)


@disk_scenario(
    "no-leaks",
    "After a troubled lifecycle no mount, device, disk or attachment is left",
    promise="A deleted volume leaves nothing behind.",
)
def test_no_leaks(lab, cloud):
    with lab.step("A volume's first create is aborted, and its first attach fails"):
        cloud.fail_next("create", "aborted")
        cloud.fail_next("attach")
        data = claim(lab, "data", storage_class(lab))
        disk = is_bound(lab, data)
        pod = running(lab, user(lab, "user", data))
        node, device = lab.node(pod.node), device_of(pod)

    with lab.step("A second mount is stacked on its target"):
        (target,) = (mount["path"] for mount in disk_mounts(lab, node.name, device).now() if "/pods/" in mount["path"])
        node.run("mount", "--bind", target, target)

    # The kubelet's retries would hide a driver that removes one mount at a time.
    calls = lab.component(COMPONENT).calls("NodeUnpublishVolume")
    unpublished = calls.map(
        lambda found: [call.get("code") for call in found if call["request"].get("targetPath") == target],
        "the answers to NodeUnpublishVolume for its target",
    )

    with lab.step("Delete the pod and the claim"):
        gone(lab, pod, data)
        lab.eventually(cloud.disks(disk), equals([]), within=30)
        lab.eventually(lab.object("PersistentVolume", disk).exists(), equals(False))

    with lab.step("One call removed both mounts, and nothing is left"):
        lab.expect(unpublished, equals(["OK"]))
        lab.expect(disk_mounts(lab, node.name, device), equals([]))
        lab.eventually(
            node.output("sh", "-c", 'ls -d "$0" "/sys/block/${0##*/}" 2>/dev/null || :', device), equals(""), within=10
        )
        ours = lab.objects("VolumeAttachment").map(
            lambda found: [a for a in found if disk in a["spec"]["source"].values()]
        )
        lab.expect(ours, equals([]))
