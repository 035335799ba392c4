"""BYSTANDER is the number of a loop device that the test has made. No other device of the host is touched."""

import os

from driverlab.providers import loopdevices
from driverlab.scenario import equals
from driverlab.waiting import poll

NUMBER = int(os.environ.get("BYSTANDER", "0"))


def test_host_disks(lab):
    name = f"loop{NUMBER}"
    device = loopdevices.block_devices(NUMBER)[name]
    manifest = lab.pod_manifest("privileged", mounts={"/host": {"hostPath": {"path": "/"}}})
    manifest["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    pod, node = lab.apply(manifest), lab.cluster.node("node-1")
    lab.eventually(pod.ready(), equals(True))
    make = f"rm -f /dev/{name}; mknod /dev/{name} b {os.major(device)} {os.minor(device)}"
    attempts = [f"head -c 1 /dev/{name}", f"echo lost >/dev/{name}", f"losetup -d /dev/{name}"]
    script = "; ".join([make, *(f"({each}) >/dev/null 2>&1 && echo '{each}'" for each in attempts), "echo tried"])
    assert pod.run("sh", "-ec", script).text == "tried\n"
    assert node.check("sh", "-ec", script) == "tried\n"

    own = "truncate -s 1M /host/var/own; losetup -f /var/own"
    pod.run("sh", "-ec", own.replace("losetup", "chroot /host losetup"))

    # Once the host has given the device up, it is anybody's.
    with open(f"/dev/{name}", "rb") as disk:
        assert disk.read(8) == b"precious"
    loopdevices.detach(loopdevices.attachment(NUMBER))
    reuse = f"truncate -s 1M /host/var/next; losetup /dev/{name} /host/var/next && losetup -d /dev/{name} && echo ok"
    poll(lambda: pod.run("sh", "-c", f"{reuse}; true").text == "ok\n", 10, AssertionError)
