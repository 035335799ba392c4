"""Knowing Kubernetes' stock CSI sidecars by their images, and reading their flags."""

import re
from typing import NamedTuple

import durationpy

from driverlab.kube import Object


class Sidecar(NamedTuple):
    name: str
    images: str
    """A pattern for the end of its image's name, as Kubernetes and the vendors who copy it publish it."""
    timeout: float | None = None
    """The default of its --timeout, in seconds."""


STOCK = (
    Sidecar("provisioner", r"(csi|external)-provisioner", 10),
    Sidecar("attacher", r"(csi|external)-attacher", 15),
    Sidecar("resizer", r"(csi|external)-resizer", 10),
    Sidecar("snapshotter", r"(csi|external)-snapshotter", 60),
    Sidecar("registrar", r"node-driver-registrar", 1),
    Sidecar("livenessprobe", r"liveness-?probe"),
    Sidecar("snapshot-controller", r"snapshot-controller"),
    Sidecar("health-monitor", r"health-monitor-controller"),
)


def stock_sidecar(container: Object) -> Sidecar | None:
    name = re.split("[:@]", str(container.get("image", "")).partition("@")[0].rpartition("/")[2])[0]
    return next((each for each in STOCK if re.search(rf"{each.images}(-rhel\d+)?$", name)), None)


def timeout_of(container: Object, sidecar: Sidecar) -> float | None:
    """Return the seconds that it gives a call, or None if that cannot be read."""
    words = " ".join(map(str, [*(container.get("command") or []), *(container.get("args") or [])]))
    if not (given := re.findall(r"(?:^| )--?timeout[= ](\S+)", words)):
        return sidecar.timeout
    try:
        return durationpy.from_str(given[-1]).total_seconds()
    except ValueError:
        return None
