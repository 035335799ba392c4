"""Starting and ending volumes, and looking for what they leave behind."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from driverlab.contracts.csi import observe
from driverlab.contracts.csi.backend import Backend
from driverlab.contracts.csi.calls import made_by, path_of, volumes_of
from driverlab.contracts.csi.target import CsiTarget
from driverlab.contracts.csi.volume import Variant, Volume
from driverlab.scenario import Probe

# The container runtime's own mounts come and go with every container, and the kubelet's with every pod.
RUNTIME = re.compile(
    r"/containerd/|/containers/storage/|/netns/|/kubernetes\.io~(?!csi/)|/volume-subpaths/|/volumeDevices/[^/]+/dev/"
)
POD_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SECONDS = 10
DIRECTORIES = 'find "$@" -xdev -mindepth 1 -maxdepth 3 -type d 2>/dev/null || :'


class VolumeSet:
    """Knows the nodes' mounts from before the volumes that are under way."""

    def __init__(self, target: CsiTarget) -> None:
        self.target, self.backend = target, Backend(target)
        self.reset()

    def reset(self) -> None:
        self._by_name_only = False
        self._before = {node: Counter(self.mount_points(node).now()) for node in self.target.nodes}

    def running(self, variant: Variant | None = None, **pod: Any) -> Volume:
        return Volume(self.target, variant).start(**pod).is_running()

    def in_use(self) -> tuple[Volume, dict[str, Any]]:
        """Return a running volume that has been written to, with what it holds."""
        volume = self.running()
        return volume, volume.snapshot_of_content()

    def set_aside(self, volume: Volume) -> None:
        """After its failure, so that other volumes can follow."""
        volume.set_aside()
        self.ignore_leftovers()

    def ignore_leftovers(self) -> None:
        """From now on a mount counts as left only if its path names the volume."""
        self._by_name_only = True

    def end(self, *volumes: Volume) -> None:
        """Delete their pods, then their claims, as a careful user would; then look for what is left."""
        running = [volume for volume in volumes if volume.has_pod]
        for volume in running:
            volume.begin_stopping()
        for volume in running:
            volume.has_stopped()
        for volume in volumes:
            volume.begin_deleting()
        self.have_ended(*volumes)

    def have_ended(self, *volumes: Volume) -> None:
        target = self.target
        deleted = [volume for volume in volumes if volume.is_deleted()]
        target.monitor.catch_up()
        target.record_answers()
        for volume in volumes:
            self._volumes(volume, retained=volume not in deleted)
        for node in sorted({call["node"] for volume in volumes for call in volume.calls(["NodePublishVolume"])}):
            self._mounts(node, volumes)
            self._remains(node, deleted)
        self.backend.observe_ended([name for volume in deleted for name in volume.own_ids()])
        self.search_logs()
        target.clean_ends += 1

    def search_logs(self) -> None:
        self.target.secrets.search(self.target)

    def _volumes(self, volume: Volume, *, retained: bool) -> None:
        answers = [(call, answer) for call in volume.calls() for answer in call.get("answers", [])]
        done = [(call, answer) for call, answer in answers if answer["code"] == "OK"]
        made = {made_by(answer) for call, answer in done if call["method"] == "CreateVolume"}
        deleted = {call["request"]["volumeId"] for call, _ in done if call["method"] == "DeleteVolume"}
        if not retained:
            self.target.record("deletion", deleted, made=made, ids=volume.identifiers)

    def _mounts(self, node: str, volumes: Sequence[Volume]) -> None:
        uids = [uid for volume in volumes for uid in volume.pod_uids]
        names = [*uids, *(name for volume in volumes for name in volume.volume_ids())]

        def added(paths: list[str]) -> list[str]:
            new = sorted((Counter(paths) - self._before[node]).elements())
            # What a failed volume left cannot be told from what a later one leaves, except by name.
            others = new if self._by_name_only else [path for path in new if "/pods/" in path and POD_UID.search(path)]
            return [path for path in new if path not in others or any(name in path for name in names)]

        left = self.mount_points(node).map(added, f"the mounts left on {node}")
        unnamed = [path for path in left.now() if not any(name in path for name in names)]
        # The bystander has brought what a driver mounts once for all, so after a fault nothing is excused.
        is_excusable = not self.target.clean_ends and not (self.target.done and self.target.bystander_ids)
        if unnamed and is_excusable and not self._mounts_again(node, volumes[0]):
            self.target.lab.note("The driver keeps a mount that its first volume brought, and the second did not.")
            return
        self.target.observe("mounts left", left, within=SECONDS, ids=_identifiers(volumes))

    def _mounts_again(self, node: str, like: Volume) -> bool:
        """A driver may mount something once for all its volumes. A second volume of the kind tells that from a leak."""
        before, volume = Counter(self.mount_points(node).now()), Volume(self.target, like.variant)
        volume.start(node, read_only=like.read_only).is_running().stop()
        volume.begin_deleting()
        volume.is_deleted()
        if Counter(self.mount_points(node).now()) - before:
            return True
        self.reset()
        return False

    def _remains(self, node: str, volumes: Sequence[Volume]) -> None:
        target, names = self.target, {name for volume in volumes for name in volume.volume_ids()}
        if not names:
            return
        machine = target.lab.node(node)
        known = {attachment for volume in volumes for attachment in volume.loops}

        def own_files(text: str) -> list[str]:
            attached = observe.parse_loops(text).items()
            return [file for attachment, file in attached if attachment in known or any(name in file for name in names)]

        loops = machine.output("sh", "-c", observe.LOOPS).map(own_files, "the files of the loop devices that are left")
        target.observe("loop devices left", loops, within=SECONDS, ids=_identifiers(volumes))
        if roots := self.own_directories(node):
            directories = machine.output("sh", "-c", DIRECTORIES, "sh", *roots).map(
                lambda text: [path for path in text.splitlines() if path.rpartition("/")[2] in names],
                f"the directories left on {node}",
            )
            target.observe("directories left", directories, within=SECONDS, ids=_identifiers(volumes))

    def own_directories(self, node: str) -> list[str]:
        """The driver's own places on the node: not the kubelet's, and not the system's."""
        volumes = self.target.driver.plugin_pod(node).manifest["spec"]["volumes"]
        paths = [volume["hostPath"]["path"].rstrip("/") for volume in volumes if "hostPath" in volume]
        targets = [call["request"].get("targetPath", "") for call in self.target.driver.proxies.recorded()]
        return [
            path
            for path in paths
            if not path.startswith(("/dev", "/sys", "/proc"))
            and not path.endswith(("/pods", "/plugins"))
            and not any(target.startswith(f"{path}/") for target in targets)
        ]

    def mount_points(self, node: str) -> Probe[list[str]]:
        mounts = self.target.lab.node(node).mounts()
        return mounts.map(lambda found: [mount["path"] for mount in found if self._could_be_drivers(mount["path"])])

    def _could_be_drivers(self, path: str) -> bool:
        """In a borrowed cluster the other drivers' mounts come and go too."""
        if RUNTIME.search(path) or not self.target.lab.cluster.is_borrowed:
            return not RUNTIME.search(path)
        calls = self.target.driver.proxies.recorded()
        places = [f"/kubernetes.io/csi/{self.target.driver.csi.driver}/", *filter(None, map(path_of, calls))]
        return any(part in path for part in (*places, *self._host_paths, *(n for c in calls for n in volumes_of(c))))

    @cached_property
    def _host_paths(self) -> list[str]:
        root = self.target.node.kubelet_root
        return [
            f"{path}/" for path in self.own_directories(self.target.node.name) if not f"{root}/".startswith(f"{path}/")
        ]


def _identifiers(volumes: Sequence[Volume]) -> list[str]:
    return volumes[0].identifiers if len(volumes) == 1 else []
