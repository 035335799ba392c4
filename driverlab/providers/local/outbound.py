"""Opt-in access to the host's networks, through slirp4netns: no route or rule on the host changes."""

import os
import subprocess
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.providers.local import host, processes
from driverlab.toolchain import system
from driverlab.waiting import poll

SLIRP = system.Tool("slirp4netns", ("slirp4netns",))
# In slirp4netns's own network, .2 is the host's loopback and .3 its resolver.
RESOLVER = "10.0.2.3"
TAP, TUN = "tap0", "/dev/net/tun"
RULES = f'table ip outbound {{ chain out {{ type nat hook postrouting priority 100; oifname "{TAP}" masquerade; }}; }}'


def lack() -> str | None:
    if os.access(TUN, os.R_OK | os.W_OK):
        return None
    return f"{TUN} is not usable; run: {host.device_remedy(TUN, 'tun')}"


def command(*, host_loopback: bool = False) -> list[str]:
    """Less the process to join and the device's name, which the errand adds."""
    if cause := lack():
        raise EnvironmentFailure(f"Cannot set up outbound access: {cause}")
    argv = [*processes.portable(SLIRP), "--configure", "--mtu=65520"]
    return argv if host_loopback else [*argv, "--disable-host-loopback"]


def masquerade(folder: Path) -> None:
    entering = processes.Processes(folder, "The environment").entering("net")
    poll(
        lambda: (
            TAP in subprocess.run([*entering, "cat", "/proc/self/net/route"], capture_output=True, text=True).stdout
        ),
        30,
        lambda: EnvironmentFailure(
            f"slirp4netns made no route out:\n{tail(processes.read_logs(folder)['supervisor'])}"
        ),
        every=0.02,
    )
    done = subprocess.run([*entering, *processes.portable(system.NFT), RULES], capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailure(f"Cannot set up outbound access: {done.stderr.strip()}")
