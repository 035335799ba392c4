"""The image of the harness's own programs in pods."""

from driverlab import locations
from driverlab.components.model import ImageSource
from driverlab.images import shell
from driverlab.providers.protocol import Cluster

AGENT_IMAGE = "driverlab.invalid/agent:latest"
PARTS = ("__init__.py", "agents", "common", "sidecars")


def agent_image(cluster: Cluster | None = None) -> dict[str, ImageSource]:
    """For somebody else's cluster it also has the tools that the node agent runs on the nodes."""
    files = {f"/app/runtime/{part}": locations.bundled() / "runtime" / part for part in PARTS}
    if cluster and cluster.is_borrowed:
        files["/usr/libexec/busybox"] = shell.static_busybox(cluster.architecture)
    return {AGENT_IMAGE: ImageSource(base="python", files=files)}
