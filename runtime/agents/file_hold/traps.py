"""Two ways to make open() wait: fanotify, and where that is refused, a lease."""

import ctypes
import fcntl
import os
import signal
import struct
import threading
import time
from pathlib import Path
from typing import Any

_CLASS_CONTENT, _MARK_ADD, _OPEN_PERMISSION, _ON_CHILD, _ALLOW, _HERE = 4, 1, 0x10000, 0x8000000, 1, -100
_EVENT = struct.Struct("IBBHQii")


class Trap:
    """Its descriptor holds the openers, so they go on if this program dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reached: float | None = None
        self.released = False
        self.limit: float | None = None
        self._waiting: list[int] = []
        self._lock = threading.Lock()
        try:
            self._descriptor = self._by_fanotify()
        except OSError:
            self._descriptor = self._by_lease()

    def state(self) -> dict[str, Any]:
        expired = bool(self.limit and self.reached and time.time() - self.reached > self.limit)
        return {"reached": self.reached, "expired": expired, "limit": self.limit}

    def release(self) -> dict[str, Any]:
        state = self.state()
        with self._lock:
            self.released = True
            if self.limit and self._descriptor >= 0:
                os.close(self._descriptor)
                self._descriptor = -1
            while self._waiting:
                self._allow(self._waiting.pop())
        return state

    def _by_fanotify(self) -> int:
        libc = ctypes.CDLL(None, use_errno=True)
        descriptor: int = libc.fanotify_init(_CLASS_CONTENT, os.O_RDONLY)
        # The directory is marked, so the file need not exist yet.
        mask = ctypes.c_uint64(_OPEN_PERMISSION | _ON_CHILD)
        if descriptor < 0 or libc.fanotify_mark(descriptor, _MARK_ADD, mask, _HERE, os.fsencode(self.path.parent)):
            raise OSError(ctypes.get_errno(), "fanotify")
        threading.Thread(target=self._listen, args=[descriptor], daemon=True).start()
        return descriptor

    def _listen(self, descriptor: int) -> None:
        while True:
            for *_, opened, _ in _EVENT.iter_unpack(os.read(descriptor, 64 * _EVENT.size)):
                with self._lock:
                    self._descriptor = descriptor
                    if not self.released and Path(os.readlink(f"/proc/self/fd/{opened}")).name == self.path.name:
                        self.reached = self.reached or time.time()
                        self._waiting.append(opened)
                    else:
                        self._allow(opened)

    def _allow(self, opened: int) -> None:
        try:
            os.write(self._descriptor, struct.pack("iI", opened, _ALLOW))
        except FileNotFoundError:
            pass  # The opener was killed while it waited.
        finally:
            os.close(opened)

    def _by_lease(self) -> int:
        """Works in a user namespace too; but the file must exist, and the kernel breaks a lease after a while."""

        def opened(*_: object) -> None:
            self.reached = self.reached or time.time()

        signal.signal(signal.SIGIO, opened)
        descriptor = os.open(self.path, os.O_RDONLY)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        self.limit = float(Path("/proc/sys/fs/lease-break-time").read_text())
        return descriptor
