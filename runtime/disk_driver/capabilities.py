"""What a caller may ask of a disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from driverlab.csi import messages
from runtime.common.serving import Refusal, invalid

Mode = messages.VolumeCapability.AccessMode
FILESYSTEMS = ("ext4", "ext3", "ext2")
READERS = (Mode.SINGLE_NODE_READER_ONLY, Mode.MULTI_NODE_READER_ONLY)
DEFAULT_SIZE, MIB = 1 << 30, 1 << 20


def objection(capability: messages.VolumeCapability) -> str | None:
    if not capability.WhichOneof("access_type"):
        return "a volume is a filesystem or a block device"
    if capability.HasField("block") and capability.access_mode.mode in READERS:
        return "a block volume cannot be kept from its readers' writes"
    if capability.access_mode.mode not in (Mode.SINGLE_NODE_WRITER, *READERS):
        return "only ReadWriteOnce and ReadOnlyMany are served: two writers would corrupt the filesystem"
    return filesystem_objection(capability.mount.fs_type)


def filesystem_objection(name: str) -> str | None:
    return None if name in ("", *FILESYSTEMS) else f"the filesystem {name} is not one of {', '.join(FILESYSTEMS)}"


def accept(*capabilities: messages.VolumeCapability) -> None:
    if problem := next(filter(None, map(objection, capabilities)), None):
        raise invalid(problem)


def is_shared(capability: messages.VolumeCapability) -> bool:
    return capability.access_mode.mode == Mode.MULTI_NODE_READER_ONLY


def size_in_mib(wanted: messages.CapacityRange) -> int:
    least, most = wanted.required_bytes, wanted.limit_bytes
    size = -(-least // MIB) if least else min(DEFAULT_SIZE, most or DEFAULT_SIZE) // MIB
    if size < 1 or most < 0 or (most and size * MIB > most):
        raise Refusal(StatusCode.OUT_OF_RANGE, f"no whole number of MiB lies between {least} and {most} bytes")
    return size


class Turns:
    """One call at a time for each volume."""

    def __init__(self) -> None:
        self._busy: set[str] = set()
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, volume: str) -> Iterator[None]:
        with self._lock:
            if volume in self._busy:
                raise Refusal(StatusCode.ABORTED, f"another call is working on {volume}")
            self._busy.add(volume)
        try:
            yield
        finally:
            self._busy.remove(volume)
