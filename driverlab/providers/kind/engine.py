"""The Docker engine."""

import importlib.util
import shutil
import subprocess

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.providers.protocol import Finding

START = "Start Docker (Docker Desktop, colima, or: sudo systemctl start docker)."


def docker(*arguments: str) -> str:
    try:
        done = subprocess.run(["docker", *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise EnvironmentFailure("docker is not on PATH", "Install Docker, and start it.") from None
    if done.returncode:
        raise EnvironmentFailure(f"`docker {arguments[0]}` failed: {tail(done.stderr, 1)}", START)
    return done.stdout.strip()


def architecture() -> str:
    return docker("version", "--format={{.Server.Arch}}")


def containers(cluster: str) -> dict[str, str]:
    """The state of each node's container."""
    listed = docker("ps", "--all", f"--filter=label=io.x-k8s.kind.cluster={cluster}", "--format={{.Names}} {{.State}}")
    return dict(line.split() for line in listed.splitlines())


def examine() -> list[Finding]:
    try:
        engine = Finding("Docker", f"engine {docker('version', '--format={{.Server.Version}} on {{.Server.Arch}}')}")
    except EnvironmentFailure as error:
        engine = Finding(
            "Docker", "no Docker engine answers" if shutil.which("docker") else error.cause, error.remedy, fatal=True
        )
    if importlib.util.find_spec("pytest_kind"):
        return [engine]
    remedy = "Install driverlab's kind extra, or run: pip install pytest-kind==22.11.1"
    return [engine, Finding("pytest-kind", "pytest-kind is not installed", remedy, fatal=True)]
