"""The user's own `docker` command."""

import subprocess

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail

START = "Start Docker (Docker Desktop, colima, or: sudo systemctl start docker)."


def docker(*arguments: str) -> str:
    try:
        done = subprocess.run(["docker", *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise EnvironmentFailure("docker is not on PATH", "Install Docker, and start it.") from None
    if done.returncode:
        raise EnvironmentFailure(f"`docker {arguments[0]}` failed: {tail(done.stderr, 1)}", START)
    return done.stdout.strip()
