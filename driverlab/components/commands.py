"""Running kubectl, Helm and users' commands against one cluster, and no other."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from driverlab.errors import ComponentFailure, UsageError
from driverlab.files import tail
from driverlab.providers.protocol import Cluster
from driverlab.toolchain import conda


def variables(cluster: Cluster, helm: str | None = None) -> dict[str, str]:
    spec, private = cluster.record.spec, cluster.folder / "tools"
    folders = [conda.kubectl(spec.k8s).parent, conda.helm(helm or spec.helm).parent]
    return {
        # The user's own HELM_KUBECONTEXT and its kin must not steer Helm to another cluster.
        **{key: value for key, value in os.environ.items() if not key.startswith("HELM_")},
        "PATH": os.pathsep.join([*map(str, folders), *os.get_exec_path()]),
        "KUBECONFIG": str(cluster.kubeconfig),
        "KUBECACHEDIR": str(private / "kubectl"),
        **{f"HELM_{part}_HOME": str(private / "helm") for part in ("CACHE", "CONFIG", "DATA")},
    }


def run(argv: Sequence[str | Path], environment: dict[str, str], *, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(argv, env=environment, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise UsageError(f"Cannot run {argv[0]}: {error.strerror}.") from None
    if done.returncode:
        complaint = tail((done.stderr or done.stdout).decode(errors="replace"))
        raise ComponentFailure(f"`{Path(argv[0]).name} {' '.join(map(str, argv[1:2]))}` failed: {complaint}")
    return done.stdout.decode()
