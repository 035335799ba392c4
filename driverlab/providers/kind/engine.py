"""The Docker engine."""

import importlib.util
import shutil

from driverlab.errors import EnvironmentFailure
from driverlab.providers.protocol import Finding
from driverlab.toolchain.docker import START as START
from driverlab.toolchain.docker import docker as docker


def architecture() -> str:
    return docker("version", "--format={{.Server.Arch}}")


def containers(cluster: str) -> dict[str, str]:
    """Return the state of each node's container."""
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
