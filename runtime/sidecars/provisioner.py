"""Making a volume for each claim, and deleting it when it is released."""

from collections.abc import Callable, Iterator
from functools import partial

from driverlab.kube import Client, Object, name_of, namespace_of, quantity
from runtime.common import events
from runtime.common.index import Index
from runtime.common.work import Job
from runtime.sidecars.driver import CallFailed, Driver, capability, set_finalizer

ASKED_OF, MADE_BY = "volume.kubernetes.io/storage-provisioner", "pv.kubernetes.io/provisioned-by"
FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer"
RESERVED = "csi.storage.k8s.io/"


class Provisioner:
    def __init__(self, api: Client, driver: Driver, wake: Callable[[], None]) -> None:
        self.api, self.driver = api, driver
        self.claims, self.volumes = (
            Index(api, "v1/PersistentVolumeClaim", wake),
            Index(api, "v1/PersistentVolume", wake),
        )
        # Seen through even if the claim goes: a volume that may exist needs a PersistentVolume in order to be deleted.
        self._begun: dict[str, tuple[Object, Object]] = {}

    def pending(self) -> Iterator[Job]:
        volumes = {name_of(volume): volume for volume in self.volumes.all()}
        for claim in [*self.claims.all(), *(claim for claim, _ in list(self._begun.values()))]:
            name = f"pvc-{claim['metadata']['uid']}"
            asked = claim["metadata"].get("annotations", {}).get(ASKED_OF) == self.driver.name
            if asked and not claim["spec"].get("volumeName") and name not in volumes:
                yield name, partial(self._provision, name, claim)
        for name, volume in volumes.items():
            ours = volume["metadata"].get("annotations", {}).get(MADE_BY) == self.driver.name
            deleting = volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            if ours and deleting and volume["status"].get("phase") == "Released":
                yield name, partial(self._delete, volume)
            elif (
                ours
                and deleting != (FINALIZER in volume["metadata"].get("finalizers", []))
                and not (deleting and volume["metadata"].get("deletionTimestamp"))
            ):
                yield name, partial(set_finalizer, self.api, volume, FINALIZER, present=deleting)

    def content_source(self, claim: Object) -> Object | None:
        """What a claim's volume is to be made from. This provisioner makes only empty ones."""
        if claim["spec"].get("dataSource"):
            raise LookupError("a claim with a dataSource needs the stock provisioner")
        return None

    def _provision(self, name: str, claim: Object) -> None:
        if name not in self._begun:
            if not self.api.current(claim) or self.api.get("v1/PersistentVolume", name):
                return
            if not (storage_class := self.api.get("storage.k8s.io/v1/StorageClass", claim["spec"]["storageClassName"])):
                raise LookupError(f"there is no StorageClass {claim['spec']['storageClassName']}")
            self._begun[name] = (claim, storage_class)
        spec, storage_class = claim["spec"], self._begun[name][1]
        parameters, flags = storage_class.get("parameters", {}), storage_class.get("mountOptions", [])
        filesystem = parameters.get(f"{RESERVED}fstype", "")
        try:
            made = self.driver.call(
                "CreateVolume",
                name=name,
                volume_content_source=self.content_source(claim),
                capacity_range={"required_bytes": quantity(spec["resources"]["requests"]["storage"])},
                volume_capabilities=[capability(spec, mode, filesystem, flags) for mode in spec["accessModes"]],
                parameters={key: value for key, value in parameters.items() if not key.startswith(RESERVED)},
            ).volume
        except CallFailed as failure:
            events.warn(self.api, claim, "ProvisioningFailed", f"failed to provision volume: {failure}")
            if not failure.uncertain:
                del self._begun[name]
            raise
        source = {
            "driver": self.driver.name,
            "volumeHandle": made.volume_id,
            "volumeAttributes": dict(made.volume_context),
        }
        volume = {
            "capacity": {"storage": str(made.capacity_bytes or spec["resources"]["requests"]["storage"])},
            "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim), "uid": claim["metadata"]["uid"]},
            "csi": {**source, **({"fsType": filesystem} if filesystem else {})},
            "mountOptions": flags,
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
        }
        if made.accessible_topology:
            terms = [
                {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in place.segments.items()]}
                for place in made.accessible_topology
            ]
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        metadata = {"name": name, "annotations": {MADE_BY: self.driver.name}}
        self.api.apply(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": volume},
            manager="provisioner",
        )
        del self._begun[name]

    def _delete(self, volume: Object) -> None:
        attachments = self.api.select("storage.k8s.io/v1/VolumeAttachment")
        if any(each["spec"]["source"].get("persistentVolumeName") == name_of(volume) for each in attachments):
            return
        try:
            self.driver.call("DeleteVolume", volume_id=volume["spec"]["csi"]["volumeHandle"])
        except CallFailed as failure:
            events.warn(self.api, volume, "VolumeFailedDelete", str(failure))
            raise
        self.api.delete(volume)
        if current := self.api.current(volume):
            set_finalizer(self.api, current, FINALIZER, present=False)
