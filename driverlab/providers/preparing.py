"""Scripts that prepare nodes. Each runs once on every node but the servers', also on one that joins later."""

import hashlib
from functools import partial

from driverlab.errors import UsageError
from driverlab.files import tail, write_atomically
from driverlab.kube import name_of
from driverlab.progress import working
from driverlab.providers.protocol import SERVER_NODE, Capability, Cluster, Machine

SECONDS = 300


def prepare(cluster: Cluster, script: str) -> None:
    """Where there is no way into the nodes, they are taken to be prepared."""
    if cluster.lack(Capability.NODE_ACCESS):
        return
    with working("Preparing the nodes"):
        for name in map(name_of, cluster.api.select("v1/Node")):
            if not name.endswith((SERVER_NODE, "control-plane")):
                cluster.once(f"{name} {script}", partial(_run, cluster.node(name), script))
    kept, digest = cluster.folder / "preparation", hashlib.sha256(script.encode()).hexdigest()
    if not any(kept.glob(f"*-{digest}")):
        write_atomically(kept / f"{len(list(kept.glob('*'))):04}-{digest}", script)


def catch_up(cluster: Cluster, node: Machine) -> None:
    for path in sorted(cluster.folder.glob("preparation/[0-9]*")):
        cluster.once(f"{node.name} {path.read_text()}", partial(_run, node, path.read_text()))


def _run(node: Machine, script: str) -> None:
    output = node.run(["env", f"SPARE_DISKS={' '.join(node.spare_disks())}", "sh", "-ec", script], timeout=SECONDS)
    if output.status:
        said = tail(output.complaint, 8)
        raise UsageError(f"The script that prepares {node.name} exited with {output.status}: {said}")
    # What it made is part of the node, and no power cut may take that.
    node.check("sync", "-f", "/")
