"""Commands on a guest. One connection stays open inside the private network, and the host's commands share it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from driverlab.files import write_atomically
from driverlab.providers.local import processes
from driverlab.providers.local.vm import qemu

SOCKET = "ssh.sock"
_KEY, _KNOWN = "ssh.key", "known_hosts"


def make_keys(folder: Path, address: str) -> dict[str, bytes]:
    """Write the host's side into a node's directory, and return the guest's files."""
    (client_key, client), (server_key, server) = _pair(), _pair()
    write_atomically(folder / _KEY, client_key, 0o600)
    write_atomically(folder / _KNOWN, f"{address} ".encode() + server)
    return {"/etc/ssh/host.key": server_key, "/etc/ssh/authorized_keys": client}


def connecting(tools: Path, folder: Path, address: str) -> list[str]:
    """Return the command that holds the connection. It keeps trying while the guest boots."""
    options = [f"UserKnownHostsFile={_KNOWN}", "GlobalKnownHostsFile=none", "IdentityAgent=none", "BatchMode=yes"]
    options += ["ConnectionAttempts=100000", "KexAlgorithms=curve25519-sha256"]
    return _ssh(tools, folder, ["-M", "-N", "-i", _KEY, *(f"-o{option}" for option in options), f"root@{address}"])


def running(tools: Path, folder: Path, argv: Sequence[str], *, terminal: bool) -> list[str]:
    # Should the connection have gone, ssh must not try one of its own, which would go out on the host's network.
    options = ["-oProxyCommand=false", "-oLogLevel=ERROR", "-e", "none", "-t" if terminal else "-T"]
    return _ssh(tools, folder, [*options, "guest", f"cd / && exec {shlex.join(argv)}"])


def _ssh(tools: Path, folder: Path, arguments: Sequence[str]) -> list[str]:
    # From the node's directory, since a socket's path holds only about 100 bytes.
    argv = [*qemu.program(tools, "ssh"), "-F", "none", "-S", SOCKET, *arguments]
    return list(map(str, processes.in_folder(folder, argv)))


def _pair() -> tuple[bytes, bytes]:
    key, encoding = Ed25519PrivateKey.generate(), serialization.Encoding
    private = key.private_bytes(encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    return private, key.public_key().public_bytes(encoding.OpenSSH, serialization.PublicFormat.OpenSSH) + b"\n"
