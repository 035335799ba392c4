"""Running kubectl, Helm and users' commands against one cluster, and no other."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from driverlab import locations
from driverlab.errors import ComponentFailure, UsageError
from driverlab.files import tail
from driverlab.providers.ownership import NotOurs
from driverlab.providers.protocol import Cluster
from driverlab.toolchain import conda
from driverlab.waiting import scaled

SECONDS = 600
# Helm marks its release as failed in this time, so that it can be installed again.
GRACE_SECONDS = 5
LOOK_EVERY = 0.5


def variables(cluster: Cluster, helm: str | None = None) -> dict[str, str]:
    spec = cluster.record.spec
    return _variables(spec.k8s, helm or spec.helm, cluster.kubeconfig, cluster.folder / "tools")


@contextmanager
def guarded(cluster: Cluster, environment: dict[str, str], *, removing: bool = False) -> Iterator[dict[str, str]]:
    """Give the environment for a command that writes to the cluster. Raise if it tried to change another's object."""
    with cluster.access(removing=removing) as access:
        try:
            yield {**environment, "KUBECONFIG": str(access.kubeconfig)}
        except ComponentFailure:
            if not access.refused:
                raise
    if access.refused:
        raise NotOurs(*access.refused)


def offline_variables(k8s: str | None = None, helm: str | None = None) -> dict[str, str]:
    """For rendering, which needs no cluster. The versions default to the newest."""
    k8s, helm = k8s or next(iter(conda.KUBERNETES)), helm or next(iter(conda.HELM))
    return _variables(k8s, helm, Path(os.devnull), locations.cache() / "tools")


def _variables(k8s: str, helm: str, kubeconfig: Path, private: Path) -> dict[str, str]:
    folders = [conda.kubectl(k8s).parent, conda.helm(helm).parent]
    return {
        # The user's own HELM_KUBECONTEXT and its kin must not steer Helm to another cluster.
        **{key: value for key, value in os.environ.items() if not key.startswith("HELM_")},
        "PATH": os.pathsep.join([*map(str, folders), *os.get_exec_path()]),
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(private / "kubectl"),
        **{f"HELM_{part}_HOME": str(private / "helm") for part in ("CACHE", "CONFIG", "DATA")},
    }


def run(
    argv: Sequence[str | Path],
    environment: dict[str, str],
    *,
    folder: Path | None = None,
    seconds: float = SECONDS,
    meanwhile: Callable[[], object] = lambda: None,
) -> str:
    """Run a command to its end, and end whatever it left running. `meanwhile` may raise, which ends it too."""
    title = f"`{' '.join([Path(argv[0]).name, *map(str, argv[1:2])])}`"
    # Not pipes, which a child in the background would keep open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                argv,
                env=environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"Cannot run {argv[0]}: {error.strerror}.") from None
        deadline = time.monotonic() + scaled(seconds)
        try:
            while not _ended(process, LOOK_EVERY):
                if time.monotonic() > deadline:
                    raise ComponentFailure(
                        f"{title} did not end within {scaled(seconds):g} s. {tail(_text(errors) or _text(output))}",
                        "If it needs longer, give `deadlines: {run: SECONDS}` in component.yaml.",
                    )
                meanwhile()
        finally:
            _end_group(process)
        if process.returncode:
            raise ComponentFailure(f"{title} failed: {tail(_text(errors) or _text(output))}")
        return _text(output)


def _ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _end_group(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        _ended(process, GRACE_SECONDS)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
