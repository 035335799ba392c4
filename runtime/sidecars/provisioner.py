"""Making a volume for each claim, and deleting it when it is released."""

import copy
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from driverlab.kube import Client, Object, name_of, namespace_of, quantity
from runtime.common import events
from runtime.common.index import Index
from runtime.common.work import Job
from runtime.sidecars import credentials, topology
from runtime.sidecars.credentials import RESERVED
from runtime.sidecars.driver import CallFailed, Driver, set_finalizer

ASKED_OF, MADE_BY = "volume.kubernetes.io/storage-provisioner", "pv.kubernetes.io/provisioned-by"
FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer"
SELECTED_NODE, MADE_ON = "volume.kubernetes.io/selected-node", "driverlab/provisioned-on"
DELETION_SECRET = "volume.kubernetes.io/provisioner-deletion-secret-"
SNAPSHOT = "snapshot.storage.k8s.io/v1/VolumeSnapshot"


class Provisioner:
    def __init__(self, api: Client, driver: Driver, wake: Callable[[], None]) -> None:
        self.api, self.driver = api, driver
        self.claims, self.volumes = (
            Index(api, "v1/PersistentVolumeClaim", wake),
            Index(api, "v1/PersistentVolume", wake),
        )
        self._node = os.environ["NODE_NAME"] if driver.flags.node_deployment else None
        # Seen through even if the claim goes: a volume that may exist needs a PersistentVolume in order to be deleted.
        self._begun: dict[str, tuple[Object, Object]] = {}

    def pending(self) -> Iterator[Job]:
        volumes = {name_of(volume): volume for volume in self.volumes.all()}
        for claim in [*self.claims.all(), *(claim for claim, _ in list(self._begun.values()))]:
            name = f"{self.driver.flags.volume_name_prefix}-{claim['metadata']['uid']}"
            asked = claim["metadata"].get("annotations", {}).get(ASKED_OF) == self.driver.name
            if asked and not claim["spec"].get("volumeName") and name not in volumes:
                yield name, partial(self._provision, name, claim)
        for name, volume in volumes.items():
            annotations = volume["metadata"].get("annotations", {})
            ours = (annotations.get(MADE_BY), annotations.get(MADE_ON)) == (self.driver.name, self._node)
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
        """Return what a claim's volume is to be made from."""
        if not (source := claim["spec"].get("dataSource")):
            return None
        if source["kind"] == "VolumeSnapshot":
            return {"snapshot": {"snapshot_id": self.snapshot_id(source["name"], namespace_of(claim))}}
        if source["kind"] != "PersistentVolumeClaim":
            raise LookupError(f"a claim that is made from a {source['kind']} needs the stock sidecars")
        original = self.claims.get(source["name"], namespace_of(claim)) or {}
        volume = self.volumes.get(original["spec"]["volumeName"]) or {}
        return {"volume": {"volume_id": volume["spec"]["csi"]["volumeHandle"]}}

    def snapshot_id(self, name: str, namespace: str | None) -> str:
        status = (self.api.get(SNAPSHOT, name, namespace) or {}).get("status", {})
        if not status.get("readyToUse"):
            raise LookupError(f"the snapshot {name} is not ready")
        content = self.api.get(f"{SNAPSHOT}Content", status["boundVolumeSnapshotContentName"]) or {}
        return str(content["status"]["snapshotHandle"])

    def _is_for_this_node(self, claim: Object) -> bool:
        """With a provisioner on each node, the first to ask gets a claim for which no node has been chosen."""
        if not self._node or (selected := claim["metadata"]["annotations"].get(SELECTED_NODE)):
            return not self._node or selected == self._node
        chosen = copy.deepcopy(claim)
        chosen["metadata"]["annotations"][SELECTED_NODE] = self._node
        self.api.request("PUT", self.api.path("v1/PersistentVolumeClaim", name_of(claim), namespace_of(claim)), chosen)
        return False

    def _provision(self, name: str, claim: Object) -> None:
        if name not in self._begun:
            if not self.api.current(claim) or self.api.get("v1/PersistentVolume", name):
                return
            if not (storage_class := self.api.get("storage.k8s.io/v1/StorageClass", claim["spec"]["storageClassName"])):
                raise LookupError(f"there is no StorageClass {claim['spec']['storageClassName']}")
            waits = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
            if (waits and SELECTED_NODE not in claim["metadata"]["annotations"]) or not self._is_for_this_node(claim):
                return
            self._begun[name] = (claim, storage_class)
        storage_class = self._begun[name][1]
        try:
            made = self.driver.call("CreateVolume", **self._request(name, claim, storage_class)).volume
        except (CallFailed, LookupError) as failure:
            events.warn(self.api, claim, "ProvisioningFailed", f"failed to provision volume: {failure}")
            if not (isinstance(failure, CallFailed) and failure.uncertain):
                del self._begun[name]
            raise
        if not self.api.get("v1/PersistentVolume", name):
            self.api.create(self._volume(name, claim, storage_class, made))
        del self._begun[name]

    def _request(self, name: str, claim: Object, storage_class: Object) -> Object:
        driver, spec, given = self.driver, claim["spec"], storage_class.get("parameters", {})
        parameters = {key: value for key, value in given.items() if not key.startswith(RESERVED)}
        if driver.flags.extra_create_metadata:
            about = {"pvc/name": name_of(claim), "pvc/namespace": namespace_of(claim), "pv/name": name}
            parameters |= {RESERVED + key: value for key, value in about.items()}
        filesystem, options, places = self._filesystem(storage_class), storage_class.get("mountOptions", []), None
        if "VOLUME_ACCESSIBILITY_CONSTRAINTS" in driver.offers and "Topology=false" not in driver.flags.feature_gates:
            selected = claim["metadata"]["annotations"].get(SELECTED_NODE)
            places = topology.requirement(
                topology.of_nodes(self.api, driver.name), selected, storage_class, driver.flags
            )
        return {
            "name": name,
            "volume_content_source": self.content_source(claim),
            "capacity_range": {"required_bytes": quantity(spec["resources"]["requests"]["storage"])},
            "volume_capabilities": [driver.capability(spec, mode, filesystem, options) for mode in spec["accessModes"]],
            "parameters": parameters,
            "secrets": credentials.read(self.api, credentials.reference(given, "provisioner", name, claim)),
            "accessibility_requirements": places,
        }

    def _filesystem(self, storage_class: Object) -> str:
        given = {key.lower(): value for key, value in storage_class.get("parameters", {}).items()}
        return str(given.get(f"{RESERVED}fstype") or given.get("fstype") or self.driver.flags.default_fstype)

    def _volume(self, name: str, claim: Object, storage_class: Object, made: Any) -> Object:
        spec, given = claim["spec"], storage_class.get("parameters", {})
        source = {
            "driver": self.driver.name,
            "volumeHandle": made.volume_id,
            "volumeAttributes": dict(made.volume_context),
        }
        source |= {
            field: credentials.reference(given, each, name, claim) for each, field in credentials.REFERENCES.items()
        }
        if spec["volumeMode"] != "Block":
            source["fsType"] = self._filesystem(storage_class)
        volume = {
            "capacity": {"storage": str(made.capacity_bytes or spec["resources"]["requests"]["storage"])},
            "claimRef": {"namespace": namespace_of(claim), "name": name_of(claim), "uid": claim["metadata"]["uid"]},
            "csi": source,
            "mountOptions": storage_class.get("mountOptions", []),
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode")},
        }
        if made.accessible_topology:
            terms = [
                {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in place.segments.items()]}
                for place in made.accessible_topology
            ]
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        # The StorageClass may be gone by the time that the volume is deleted.
        secret = credentials.reference(given, "provisioner", name, claim) or {}
        annotations = {MADE_BY: self.driver.name, **{DELETION_SECRET + part: value for part, value in secret.items()}}
        metadata = {"name": name, "annotations": annotations | ({MADE_ON: self._node} if self._node else {})}
        return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": volume}

    def _delete(self, seen: Object) -> None:
        # The watch may not have caught up with our own last step.
        if not (volume := self.api.current(seen)) or self._is_attached(volume):
            return
        if volume["metadata"].get("deletionTimestamp") and FINALIZER not in volume["metadata"].get("finalizers", []):
            return
        annotations, secrets = volume["metadata"]["annotations"], {}
        if f"{DELETION_SECRET}name" in annotations:
            # As the stock one, it tries without a Secret that has gone.
            with suppress(LookupError):
                named = {part: annotations[DELETION_SECRET + part] for part in ("name", "namespace")}
                secrets = credentials.read(self.api, named)
        try:
            self.driver.call("DeleteVolume", volume_id=volume["spec"]["csi"]["volumeHandle"], secrets=secrets)
        except CallFailed as failure:
            events.warn(self.api, volume, "VolumeFailedDelete", str(failure))
            raise
        set_finalizer(self.api, self.api.current(volume) or volume, FINALIZER, present=False)
        self.api.delete(volume)

    def _is_attached(self, volume: Object) -> bool:
        attaches = "PUBLISH_UNPUBLISH_VOLUME" in self.driver.offers
        attachments = self.api.select("storage.k8s.io/v1/VolumeAttachment") if attaches else []
        return any(each["spec"]["source"].get("persistentVolumeName") == name_of(volume) for each in attachments)
