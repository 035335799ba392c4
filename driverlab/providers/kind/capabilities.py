"""What kind's nodes can do on this machine. It is known before any is made."""

import os
import sys

from driverlab.providers import filesystems
from driverlab.providers.protocol import DISK_CAPABILITIES, VM_CAPABILITIES, Capability

# Its nodes run systemd, and the usual engines' kernels have these clients.
ASSUMED = (Capability.SYSTEMD, Capability.NFS, Capability.CIFS)


def lack(capability: Capability) -> str | None:
    if capability == Capability.LOOP and not (sys.platform == "linux" and os.access("/dev/loop-control", os.W_OK)):
        return "driverlab could not remove the engine's loop devices afterwards; run it as root on Linux"
    if capability in filesystems.KINDS:
        return lack(Capability.LOOP) or filesystems.lack(capability)
    if capability in DISK_CAPABILITIES:
        return "kind's nodes share the engine's disk; use --provider local, as root"
    if capability in VM_CAPABILITIES and capability not in ASSUMED:
        return "kind's nodes share the engine's kernel; use --provider local, as root on Linux"
    return None
