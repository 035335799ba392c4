"""The CSI Controller service."""

from grpc import StatusCode

from driverlab.csi import messages as csi
from runtime.common.serving import Refusal, invalid, require
from runtime.disk_driver import capabilities
from runtime.disk_driver.director import Director, Disk

RPC = csi.ControllerServiceCapability.RPC
PARAMETERS = ("storageProfile", "filesystem")


def described(disk: Disk, filesystem: str) -> csi.Volume:
    context = {
        "busType": "SCSI",
        "busSubType": disk["busSubType"],
        "storageProfile": disk.profile,
        "diskID": disk["id"],
    }
    return csi.Volume(
        volume_id=disk["name"], capacity_bytes=disk.size, volume_context={**context, "filesystem": filesystem}
    )


class ControllerService:
    def __init__(self, director: Director) -> None:
        self.director, self.turn = director, capabilities.Turns()

    def ControllerGetCapabilities(self, _: object) -> csi.ControllerGetCapabilitiesResponse:
        served = (RPC.CREATE_DELETE_VOLUME, RPC.PUBLISH_UNPUBLISH_VOLUME, RPC.LIST_VOLUMES, RPC.EXPAND_VOLUME)
        return csi.ControllerGetCapabilitiesResponse(capabilities=[{"rpc": {"type": each}} for each in served])

    def CreateVolume(self, request: csi.CreateVolumeRequest) -> csi.CreateVolumeResponse:
        require(request, name="Name", volume_capabilities="Volume capabilities")
        capabilities.accept(*request.volume_capabilities)
        if request.HasField("volume_content_source"):
            raise invalid("a disk cannot be made from a snapshot or another volume")
        for key in request.parameters:
            if key not in PARAMETERS and not key.startswith("csi.storage.k8s.io/"):
                raise invalid(f"the parameter {key} is unknown; there are {' and '.join(PARAMETERS)}")
        profile = request.parameters.get("storageProfile", "")
        filesystem = request.parameters.get("filesystem") or request.volume_capabilities[0].mount.fs_type or "ext4"
        if problem := capabilities.filesystem_objection(filesystem):
            raise invalid(problem)
        wanted, shared = request.capacity_range, any(map(capabilities.is_shared, request.volume_capabilities))
        size = capabilities.size_in_mib(wanted)
        with self.turn(request.name):
            disk = self.director.find(request.name)
            disk = disk or self.director.create(request.name, size, shareable=shared, profile=profile)
            fits = wanted.required_bytes <= disk.size <= (wanted.limit_bytes or disk.size)
            if not fits or (shared and not disk.shareable) or profile not in ("", disk.profile):
                raise Refusal(StatusCode.ALREADY_EXISTS, f"a different disk is named {request.name}")
            self.director.register(disk, present=True)
        return csi.CreateVolumeResponse(volume=described(disk, filesystem))

    def DeleteVolume(self, request: csi.DeleteVolumeRequest) -> csi.DeleteVolumeResponse:
        require(request, volume_id="Volume ID")
        with self.turn(request.volume_id):
            if disk := self.director.find(request.volume_id):
                if holders := self.director.holders(disk):
                    raise Refusal(StatusCode.FAILED_PRECONDITION, f"the disk is attached to {', '.join(holders)}")
                # First, since a retry could no longer learn the id of a deleted disk.
                self.director.register(disk, present=False)
                self.director.delete(disk)
        return csi.DeleteVolumeResponse()

    def ControllerPublishVolume(
        self, request: csi.ControllerPublishVolumeRequest
    ) -> csi.ControllerPublishVolumeResponse:
        require(request, volume_id="Volume ID", node_id="Node ID", volume_capability="Volume capability")
        capabilities.accept(request.volume_capability)
        with self.turn(request.volume_id):
            disk, vm = self._existing(request.volume_id), self.director.vm(request.node_id)
            holders = self.director.holders(disk)
            if request.node_id not in holders:
                if holders and not (disk.shareable and capabilities.is_shared(request.volume_capability)):
                    raise Refusal(StatusCode.FAILED_PRECONDITION, f"the disk is attached to {', '.join(holders)}")
                self.director.move("attach", disk, vm)
        filesystem = request.volume_capability.mount.fs_type or request.volume_context.get("filesystem", "ext4")
        context = {"vmID": request.node_id, "diskID": disk["name"], "diskUUID": disk["uuid"], "filesystem": filesystem}
        return csi.ControllerPublishVolumeResponse(publish_context=context)

    def ControllerUnpublishVolume(
        self, request: csi.ControllerUnpublishVolumeRequest
    ) -> csi.ControllerUnpublishVolumeResponse:
        require(request, volume_id="Volume ID")
        with self.turn(request.volume_id):
            # The disk is asked, not the VM: a VM that is gone holds nothing, but one that is only hidden does.
            if disk := self.director.find(request.volume_id):
                for holder in self.director.holders(disk):
                    if request.node_id in ("", holder):
                        self.director.move("detach", disk, self.director.vm(holder))
        return csi.ControllerUnpublishVolumeResponse()

    def ControllerExpandVolume(self, request: csi.ControllerExpandVolumeRequest) -> csi.ControllerExpandVolumeResponse:
        """Only a detached disk can grow. Its filesystem follows when it is next staged."""
        require(request, volume_id="Volume ID", capacity_range="Capacity range")
        size_mb = capabilities.size_in_mib(request.capacity_range)
        with self.turn(request.volume_id):
            disk = self._existing(request.volume_id)
            if disk.size < size_mb << 20:
                if users := self.director.holders(disk):
                    raise Refusal(StatusCode.FAILED_PRECONDITION, f"the disk is in use on {', '.join(users)}")
                self.director.resize(disk, size_mb)
        return csi.ControllerExpandVolumeResponse(capacity_bytes=max(disk.size, size_mb << 20))

    def ValidateVolumeCapabilities(
        self, request: csi.ValidateVolumeCapabilitiesRequest
    ) -> csi.ValidateVolumeCapabilitiesResponse:
        require(request, volume_id="Volume ID", volume_capabilities="Volume capabilities")
        disk = self._existing(request.volume_id)
        for capability in request.volume_capabilities:
            unshared = capabilities.is_shared(capability) and not disk.shareable
            if problem := capabilities.objection(capability) or ("the disk is not shareable" if unshared else None):
                return csi.ValidateVolumeCapabilitiesResponse(message=problem)
        return csi.ValidateVolumeCapabilitiesResponse(confirmed={"volume_capabilities": request.volume_capabilities})

    def ListVolumes(self, request: csi.ListVolumesRequest) -> csi.ListVolumesResponse:
        """A token is the last name of the page before, so a disk that comes or goes shifts no other."""
        kind, _, after = request.starting_token.partition(":")
        if request.starting_token and kind != "after":
            raise Refusal(StatusCode.ABORTED, "the starting token is not one of ours")
        if request.max_entries < 0:
            raise invalid("max_entries is negative")
        names = [name for name in self.director.names() if name > after]
        page = names[: request.max_entries or None]
        disks = filter(None, map(self.director.find, page))
        entries = [{"volume": {"volume_id": disk["name"], "capacity_bytes": disk.size}} for disk in disks]
        return csi.ListVolumesResponse(entries=entries, next_token=f"after:{page[-1]}" if page != names else "")

    def _existing(self, name: str) -> Disk:
        if not (disk := self.director.find(name)):
            raise Refusal(StatusCode.NOT_FOUND, f"there is no disk named {name}")
        return disk
