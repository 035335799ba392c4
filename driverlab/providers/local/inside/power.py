"""A node's end. At a power cut its processes first stand still, and its filesystems take no further write."""

import errno
import fcntl
import os
import signal
import stat
import struct
import time
from contextlib import suppress
from pathlib import Path

from driverlab.providers import loopdevices
from driverlab.providers.local.inside import mounted
from driverlab.providers.local.inside.disks import Disks

# ext4, xfs and f2fs share this request. The flag makes them drop their journal's unwritten part too.
_SHUT_DOWN, _WITHOUT_FLUSH = 0x8004587D, struct.pack("I", 2)


def cut(disks: Disks, shared: Path) -> None:
    """The processes are killed afterwards: dying, they would close devices and unmount, and both write."""
    _stop_processes()
    held = [(os.fstat(top).st_dev, b"/proc/self/fd/%d/." % top) for top in disks.cut.values()]
    mounts = [*held, *mounted.mounts()]
    # From the top down, so that no filesystem sees the one beneath it fail.
    for attachment in reversed(_own_devices(disks, shared)):
        for device in loopdevices.block_devices(attachment.number).values():
            for path in (path for each, path in mounts if each == device):
                if _shut_down(path, device):
                    break


def kill_processes() -> None:
    """Returns when they have gone, or after 10 s, since one may wait in the kernel for good."""
    if os.getpid() != 1:
        raise RuntimeError("Only the first process of a node may end all the others.")
    deadline = time.monotonic() + 10
    while _any_other_running() and time.monotonic() < deadline:
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        time.sleep(0.005)


def _any_other_running() -> bool:
    """One that has ended does not count, since its parent on the host may be slow to reap it."""
    for pid in mounted.processes():
        with suppress(OSError):
            if pid != 1 and (_status(pid)[0] != b"Z" or len(os.listdir(f"/proc/{pid}/task")) > 1):
                return True
    return False


def _status(pid: int) -> list[bytes]:
    """Return its state, its parent, and so on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def _own_devices(disks: Disks, shared: Path) -> list[loopdevices.Attachment]:
    """Return those whose data lies in the node's disks, on its own tmpfs, or in the environment's shared directory."""
    present = [number for number in loopdevices.numbers() if os.path.exists(f"/dev/loop{number}")]
    files, claimed = loopdevices.files_in(shared), disks.claims.claimed()

    def is_base(each: loopdevices.Attachment) -> bool:
        if each.number in disks.numbers:
            return each.number in disks.cut
        in_memory = each in claimed and not os.major(each.filesystem)
        return not each.beneath and (each.file in files or in_memory)

    return loopdevices.stacked(loopdevices.attachments(present), is_base, whole=True)


def _shut_down(path: bytes, device: int) -> bool:
    """Say whether the path led to that device's filesystem. Another may have been mounted over it."""
    try:
        found = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        status = os.fstat(found)
        # A request to a device file would go to that device.
        if status.st_dev != device or not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return False
        descriptor = os.open(f"/proc/self/fd/{found}", os.O_RDONLY)
        try:
            fcntl.ioctl(descriptor, _SHUT_DOWN, _WITHOUT_FLUSH)
        finally:
            os.close(descriptor)
    except OSError as error:
        # One that lacks the request, or has stopped already, loses its writes with the disk beneath it.
        if error.errno not in (errno.ENOTTY, errno.EINVAL, errno.EOPNOTSUPP, errno.EIO):
            raise
    finally:
        os.close(found)
    return True


def _stop_processes() -> None:
    seen = {os.getpid()}
    while new := set(mounted.processes()) - seen:
        seen |= new
        for pid in new:
            with suppress(OSError):
                parent = _status(pid)[1]
                # One that came from the host is left running: nsenter would stop with it, and never reap it.
                if parent != b"0":
                    os.kill(pid, signal.SIGSTOP)
