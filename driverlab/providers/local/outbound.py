"""Opt-in access to the host's networks, through slirp4netns: no route or rule on the host changes."""

import subprocess
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.providers.local import programs
from driverlab.toolchain import system

SLIRP = system.Tool("slirp4netns", ("slirp4netns",))
# In slirp4netns's own network, .2 is the host's loopback and .3 its resolver.
RESOLVER = "10.0.2.3"
TAP = "tap0"
RULES = f'table ip outbound {{ chain out {{ type nat hook postrouting priority 100; oifname "{TAP}" masquerade; }}; }}'


def command() -> list[str]:
    """Less the process to join and the device's name, which the errand adds."""
    return [*programs.portable(SLIRP), "--configure", "--mtu=65520"]


def masquerade(folder: Path) -> None:
    entering = programs.Programs(folder, "The environment").entering("net")
    done = subprocess.run([*entering, *programs.portable(system.NFT), RULES], capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailure(f"Cannot set up outbound access: {done.stderr.strip()}")
