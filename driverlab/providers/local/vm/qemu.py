"""QEMU: where it comes from, the hardware of a node, and its monitor."""

import fcntl
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.providers.local import host
from driverlab.providers.local.inside import control
from driverlab.providers.local.vm import guest
from driverlab.toolchain import bootstrap, conda

SLOWDOWN = 4
"""The factor on every deadline under software emulation."""
GUEST_MIB, TRANSLATION_MIB, CORES = 1024, 368, 2
SYSTEM, IMAGES, PLUGGED = "system.qcow2", "images.qcow2", "plugged"
"""In a node's directory: its two disks, and a link to each SCSI disk that it has."""
_PACKAGES = ("qemu-system-x86", "qemu-utils", "openssh-client")
_MONITOR = "monitor.sock"
# A guest that sees these uses them all the time, and each costs more to emulate than doing without it.
_COSTLY = ("la57", "svm", "erms", "fsrm", "smap", "smep", "mpx", "pku", "umip", "monitor")
_KVM_CREATE_VM = 0xAE01
# A disk has what it was given as soon as the host does, since only the guest's power is ever cut.
_NO_FLUSH = {"no-flush": True}


def obstacle() -> str | None:
    """Say why nodes cannot be virtual machines here."""
    if conda.host_architecture() != "amd64":
        return "virtual machines are only for x86-64"
    if host.rootless():
        return "virtual machines need root; run driverlab as root"
    if not os.path.exists("/dev/net/tun"):
        return f"virtual machines need /dev/net/tun; run: {host.device_remedy('/dev/net/tun', 'tun')}"
    return bootstrap.obstacle()


def is_emulated() -> bool:
    asked = os.environ.get("DRIVERLAB_ACCELERATOR")
    if asked not in (None, "", "kvm", "tcg"):
        raise UsageError(f"DRIVERLAB_ACCELERATOR is {asked!r}.", "Set it to kvm, or to tcg for software emulation.")
    if asked:
        return asked == "tcg"
    try:
        with open("/dev/kvm", "r+b", buffering=0) as device:
            os.close(fcntl.ioctl(device, _KVM_CREATE_VM))
    except OSError:
        return True
    return False


def tools() -> Path:
    return bootstrap.extracted("qemu", _PACKAGES)


def program(root: Path, name: str) -> list[str]:
    """Return the start of a command for one of the tools, with the C library that came with it."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries), str(root / "usr/bin" / name)]


def make_disk(root: Path, folder: Path, name: str, *, base: str, room: int = 0) -> None:
    """The disk begins as `base`, with `room` bytes more, and holds only the node's changes."""
    size = (folder / base).stat().st_size + room
    argv = [*program(root, "qemu-img"), "create", "-q", "-f", "qcow2", "-F", "raw", "-b", base, name, str(size)]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailure(f"Cannot make a disk in {folder}: {tail(done.stderr, 2)}", "Free some space there.")


def command(root: Path, *, name: str, machine_id: str, tap: str, mac: str, serials: Sequence[str]) -> list[str]:
    """Return what runs a guest from its node's directory. Paths are relative, since options cannot hold every path."""
    kernel = [
        *["root=/dev/vda", "rootfstype=ext4", "rootflags=noauto_da_alloc,noinit_itable", "rw", "fsck.mode=skip"],
        *["noresume", "console=ttyS0", "quiet", "panic=-1", "net.ifnames=0", "audit=0", "lsm=landlock"],
        # A guest whose host is busy would take its own delays for a bad clock, or a hung processor.
        *["mitigations=off", "tsc=reliable", "no_timer_check", "nowatchdog", "init_on_alloc=0"],
        *[f"systemd.hostname={name}", f"systemd.machine_id={machine_id}", "TERM=dumb"],
    ]
    processor = ["-accel", "kvm", "-cpu", "host", "-smp", str(CORES)]
    if is_emulated():
        model = ",".join(["max", *(f"{feature}=off" for feature in _COSTLY)])
        # Two emulated cores spend more on keeping in step than the second one gains.
        processor = ["-accel", f"tcg,tb-size={TRANSLATION_MIB}", "-cpu", model, "-smp", "1"]
        kernel.append("preempt=none")
    argv = [
        *program(root, "qemu-system-x86_64"),
        *["-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios", "-no-user-config", "-nodefaults"],
        *["-machine", "q35,sata=off,smbus=off,i8042=off"],
        *[*processor, "-m", str(GUEST_MIB), "-no-reboot", "-sandbox", "on"],
        *["-display", "none", "-serial", "stdio", "-qmp", f"unix:{_MONITOR},server=on,wait=off"],
        *["-kernel", f"guest/{guest.KERNEL}", "-initrd", f"guest/{guest.INITRD}", "-append", " ".join(kernel)],
        *["-drive", f"file={SYSTEM},format=qcow2,if=virtio,cache=unsafe"],
        *["-drive", f"file={IMAGES},format=qcow2,if=virtio,cache=unsafe"],
        *["-netdev", f"tap,id=net,ifname={tap},script=no,downscript=no"],
        *["-device", f"virtio-net-pci,netdev=net,mac={mac},romfile="],
        *["-device", "virtio-rng-pci", "-device", "virtio-scsi-pci,id=scsi"],
    ]
    for share, more in {"files": ",readonly=on", "logs": "", "shared": ""}.items():
        argv += ["-virtfs", f"local,path={share},mount_tag={share},security_model=passthrough{more}"]
    for serial in serials:
        argv += ["-blockdev", json.dumps(_backend(serial)), "-device", json.dumps(_device(serial))]
    return argv


def plug(folder: Path, serial: str) -> None:
    with _monitor(folder) as execute:
        execute("blockdev-add", _backend(serial))
        execute("device_add", _device(serial))


def unplug(folder: Path, serial: str) -> None:
    with _monitor(folder) as execute:
        execute("device_del", {"id": f"disk-{serial}"}, "DEVICE_DELETED")
        execute("blockdev-del", {"node-name": f"file-{serial}"})


def _backend(serial: str) -> dict[str, Any]:
    # With no lock, as a storage array has none: two nodes can have one disk.
    options = {"locking": "off", "cache": _NO_FLUSH, "discard": "unmap"}
    return {"driver": "file", "node-name": f"file-{serial}", "filename": f"{PLUGGED}/{serial}", **options}


def _device(serial: str) -> dict[str, Any]:
    return {"driver": "scsi-hd", "id": f"disk-{serial}", "drive": f"file-{serial}", "serial": serial}


@contextmanager
def _monitor(folder: Path) -> Iterator[Callable[..., None]]:
    """Yield a function that runs a command, and waits for its reply and for the events that it is given."""

    def execute(name: str, arguments: dict[str, Any], *events: str) -> None:
        stream.write(json.dumps({"execute": name, "arguments": arguments}).encode() + b"\n")
        stream.flush()
        awaited = {"return", *events}
        while awaited:
            message = json.loads(stream.readline() or '{"error": {"desc": "it has ended"}}')
            if "error" in message:
                raise EnvironmentFailure(f"QEMU failed at {name}: {message['error']['desc']}")
            awaited -= {*message, message.get("event")}

    with control.connected(folder / _MONITOR) as connection, connection.makefile("rwb") as stream:
        execute("qmp_capabilities", {})
        yield execute
