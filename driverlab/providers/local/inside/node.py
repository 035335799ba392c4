"""A node's first process: its own namespaces, cgroups and root, then whatever the host starts."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path
from typing import Any

from driverlab.providers import loopdevices
from driverlab.providers.local.inside import control, devicerules, kernel, mounted, power
from driverlab.providers.local.inside.claims import Claims
from driverlab.providers.local.inside.disks import Disks, fill
from driverlab.providers.local.inside.hostdisks import HostDisks
from driverlab.providers.local.inside.hotplug import Hotplug
from driverlab.providers.local.inside.kernel import (
    BIND,
    NODEV,
    NOEXEC,
    NOSUID,
    READ_ONLY,
    RECURSIVE,
    REMOUNT,
    mount,
    mount_new,
)

DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
    # The kernel's log is the host's, not the node's.
    "ptmx": "pts/ptmx",
    "kmsg": "null",
}
# The kubelet writes these host-wide settings unless it finds them so already.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}
# What a distribution has, and drivers therefore mount without asking for it to be made.
FOLDERS = (
    *["etc/udev/rules.d", "etc/modprobe.d", "etc/selinux", "etc/ssl/certs", "etc/systemd/system"],
    *["usr/lib/udev/rules.d", "usr/lib/modules", "usr/libexec", "usr/local/bin", "usr/share", "usr/src"],
    *["run/udev/data", "run/mount", "run/lock", "dev/disk/by-id", "dev/mapper"],
    *["home", "media", "mnt", "opt", "root", "srv", "var/log", "var/tmp"],
)


class Node(control.Programs):
    """What the host can ask of a node that has disks, beyond running programs."""

    def __init__(self, hotplug: Hotplug) -> None:
        super().__init__(control.MOST_RESTARTS)
        self._hotplug = hotplug

    def cut_power(self) -> None:
        self._hotplug.catch_up()
        power.cut(self._hotplug.disks, self._hotplug.shared)

    def halt(self) -> None:
        """End every other process, and note each loop device that they have attached."""
        # Before, since a container's own mounts go with it; and after, since only then can no device be added.
        self._hotplug.catch_up()
        self.disown()
        power.kill_processes()
        self._hotplug.catch_up()

    def fill_disk(self, ballast: str) -> None:
        fill(ballast)


def main(folder: Path) -> None:
    plan = json.loads((folder / "boot.json").read_text())
    for cgroup in plan["cgroups"]:
        Path(cgroup, "cgroup.procs").write_text("0")
    _join_network(plan)
    if plan.get("memory_disk") and not os.path.ismount(plan["disk"]):
        # In the environment's mount namespace, where it outlasts a reboot.
        mount_new(plan["disk"], "tmpfs", f"mode=0755,size={plan['memory_disk']}")
    kernel.unshare(kernel.NEW_MOUNT | kernel.NEW_UTS | kernel.NEW_IPC | kernel.NEW_CGROUP)
    for cgroup in plan["cgroups"] if plan.get("controllers") else []:
        # Only a cgroup without processes can pass controllers down, so the node's own programs go one deeper.
        Path(cgroup, "system").mkdir(exist_ok=True)
        Path(cgroup, "system/cgroup.procs").write_text("0")
        kernel.pass_controllers_down(Path(cgroup))
    kernel.run_as_first_process(lambda: _boot(folder, plan))


def _join_network(plan: dict[str, Any]) -> None:
    def ip(commands: list[str], *, check: bool = True) -> None:
        subprocess.run([*plan["ip"], "-batch", "-"], input="\n".join(commands), text=True, check=check)

    outside = os.open("/proc/self/ns/net", os.O_RDONLY)
    kernel.unshare(kernel.NEW_NET)
    inside = os.open("/proc/self/ns/net", os.O_RDONLY)
    kernel.enter(outside)
    # After a reboot the old link lingers until the kernel has freed its namespace.
    if plan["link"] in dict(socket.if_nameindex()).values():
        ip([f"link del {plan['link']}"], check=False)
    ip([line.format(namespace=f"/proc/{os.getpid()}/fd/{inside}") for line in plan["outside"]])
    kernel.enter(inside)
    ip(plan["inside"])
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


def _boot(folder: Path, plan: dict[str, Any]) -> None:
    listener = control.bind(folder / "control.sock")
    socket.sethostname(plan["name"])
    disk = Path(plan["disk"])
    hosts_filesystems = _mounted_filesystems()
    bound = {os.stat(source).st_dev for source in (plan["system"], *plan["binds"].values())}
    disks = _plug_disks(Path(plan["disks"]), disk, plan["spares"]) if plan.get("disks") else None
    if disks:
        # No node could boot on a full disk.
        Path(f"{disk}/root{plan['ballast']}").unlink(missing_ok=True)
    for part in ("root", "system", "changes", "work"):
        (disk / part).mkdir(parents=True, exist_ok=True)
    # Relative paths from here on: overlay options cannot hold every character that a path can.
    os.chdir(disk)
    mount(plan["system"], "system", flags=BIND)
    mount("root", "root", flags=BIND)
    shutil.copytree(folder / "files", "root", dirs_exist_ok=True)
    mount_new("root/usr", "overlay", f"lowerdir=system,upperdir=changes,workdir=work{',userxattr' * plan['rootless']}")
    os.chdir("root")
    for name, target in plan["links"].items():
        if not os.path.lexists(name):
            os.symlink(target, name)
    for target, source in plan["binds"].items():
        _bind(source, target)
    if disks:
        disks.mount_images(Path("var/lib/containerd"))
    mount_new("run", "tmpfs", "mode=0755")
    # CNI's cache is written without an fsync, and no pod could start again once a power cut had emptied it.
    mount_new("var/lib/cni", "tmpfs", "mode=0700")
    mount_new("tmp", "tmpfs", "mode=1777")
    _mount_devices(plan)
    _mount_proc()
    for name in FOLDERS:
        os.makedirs(name, exist_ok=True)
    # In two steps: were sysfs read-only itself, no container in a user namespace could mount its own.
    mount_new("sys", "sysfs", flags=NOSUID | NODEV | NOEXEC)
    mount("", "sys", flags=BIND | REMOUNT | READ_ONLY | NOSUID | NODEV | NOEXEC)
    kernel.mount_cgroups("sys/fs/cgroup", plan["hierarchies"])
    kernel.pivot_to_current_folder()
    mount("", "/", flags=RECURSIVE | kernel.SHARED)
    if not disks:
        # In a user namespace no device file can be made, so there the host's disks are out of reach already.
        if not plan["rootless"]:
            HostDisks(_device_rules(plan), own=[])
        control.Programs(control.MOST_RESTARTS).serve(listener)
    shared = Path(plan["shared"])
    host_disks = HostDisks(_device_rules(plan), own=[*disks.numbers, *_devices_on_files_in(shared)])
    # Only those that the node keeps mounted: the number of any other may come free, and go to a pod's tmpfs.
    hotplug = Hotplug(disks, shared, bound | (hosts_filesystems & _mounted_filesystems()), host_disks)
    hotplug.start()
    for position, number in enumerate(disks.spares, 1):
        os.symlink(f"../../loop{number}", f"/dev/disk/by-id/driverlab-{plan['name']}-{position}")
    Node(hotplug).serve(listener)


def _device_rules(plan: dict[str, Any]) -> devicerules.Rules:
    try:
        if not plan["cgroups"]:
            raise OSError("there is no cgroup that driverlab can write")
        if plan["hierarchies"]:
            return devicerules.ControllerRules(Path("/sys/fs/cgroup/devices"))
        return devicerules.ProgramRules(Path("/sys/fs/cgroup"))
    except OSError as error:
        sys.exit(f"Cannot keep the node from the host's disks: {error}. Run driverlab as an ordinary user.")


def _devices_on_files_in(directory: Path) -> list[int]:
    """Return the numbers of the environment's loop devices that have outlasted a node."""
    if not (files := loopdevices.files_in(directory)):
        return []
    present = set(os.listdir("/dev"))
    attached = loopdevices.attachments(loopdevices.numbers())
    # Looking at a device makes its file, and by that a private one would pass for the node's.
    for name in set(os.listdir("/dev")) - present:
        os.unlink(f"/dev/{name}")
    return [each.number for each in loopdevices.stacked(attached, lambda each: each.file in files)]


def _mounted_filesystems() -> set[int]:
    return {device for device, _ in mounted.mounts_of(Path("/proc/self"))}


def _plug_disks(folder: Path, disk: Path, spares: list[int]) -> Disks:
    # The notes stay within reach through a descriptor, from which no path leads to the rest of the host.
    disk.mkdir(parents=True, exist_ok=True)
    mount(folder, disk, flags=BIND)
    notes = Path(f"/proc/self/fd/{os.open(disk, os.O_RDONLY)}")
    kernel.unmount(disk)
    disks = Disks(folder, Claims(notes))
    for position, size in enumerate(spares, 1):
        disks.plug_spare(position, size, disk)
    disks.mount_system(disk)
    return disks


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        Path(target).touch()
    mount(source, target, flags=BIND)


def _mount_devices(plan: dict[str, Any]) -> None:
    mount_new("dev", "tmpfs", "mode=0755")
    for name in (*DEVICES, *plan["devices"]):
        if plan["rootless"]:
            _bind(f"/dev/{name}", f"dev/{name}")
        else:
            os.mknod(f"dev/{name}", stat.S_IFCHR, os.stat(f"/dev/{name}").st_rdev)
            os.chmod(f"dev/{name}", 0o666)
    for name, target in DEVICE_LINKS.items():
        os.symlink(target, f"dev/{name}")
    mount_new("dev/pts", "devpts", "newinstance,ptmxmode=0666,mode=0620")
    mount_new("dev/shm", "tmpfs", "mode=1777")
    mount_new("dev/mqueue", "mqueue")


def _mount_proc() -> None:
    """Of the kernel's settings only the network's are the node's own, so only those can be written."""
    mount_new("proc", "proc")
    _bind("proc/sys", "proc/sys")
    _bind("proc/sys/net", "proc/sys/net")
    mount("", "proc/sys", flags=BIND | REMOUNT | READ_ONLY | NOSUID | NODEV | NOEXEC)
    os.makedirs("run/sysctl")
    for name, value in KUBELET_SYSCTLS.items():
        stand_in = Path("run/sysctl", name.replace("/", "."))
        stand_in.write_text(f"{value}\n")
        if os.path.exists(f"proc/sys/{name}"):
            _bind(str(stand_in), f"proc/sys/{name}")
    # By its boot id the kubelet knows that the node has rebooted.
    shutil.copyfile("proc/sys/kernel/random/uuid", "run/sysctl/boot_id")
    _bind("run/sysctl/boot_id", "proc/sys/kernel/random/boot_id")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
