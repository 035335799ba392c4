"""The CSI Node service: finding the device, formatting it once, and mounting it."""

import os
import struct
import subprocess
import time
from pathlib import Path

from grpc import StatusCode

from driverlab.csi import messages as csi
from runtime.common import mounts
from runtime.common.serving import Refusal, invalid, require
from runtime.common.vcloud import device_link
from runtime.disk_driver import capabilities

MAX_VOLUMES = 15
DEVICE_SECONDS = 10
NOTHING_FOUND, CORRECTED = 2, 1
SUPERBLOCK = 1024
FLAGS = {
    "ro": mounts.READ_ONLY,
    "nosuid": mounts.NOSUID,
    "nodev": mounts.NODEV,
    "noexec": mounts.NOEXEC,
    "noatime": mounts.NOATIME,
}
USUAL = ("rw", "defaults", "relatime")


def find_device(disk_uuid: str) -> Path:
    link, deadline = Path("/dev", device_link(disk_uuid)), time.monotonic() + DEVICE_SECONDS
    while not link.is_block_device():
        if time.monotonic() > deadline:
            raise Refusal(StatusCode.NOT_FOUND, f"{link} has not appeared; does the VM have disk.enableUUID?")
        time.sleep(0.1)
    return link.resolve()


def contents_of(device: Path) -> str | None:
    """The filesystem on a device; None only if it holds nothing known, not even a partition table."""
    done = subprocess.run(["blkid", "-p", "-o", "export", device], capture_output=True, text=True)
    if done.returncode == NOTHING_FOUND and not done.stderr:
        return None
    found = dict(line.split("=", 1) for line in done.stdout.splitlines())
    if done.returncode or "TYPE" not in found:
        raise Refusal(
            StatusCode.FAILED_PRECONDITION, f"{device} is neither blank nor a filesystem: {done.stderr or found}"
        )
    return found["TYPE"]


def make_filesystem(device: Path, kind: str) -> str:
    done = subprocess.run([f"mkfs.{kind}", "-q", "-F", "-m0", device], capture_output=True, text=True)
    if done.returncode:
        raise Refusal(StatusCode.INTERNAL, f"mkfs.{kind} failed: {done.stderr.strip()}")
    return kind


def grow_filesystem(device: Path) -> None:
    """Before it is mounted, if its disk has been expanded."""
    with device.open("rb") as file:
        file.seek(SUPERBLOCK)
        blocks, block_shift = struct.unpack("<4xI16xI", file.read(28))
        if file.seek(0, os.SEEK_END) - (blocks << 10 + block_shift) < capabilities.MIB:
            return
    for argv, worst in ((["e2fsck", "-f", "-p"], CORRECTED), (["resize2fs"], 0)):
        done = subprocess.run([*argv, device], capture_output=True, text=True)
        if not 0 <= done.returncode <= worst:
            raise Refusal(StatusCode.INTERNAL, f"{argv[0]} failed: {(done.stderr or done.stdout).strip()}")


def publish_device(request: csi.NodePublishVolumeRequest) -> None:
    target = Path(request.target_path)
    if request.readonly:
        raise invalid("a block volume cannot be published read-only")
    if not target.is_block_device():
        device = find_device(request.publish_context.get("diskUUID", ""))
        target.touch()
        mounts.mount(device, target, "", mounts.BIND)


class NodeService:
    def __init__(self, node: str) -> None:
        self.node, self.turn = node, capabilities.Turns()

    def NodeGetInfo(self, _: object) -> csi.NodeGetInfoResponse:
        return csi.NodeGetInfoResponse(node_id=self.node, max_volumes_per_node=MAX_VOLUMES)

    def NodeGetCapabilities(self, _: object) -> csi.NodeGetCapabilitiesResponse:
        return csi.NodeGetCapabilitiesResponse(
            capabilities=[{"rpc": {"type": csi.NodeServiceCapability.RPC.STAGE_UNSTAGE_VOLUME}}]
        )

    def NodeStageVolume(self, request: csi.NodeStageVolumeRequest) -> csi.NodeStageVolumeResponse:
        require(
            request, volume_id="Volume ID", staging_target_path="Staging path", volume_capability="Volume capability"
        )
        capability, staging = request.volume_capability, Path(request.staging_target_path)
        capabilities.accept(capability)
        if not (disk_uuid := request.publish_context.get("diskUUID")):
            raise invalid("diskUUID missing in the publish context")
        with self.turn(request.volume_id):
            if mounts.is_mounted(staging) or capability.HasField("block"):
                return csi.NodeStageVolumeResponse()
            device, reading = find_device(disk_uuid), capability.access_mode.mode in capabilities.READERS
            kind = contents_of(device)
            if not kind and reading:
                raise Refusal(StatusCode.FAILED_PRECONDITION, "the disk is blank, and a reader may not format it")
            kind = kind or make_filesystem(
                device, capability.mount.fs_type or request.publish_context.get("filesystem") or "ext4"
            )
            if kind in capabilities.FILESYSTEMS and not reading:
                grow_filesystem(device)
            options = [o for flag in capability.mount.mount_flags for o in flag.split(",") if o not in USUAL]
            options += ["ro"] * reading
            # Replaying the journal is a write, which a reader of a shared disk must not make.
            options += ["noload"] * (capabilities.is_shared(capability) and kind in ("ext3", "ext4"))
            staging.mkdir(parents=True, exist_ok=True)
            flags = sum({FLAGS[option] for option in options if option in FLAGS})
            mounts.mount(device, staging, kind, flags, ",".join(option for option in options if option not in FLAGS))
        return csi.NodeStageVolumeResponse()

    def NodePublishVolume(self, request: csi.NodePublishVolumeRequest) -> csi.NodePublishVolumeResponse:
        require(request, volume_id="Volume ID", target_path="Target path", volume_capability="Volume capability")
        capabilities.accept(request.volume_capability)
        staging, target = Path(request.staging_target_path), Path(request.target_path)
        read_only = request.readonly or request.volume_capability.access_mode.mode in capabilities.READERS
        with self.turn(request.target_path):
            if request.volume_capability.HasField("block"):
                publish_device(request)
                return csi.NodePublishVolumeResponse()
            # Unchecked, the pod would write to the node's own disk.
            if not (request.staging_target_path and mounts.is_mounted(staging)):
                raise Refusal(StatusCode.FAILED_PRECONDITION, f"{request.volume_id} is not staged")
            if mounts.is_mounted(target) and mounts.is_read_only(target) != (read_only or mounts.is_read_only(staging)):
                raise Refusal(StatusCode.ALREADY_EXISTS, f"{target} is published with another read-only flag")
            mounts.bind(staging, target, read_only=read_only)
        return csi.NodePublishVolumeResponse()

    def NodeUnpublishVolume(self, request: csi.NodeUnpublishVolumeRequest) -> csi.NodeUnpublishVolumeResponse:
        require(request, volume_id="Volume ID", target_path="Target path")
        with self.turn(request.target_path):
            mounts.remove(Path(request.target_path))
        return csi.NodeUnpublishVolumeResponse()

    def NodeUnstageVolume(self, request: csi.NodeUnstageVolumeRequest) -> csi.NodeUnstageVolumeResponse:
        require(request, volume_id="Volume ID", staging_target_path="Staging path")
        with self.turn(request.volume_id):
            mounts.unmount(Path(request.staging_target_path))
        return csi.NodeUnstageVolumeResponse()
