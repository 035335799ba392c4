"""A node's disks and loop devices, through the provider."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from driverlab.providers import environments, filesystems, loop_cleanup, loopdevices
from driverlab.providers.local import footprint, host, processes
from driverlab.providers.local.inside import control, disks
from driverlab.providers.protocol import Capability
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda, system
from driverlab.waiting import poll

pytestmark = [pytest.mark.cluster, pytest.mark.skipif(bool(host.why_no_disks()), reason=str(host.why_no_disks()))]
SPEC = EnvironmentSpec(provider="local", nodes=1, disk="300Mi", spare_disks=["64Mi"], kubelet_root="/var/lib/k0s/k")
SPARE = "/dev/disk/by-id/driverlab-node-1-1"


@pytest.fixture(scope="module")
def environment():
    made = environments.create(SPEC, "disks")
    yield made
    made.destroy()


@pytest.fixture
def node(environment):
    node = environment.cluster().node("node-1")
    yield node
    if not node.programs.answering():
        node.power_on()


def sh(node, script, *arguments):
    return node.check("sh", "-ec", script, "sh", *map(str, arguments)).strip()


def backing_files():
    """Of every loop device of the host."""
    found = []
    for path in Path("/sys/block").glob("loop*/loop/backing_file"):
        try:
            found.append(path.read_text())
        except OSError:
            continue
    return "".join(found)


def blank_ext4(path):
    subprocess.run([conda.bundle("e2fsprogs") / "bin/mke2fs", "-q", "-t", "ext4", path, "16M"], check=True)
    return path


@pytest.fixture
def bystander(tmp_path):
    """A loop device of the host's, with a filesystem on it."""
    losetup = [*processes.portable(system.MOUNT)[:-1], system.provide(system.MOUNT) / "bin/losetup"]
    made = subprocess.check_output([*losetup, "--find", "--show", blank_ext4(tmp_path / "bystander.img")], text=True)
    yield made.strip()
    subprocess.run([*losetup, "--detach", made.strip()], check=True)


@contextmanager
def lagging(node, name):
    """Attach a device on the node's tmpfs, which its first process does not hear of for a second."""
    # It must have heard that an earlier test's bystander has gone.
    poll(lambda: not node.run(["sh", "-c", ": <$(losetup -f)"]).status, 10, AssertionError)
    first = os.pidfd_open(control.listener_pid(node.programs.socket))

    def wake():
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(first, signal.SIGCONT)

    signal.pidfd_send_signal(first, signal.SIGSTOP)
    try:
        sh(node, 'truncate -s 1M "$1"; losetup -f "$1"', f"/run/{name}")
        assert name in backing_files()
    finally:
        waking = threading.Timer(1, wake)
        waking.start()
    yield
    waking.join()
    os.close(first)


def test_a_node_has_what_its_file_asks_for(environment, node):
    capacity = environment.cluster().api.get("Node", "node-1")["status"]["capacity"]["ephemeral-storage"]
    assert 250 << 10 < int(capacity.removesuffix("Ki")) <= 300 << 10
    assert node.spare_disks() == [SPARE]
    assert sh(node, 'blockdev --getsize64 "$1"', SPARE) == str(64 << 20)
    assert sh(node, "ls -d /var/lib/k0s/k/plugins_registry /lib/modules /lib/udev /etc/udev /run/udev")
    assert node.run(["test", "-e", "/var/lib/kubelet/pods"]).status == 1


def test_a_full_disk_refuses_writes_until_it_is_freed(node):
    node.fill_disk()
    refused = node.run(["dd", "if=/dev/zero", "of=/var/lib/more", "bs=1M", "count=1"])
    node.free_disk()
    assert "No space left" in refused.complaint
    sh(node, "dd if=/dev/zero of=/var/lib/more bs=1M count=20; rm /var/lib/more")


def test_a_reboot_keeps_every_write_and_drops_the_nodes_loop_devices(node, bystander):
    for folder in ("/var/lib", "/run"):
        sh(node, 'truncate -s 1M "$1"; losetup -f "$1"', f"{folder}/rebooted-{os.getpid()}.img")
    assert backing_files().count(f"rebooted-{os.getpid()}.img") == 2
    sh(node, "echo unsynced > /var/lib/kept")
    node.power_off()
    assert f"rebooted-{os.getpid()}.img" not in backing_files()
    assert Path("/sys/block", Path(bystander).name, "loop").exists()
    node.power_on()
    assert sh(node, "cat /var/lib/kept") == "unsynced"


def test_a_node_is_not_handed_the_device_that_another_environment_has_yet_to_remove(node):
    number, name = disks.NUMBERS.stop + os.getpid() % 1000, f"many-{os.getpid()}"
    wanted = 1 + sum(not loopdevices.is_attached(each) for each in loopdevices.numbers())
    loopdevices.add(number)
    try:
        for position in range(wanted):
            sh(node, 'truncate -s 1M "$1"; losetup -f "$1"', f"/run/{name}-{position}")
        assert backing_files().count(name) == wanted
        assert not loopdevices.is_attached(number)
    finally:
        loop_cleanup.remove([number])
        node.power_off()


def test_a_device_that_is_attached_just_before_a_reboot_goes_too(node):
    name = f"late-{os.getpid()}"
    with lagging(node, name):
        node.power_off()
    assert name not in backing_files()


def test_a_power_cut_loses_unsynced_writes_on_the_nodes_own_devices_only(environment, node, bystander):
    shared = environment.record.folder / "shared"
    blank_ext4(shared / "cloud.img")
    mount = """
        mkdir -p /own /cloud /other
        mount -o loop /var/lib/own.img /own
        mount -o loop /mnt/driverlab/cloud.img /cloud
    """
    sh(node, "cp /mnt/driverlab/cloud.img /var/lib/own.img; sync /var/lib/own.img /var/lib")
    sh(node, mount + 'mount "$1" /other', bystander)
    write = """
        for folder in /var/lib /own /cloud /other; do
            echo whole > $folder/synced; sync $folder/synced $folder; echo whole > $folder/unsynced
        done
        echo synced | dd of="$1" conv=fsync
        # Held open, since the last close of a device writes it out.
        exec 3<"$1"; sleep 600 >/dev/null 2>&1 &
        echo unsynced | dd of="$1" bs=1M seek=1
    """
    sh(node, write, SPARE)
    node.cut_power()
    node.power_on()
    # The node has started after the bystander now, so it gets a copy.
    (shared / "other.img").write_bytes(Path(bystander).read_bytes())
    sh(node, mount + "mount -o loop /mnt/driverlab/other.img /other")
    found = {
        folder: [node.run(["cat", f"{folder}/{name}"]).text for name in ("synced", "unsynced")]
        for folder in ("/var/lib", "/own", "/cloud", "/other")
    }
    sh(node, "umount /own /cloud /other")
    lost, kept = ["whole\n", ""], ["whole\n", "whole\n"]
    assert found == {"/var/lib": lost, "/own": lost, "/cloud": lost, "/other": kept}
    assert sh(node, 'head -c "$2" "$1" | tr -d "\\0"', SPARE, 2 << 20) == "synced"


def test_a_filesystem_that_the_kernel_lacks_is_named(environment):
    assert environment.cluster().lack(Capability.EXT4) is None
    assert "kernel has no nosuchfs" in filesystems.lack("nosuchfs")


def test_no_loop_device_outlives_an_environment_that_was_killed(bystander):
    killed = environments.create(EnvironmentSpec(provider="local", nodes=1), "killed")
    try:
        node, name = killed.cluster().node("node-1"), f"killed-{os.getpid()}"
        # More than a host has ready, and on each kind of directory.
        for folder in ("/var/lib", "/run", "/usr", "/mnt/driverlab"):
            sh(node, 'for n in 1 2 3; do truncate -s 1M "$1-$n"; losetup -f "$1-$n"; done', f"{folder}/{name}")
        assert backing_files().count(name) == 12
        poll(lambda: len(list(node.folder.glob("disks/*.claimed"))) == 2 + 9, 10, AssertionError)
        added = [path.stem for path in node.folder.glob("disks/1?????.added")]
        for pid in footprint.supervisors(killed.record.folder):
            os.kill(pid, signal.SIGKILL)
    finally:
        killed.destroy()
    assert name not in backing_files()
    assert str(killed.record.folder) not in backing_files()
    assert [Path(f"/sys/block/loop{number}").exists() for number in added] == [False, False]
    assert Path("/sys/block", Path(bystander).name, "loop").exists()


def test_a_device_that_is_attached_just_before_an_environments_end_goes_too():
    ending, name = environments.create(EnvironmentSpec(provider="local", nodes=1), "ending"), f"last-{os.getpid()}"
    try:
        with lagging(ending.cluster().node("node-1"), name):
            ending.destroy()
    finally:
        ending.destroy()
    assert name not in backing_files()
