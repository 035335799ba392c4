"""Carrying out VolumeAttachments."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from driverlab.kube import Client, Object, name_of
from runtime.common.index import Index
from runtime.common.work import Job
from runtime.sidecars import credentials
from runtime.sidecars.driver import CallFailed, Driver, set_finalizer

# A detach needs both even after the node or the PersistentVolume has gone.
NODE_ID, VOLUME_ID = "csi.alpha.kubernetes.io/node-id", "driverlab/volume-id"


class Attacher:
    def __init__(self, api: Client, driver: Driver, wake: Callable[[], None]) -> None:
        self.api, self.driver = api, driver
        self.attachments = Index(api, "storage.k8s.io/v1/VolumeAttachment", wake)
        self.finalizer = f"external-attacher/{re.sub('[^A-Za-z0-9-]', '-', driver.name)}"

    def pending(self) -> Iterator[Job]:
        for attachment in self.attachments.all():
            unsettled = attachment["metadata"].get("deletionTimestamp") or not attachment["status"]["attached"]
            if attachment["spec"]["attacher"] == self.driver.name and unsettled:
                yield name_of(attachment), partial(self._settle, attachment)

    def _settle(self, seen: Object) -> None:
        if not (attachment := self.api.current(seen)):
            return
        leaving = bool(attachment["metadata"].get("deletionTimestamp"))
        try:
            if leaving:
                self._detach(attachment)
            elif "PUBLISH_UNPUBLISH_VOLUME" not in self.driver.offers:
                self.api.patch(attachment, {"status": {"attached": True}}, subresource="status")
            elif not attachment["status"]["attached"]:
                self._attach(attachment)
        except CallFailed as failure:
            error = {"detachError" if leaving else "attachError": {"message": str(failure)}}
            self.api.patch(attachment, {"status": error}, subresource="status")
            raise

    def _attach(self, attachment: Object) -> None:
        node = self.api.get("storage.k8s.io/v1/CSINode", attachment["spec"]["nodeName"]) or {"spec": {}}
        node_id = {each["name"]: each["nodeID"] for each in node["spec"].get("drivers") or []}.get(self.driver.name)
        volume = self.api.get("v1/PersistentVolume", attachment["spec"]["source"]["persistentVolumeName"])
        if not (node_id and volume):
            raise LookupError("the volume is gone, or the driver has not registered on the node")
        spec, source = volume["spec"], volume["spec"]["csi"]
        attachment = self.api.patch(
            attachment, {"metadata": {"annotations": {NODE_ID: node_id, VOLUME_ID: source["volumeHandle"]}}}
        )
        set_finalizer(self.api, attachment, self.finalizer, present=True)
        filesystem = source.get("fsType") or self.driver.flags.default_fstype
        reply = self.driver.call(
            "ControllerPublishVolume",
            volume_id=source["volumeHandle"],
            node_id=node_id,
            volume_capability=self.driver.capability(
                spec, spec["accessModes"][0], filesystem, spec.get("mountOptions", [])
            ),
            readonly=bool(source.get("readOnly")) and "PUBLISH_READONLY" in self.driver.offers,
            secrets=credentials.read(self.api, source.get("controllerPublishSecretRef")),
            volume_context=source.get("volumeAttributes", {}),
        )
        status = {"attached": True, "attachmentMetadata": dict(reply.publish_context), "attachError": None}
        self.api.patch(attachment, {"status": status}, subresource="status")

    def _detach(self, attachment: Object) -> None:
        if self.finalizer in attachment["metadata"].get("finalizers", []):
            noted = attachment["metadata"]["annotations"]
            volume = self.api.get("v1/PersistentVolume", attachment["spec"]["source"]["persistentVolumeName"])
            secrets = credentials.read(self.api, volume and volume["spec"]["csi"].get("controllerPublishSecretRef"))
            self.driver.call(
                "ControllerUnpublishVolume", volume_id=noted[VOLUME_ID], node_id=noted[NODE_ID], secrets=secrets
            )
            set_finalizer(self.api, attachment, self.finalizer, present=False)
