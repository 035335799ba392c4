"""Expanding a volume when its claim asks for more."""

from collections.abc import Callable, Iterator
from functools import partial

from driverlab.kube import Client, Object, name_of, quantity
from runtime.common import events
from runtime.common.index import Index
from runtime.common.work import Job
from runtime.sidecars import credentials
from runtime.sidecars.driver import CallFailed, Driver


class Resizer:
    def __init__(self, api: Client, driver: Driver, wake: Callable[[], None]) -> None:
        self.api, self.driver = api, driver
        self.claims, self.volumes = (
            Index(api, "v1/PersistentVolumeClaim", wake),
            Index(api, "v1/PersistentVolume", wake),
        )

    def pending(self) -> Iterator[Job]:
        for claim in (each for each in self.claims.all() if each["status"].get("phase") == "Bound"):
            wanted, status = _requested(claim), claim["status"]
            done = status.get("allocatedResources", status["capacity"])["storage"]
            volume = self.volumes.get(claim["spec"]["volumeName"]) if wanted > quantity(done) else None
            if volume and volume["spec"].get("csi", {}).get("driver") == self.driver.name:
                yield f"expand {name_of(volume)}", partial(self._expand, claim, volume)

    def _expand(self, claim: Object, volume: Object) -> None:
        spec, grown = volume["spec"], None
        mode, filesystem = spec["accessModes"][0], spec["csi"].get("fsType", "")
        try:
            if "EXPAND_VOLUME" in self.driver.offers:
                grown = self.driver.call(
                    "ControllerExpandVolume",
                    volume_id=spec["csi"]["volumeHandle"],
                    capacity_range={"required_bytes": _requested(claim)},
                    volume_capability=self.driver.capability(spec, mode, filesystem, spec.get("mountOptions", [])),
                    secrets=credentials.read(self.api, spec["csi"].get("controllerExpandSecretRef")),
                )
        except (CallFailed, LookupError) as failure:
            events.warn(self.api, claim, "VolumeResizeFailed", str(failure))
            raise
        size = {"storage": str(grown.capacity_bytes if grown else _requested(claim))}
        self.api.patch(volume, {"spec": {"capacity": size}})
        status: Object = {"allocatedResources": {"storage": str(_requested(claim))}}
        if not grown or grown.node_expansion_required:
            # The kubelet takes it from here.
            status["allocatedResourceStatuses"] = {"storage": "NodeResizePending"}
            status["conditions"] = [{"type": "FileSystemResizePending", "status": "True"}]
        else:
            status["capacity"] = size
        self.api.patch(claim, {"status": status}, subresource="status")


def _requested(claim: Object) -> int:
    return quantity(claim["spec"]["resources"]["requests"]["storage"])
