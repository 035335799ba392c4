"""Beginning and ending lives, and what must be gone afterwards."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from driverlab.contracts.csi import looks, rules
from driverlab.contracts.csi.life import Life, Variant
from driverlab.contracts.csi.model import Breach, made_by
from driverlab.contracts.csi.subject import Subject
from driverlab.scenario import Call, Probe, equals

# The container runtime's own mounts come and go with every container, and the kubelet's with every pod.
RUNTIME = re.compile(r"/containerd/|/netns/|/kubernetes\.io~(?!csi/)|/volume-subpaths/|/volumeDevices/[^/]+/dev/")
POD_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SECONDS = 10
FOLDERS = 'find "$@" -xdev -mindepth 1 -maxdepth 3 -type d 2>/dev/null || :'


class Lives:
    """Knows the nodes' mounts from before the lives that are under way."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.reset()

    def reset(self) -> None:
        self._spoilt = False
        self._before = {node: Counter(self._mount_points(node).now()) for node in self.subject.nodes}

    def running(self, variant: Variant | None = None, **pod: Any) -> Life:
        return Life(self.subject, variant).start(**pod).is_running()

    def in_use(self) -> tuple[Life, dict[str, Any]]:
        """A running life whose volume has been written to, with what it holds."""
        life = self.running()
        return life, life.snapshot_of_content()

    def set_aside(self, life: Life) -> None:
        """After its failure, so that other lives can follow."""
        life.set_aside()
        self.ignore_leftovers()

    def ignore_leftovers(self) -> None:
        """From now on a mount counts as left only if its path names the volume."""
        self._spoilt = True

    def end(self, *lives: Life) -> None:
        """Delete their pods, then their claims, as a careful user would; then look for what is left."""
        running = [life for life in lives if life.has_pod]
        for life in running:
            life.begin_stopping()
        for life in running:
            life.has_stopped()
        for life in lives:
            life.begin_deleting()
        self.have_ended(*lives)

    def have_ended(self, *lives: Life) -> None:
        subject = self.subject
        deleted = [life for life in lives if life.is_deleted()]
        subject.monitor.catch_up()
        subject.judge_pending()
        for life in lives:
            self._volumes(life, retained=life not in deleted)
        for node in sorted({call["node"] for life in lives for call in life.calls(["NodePublishVolume"])}):
            self._mounts(node, lives)
            self._remains(node, deleted)
        self.search_logs()
        subject.clean_ends += 1

    def search_logs(self) -> None:
        for breach in self.subject.secrets.breaches():
            self.subject.report(breach)

    def _volumes(self, life: Life, *, retained: bool) -> None:
        done = [(call, answer) for call in life.calls() for answer in call.get("answers", []) if answer["code"] == "OK"]
        made = {made_by(answer): call for call, answer in done if call["method"] == "CreateVolume"}
        deleted = {call["request"]["volumeId"] for call, _ in done if call["method"] == "DeleteVolume"}
        for volume in () if retained else made.keys() - deleted:
            cause = "CreateVolume made a volume that nothing deletes."
            self.subject.report(Breach(rules.LEAKS_VOLUME, cause, made[volume], str(volume), fatal=False))

    def _mounts(self, node: str, lives: Sequence[Life]) -> None:
        uids = [uid for life in lives for uid in life.pod_uids]
        names = [*uids, *(volume for life in lives for volume in life.volume_ids())]

        def added(paths: list[str]) -> list[str]:
            new = sorted((Counter(paths) - self._before[node]).elements())
            # What a failed life left cannot be told from what a later one leaves, except by name.
            others = new if self._spoilt else [path for path in new if "/pods/" in path and POD_UID.search(path)]
            return [path for path in new if path not in others or any(name in path for name in names)]

        left = self._mount_points(node).map(added, f"the mounts left on {node}")
        unnamed = [path for path in left.now() if not any(name in path for name in names)]
        if unnamed and not self.subject.clean_ends and not self._mounts_again(node, lives[0]):
            self.subject.lab.note("The driver keeps a mount that its first volume brought, and the second did not.")
            return
        cause = "A mount that was made for the volume is still there after its end."
        self.subject.expect(rules.LEAKS_MOUNT, cause, left, equals([]), lambda: _calls(lives), within=SECONDS)

    def _mounts_again(self, node: str, like: Life) -> bool:
        """A driver may mount something once for all its volumes. A second life of the kind tells that from a leak."""
        before, life = Counter(self._mount_points(node).now()), Life(self.subject, like.variant)
        life.start(node, read_only=like.read_only).is_running().stop()
        life.begin_deleting()
        life.is_deleted()
        if Counter(self._mount_points(node).now()) - before:
            return True
        self.reset()
        return False

    def _remains(self, node: str, lives: Sequence[Life]) -> None:
        subject, names = self.subject, {volume for life in lives for volume in life.volume_ids()}
        if not names:
            return
        machine = subject.lab.node(node)
        known = {attachment for life in lives for attachment in life.loops}

        def own_files(text: str) -> list[str]:
            attached = looks.parse_loops(text).items()
            return [file for attachment, file in attached if attachment in known or any(name in file for name in names)]

        loops = machine.output("sh", "-c", looks.LOOPS).map(own_files, "the files of the loop devices that are left")
        cause = "A loop device of the volume is still there after its end."
        subject.expect(rules.LEAKS_LOOP, cause, loops, equals([]), lambda: _calls(lives), within=SECONDS)
        if roots := self._own_folders(node):
            folders = machine.output("sh", "-c", FOLDERS, "sh", *roots).map(
                lambda text: [path for path in text.splitlines() if path.rpartition("/")[2] in names],
                f"the folders left on {node}",
            )
            cause = "A folder that is named for the volume is still there after its end."
            subject.expect(rules.LEAKS_FOLDER, cause, folders, equals([]), lambda: _calls(lives), within=SECONDS)

    def _own_folders(self, node: str) -> list[str]:
        """The driver's own places on the node: not the kubelet's, and not the system's."""
        volumes = self.subject.driver.plugin_pod(node).manifest["spec"]["volumes"]
        paths = [volume["hostPath"]["path"].rstrip("/") for volume in volumes if "hostPath" in volume]
        targets = [call["request"].get("targetPath", "") for call in self.subject.driver.proxies.recorded()]
        return [
            path
            for path in paths
            if not path.startswith(("/dev", "/sys", "/proc"))
            and not path.endswith(("/pods", "/plugins"))
            and not any(target.startswith(f"{path}/") for target in targets)
        ]

    def _mount_points(self, node: str) -> Probe[list[str]]:
        mounts = self.subject.lab.node(node).mounts()
        return mounts.map(lambda found: [mount["path"] for mount in found if not RUNTIME.search(mount["path"])])


def _calls(lives: Sequence[Life]) -> list[Call]:
    return lives[0].calls() if len(lives) == 1 else []
