"""The volumes of this node. Each is a tmpfs that the driver can write, bound onto the kubelet's target path."""

import logging
import threading
from pathlib import Path

from runtime.common import mounts
from runtime.share_driver.ledger import Ledger, Volume, key_of
from runtime.share_driver.projection import project
from runtime.share_driver.shares import Content

# Room for two versions of the largest Secret, and a bound on what a pod can write.
TMPFS_OPTIONS = "mode=0755,size=16m"
log = logging.getLogger(__name__)


class Volumes:
    def __init__(self, state: Path) -> None:
        self._ledger = Ledger(state / "records")
        self._folder = state / "volumes"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._lock = threading.Lock()
        self._known: dict[str, Volume] = {}

    def recover(self) -> None:
        """Take up the volumes of an earlier run. Nothing is written to them until they have been reviewed."""
        for volume in self._ledger.load():
            if mounts.is_mounted(Path(volume.target)):
                self._known[volume.key] = volume
            else:
                # The node rebooted or a publish was cut short. If the pod is still there, the kubelet asks again.
                self._discard(volume.key)
        for path in self._folder.iterdir():
            if path.name not in self._known:
                log.warning("emptying %s: with no record, nobody can say who may read it", path)
                project(path, None)
                mounts.remove(path)

    def all(self) -> list[Volume]:
        with self._lock:
            return list(self._known.values())

    def published(self, target: str) -> Volume | None:
        with self._lock:
            return self._known.get(key_of(target)) if mounts.is_mounted(Path(target)) else None

    def publish(self, volume: Volume, content: Content) -> None:
        storage, target = self._folder / volume.key, Path(volume.target)
        with self._lock:
            if volume.key in self._known and mounts.is_mounted(target):
                return
            try:
                # The record comes first, so that no mount is ever without one.
                self._ledger.save(volume)
                mounts.unmount(target)
                storage.mkdir(exist_ok=True)
                if not mounts.is_mounted(storage):
                    mounts.mount("tmpfs", storage, "tmpfs", mounts.NOSUID | mounts.NODEV, TMPFS_OPTIONS)
                project(storage, content)
                mounts.bind(storage, target, read_only=volume.read_only)
            except OSError:
                self._discard(volume.key)
                raise
            self._known[volume.key] = volume

    def unpublish(self, target: str) -> None:
        with self._lock:
            mounts.remove(Path(target))
            self._discard(key_of(target))

    def update(self, volume: Volume, content: Content | None) -> None:
        with self._lock:
            if self._known.get(volume.key) is volume and mounts.is_mounted(self._folder / volume.key):
                project(self._folder / volume.key, content)

    def _discard(self, key: str) -> None:
        mounts.remove(self._folder / key)
        self._ledger.forget(key)
        self._known.pop(key, None)
