"""Keeping every volume in step with its Share, its source and its account's rights."""

import logging
import threading
import time
from collections import defaultdict

from driverlab.kube import Change, KubeError, Watch, name_of
from runtime.share_driver.ledger import Volume
from runtime.share_driver.lookups import Lookups
from runtime.share_driver.shares import SHARE, Content, Source, UnusableShare
from runtime.share_driver.volumes import Volumes

RBAC = ("rbac.authorization.k8s.io/v1/ClusterRole", "rbac.authorization.k8s.io/v1/ClusterRoleBinding")
# We may hear of an RBAC change before the API server's authoriser has, so we ask more than once.
ASK_AFTER = (0, 0.15, 1, 5)
RETRY_SECONDS = 0.5
log = logging.getLogger(__name__)


class Follower:
    def __init__(self, lookups: Lookups, volumes: Volumes, relist_seconds: float) -> None:
        self._lookups, self._volumes, self._relist_seconds = lookups, volumes, relist_seconds
        self._wake = threading.Condition()
        self._stale: set[str] = set()
        self._full_passes = [0.0]
        self._sources: dict[str, tuple[Source, Watch]] = {}
        self._shown: dict[Volume, object] = {}

    def start(self) -> None:
        Watch(self._lookups.api, SHARE, self._share_changed).start()
        for kind in RBAC:
            Watch(self._lookups.api, kind, self._rights_changed).start()
        threading.Thread(target=self._run, daemon=True).start()

    def recheck(self, share: str) -> None:
        with self._wake:
            self._stale.add(share)
            self._wake.notify()

    def _share_changed(self, change: Change) -> None:
        if change.object:
            self.recheck(name_of(change.object))
        else:
            self._schedule(0)

    def _rights_changed(self, _: Change) -> None:
        with self._wake:
            self._full_passes = [time.monotonic() + delay for delay in ASK_AFTER]
            self._wake.notify()

    def _schedule(self, delay: float) -> None:
        with self._wake:
            self._full_passes.append(time.monotonic() + delay)
            self._wake.notify()

    def _run(self) -> None:
        relist = time.monotonic() + self._relist_seconds
        while True:
            with self._wake:
                if not self._stale:
                    self._wake.wait(max(min([relist, *self._full_passes]) - time.monotonic(), 0))
                now = time.monotonic()
                everything = min([relist, *self._full_passes]) <= now
                self._full_passes = [due for due in self._full_passes if due > now]
                stale, self._stale = self._stale, set()
            if everything:
                relist = now + self._relist_seconds
            try:
                complete = self.converge(None if everything else stale)
            except Exception:
                log.exception("a pass failed")
                complete = False
            if not complete:
                self._schedule(RETRY_SECONDS)

    def converge(self, shares: set[str] | None = None) -> bool:
        """Bring the volumes of these Shares, or of all, up to date. False if some must be tried again."""
        volumes = self._volumes.all()
        by_share = defaultdict(list)
        for volume in volumes:
            by_share[volume.share].append(volume)
        self._shown = {volume: self._shown[volume] for volume in volumes if volume in self._shown}
        for share in self._sources.keys() - by_share.keys():
            self._follow(share, None)
        complete = True
        for share in by_share.keys() if shares is None else shares & by_share.keys():
            try:
                complete &= self._converge_share(share, by_share[share])
            except KubeError as error:
                # Neither a revocation nor a grant: the volumes stay as they are.
                log.warning("cannot decide on share %s: %s", share, error)
                complete = False
        return complete

    def _converge_share(self, share: str, volumes: list[Volume]) -> bool:
        self._lookups.require_settled()
        try:
            content = self._lookups.content(share)
        except UnusableShare as problem:
            self._follow(share, None)
            shown = [self._show(volume, None, str(problem)) for volume in volumes]
            return all(shown)
        except KubeError:
            # Rights can still be withdrawn while the source is unreadable.
            for volume in volumes:
                if not self._lookups.allowed(share, volume.namespace, volume.account):
                    self._show(volume, None, "access was withdrawn")
            raise
        self._follow(share, content.source)
        # Reviewed after the content was read, so nothing written after a revocation gets through.
        verdicts: dict[tuple[str, str], bool] = {}
        complete = True
        for volume in volumes:
            account = (volume.namespace, volume.account)
            if account not in verdicts:
                verdicts[account] = self._lookups.allowed(share, *account)
            complete &= self._show(volume, content if verdicts[account] else None, "access was withdrawn")
        return complete

    def _show(self, volume: Volume, content: Content | None, why_empty: str) -> bool:
        state = (content.source, content.version) if content else "empty"
        if self._shown.get(volume) == state:
            return True
        try:
            self._volumes.update(volume, content)
        except OSError as error:
            log.error("cannot write the volume of %s/%s: %s", volume.namespace, volume.pod, error)
            if self._shown.get(volume) != "failed":
                self._lookups.warn(volume, "FileSystemError", f"share {volume.share}: {error}")
            self._shown[volume] = "failed"
            return False
        outcome = (
            f"shows {content.source} at {content.version or 'no version'}" if content else f"is empty: {why_empty}"
        )
        log.info("the volume of %s/%s %s", volume.namespace, volume.pod, outcome)
        self._shown[volume] = state
        return True

    def _follow(self, share: str, source: Source | None) -> None:
        """Watch just the object that a Share points at, rather than every Secret of the cluster."""
        if share in self._sources and self._sources[share][0] != source:
            self._sources.pop(share)[1].stop()
        if source and share not in self._sources:
            watch = Watch(
                self._lookups.api,
                f"v1/{source.kind}",
                lambda _: self.recheck(share),
                namespace=source.namespace,
                fields=f"metadata.name={source.name}",
            )
            self._sources[share] = (source, watch.start())
