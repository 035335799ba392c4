"""What each kind of node can do on this machine. It is known before any is made."""

from collections.abc import Iterable

from driverlab.providers import filesystems
from driverlab.providers.local import host
from driverlab.providers.local.vm import qemu
from driverlab.providers.protocol import DISK_CAPABILITIES, VM_CAPABILITIES, Capability
from driverlab.providers.spec import EnvironmentSpec


def lack(spec: EnvironmentSpec, capability: Capability) -> str | None:
    if spec.machine == "vm":
        return None
    if capability in VM_CAPABILITIES:
        return f"only nodes that are virtual machines have it; {qemu.obstacle() or 'use --machine vm'}"
    if capability == Capability.LOOP and "loop-control" not in host.devices():
        return "loop devices need root; run driverlab as root"
    if capability in DISK_CAPABILITIES:
        return host.why_no_disks() or (filesystems.lack(capability) if capability in filesystems.KINDS else None)
    if capability == Capability.FUSE and "fuse" not in host.devices():
        return f"/dev/fuse is not usable; run: {host.fuse_remedy()}"
    return None


def lightest(spec: EnvironmentSpec, needs: Iterable[Capability]) -> EnvironmentSpec:
    """Return the spec with virtual machines, if containers will not do and the choice is still open."""
    is_too_light = spec.packages or any(lack(spec, need) for need in needs)
    if is_too_light and "machine" not in spec.model_fields_set and not qemu.obstacle():
        return spec.model_copy(update={"machine": "vm"})
    return spec
