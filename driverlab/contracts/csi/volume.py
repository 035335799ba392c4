"""One volume's lifecycle: its claim, the pods that use it, and its end."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pytest

from driverlab.components.confining import DEFAULT_CLASS, WAS_DEFAULT_CLASS
from driverlab.contracts.csi import observe
from driverlab.contracts.csi.calls import ENDING, OPPOSITES, STARTING, path_of, volumes_of
from driverlab.contracts.csi.rules.data import MARK, NESTED, OURS
from driverlab.contracts.csi.target import CsiTarget
from driverlab.errors import UsageError
from driverlab.kube import Object, Unreachable, condition, name_of
from driverlab.scenario import Call, CannotObserve, Handle, Pod, Probe, equals, one_of, sampled
from driverlab.scenario.cluster.mounts import Mount
from driverlab.waiting import slowdown

DIRECTORY, DEVICE = "/data", "/dev/data"
HOSTNAME = "kubernetes.io/hostname"
CLASS = "storage.k8s.io/v1/StorageClass"
CONTENT_SECONDS = 10
WRITE_BLOCK = 'echo "$0" | dd of="$2" bs=4096 conv=sync,fsync'
# Some filesystems have no directories.
WRITE_FILES = f"""
cd "$2" && echo "$0" | dd of={MARK} conv=fsync && sync . || exit 1
if [ "$1" = tree ] && mkdir -p {OURS}tree/inner && echo "$0" | dd of={NESTED} conv=fsync &&
  sync {OURS}tree/inner {OURS}tree .
then echo nested; elif [ -e {OURS}tree ]; then rm -rf {OURS}tree && sync .; fi
"""


@dataclass(frozen=True)
class Variant:
    """How a volume differs from the sample."""

    claim: Object = field(default_factory=dict)
    storage_class: Object = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)


class Volume:
    """Making one creates its claim, and waits for nothing. With `sharing`, it uses another one's claim."""

    def __init__(self, target: CsiTarget, variant: Variant | None = None, *, sharing: "Volume | None" = None) -> None:
        target.before_any_volume()
        target.before_a_volume()
        self.target, self.lab, self.name = target, target.lab, f"user-{next(target.numbers)}"
        volume = target.sample
        self.source = copy.deepcopy(volume.volume or {})
        self.block = target.is_block
        self.node = target.node.name
        self.claim: Handle | None = None
        self.volume_name: str | None = None
        self.identifiers: list[str] = []
        self.pod_uids: list[str] = []
        self.loops: set[str] = set()
        """The attachments of loop devices whose file was named for the volume. It may be renamed before its end."""
        self.written: dict[str, str] = {}
        """The files that its pods have written and synced."""
        self._pod: Pod | None = None
        self.binds_at_once = self.read_only = False
        self.variant = variant
        self._lost_at = 0.0
        if sharing:
            self.source, self.node = copy.deepcopy(sharing.source), sharing.node
        elif volume.claim:
            self._make_claim(variant or Variant())

    @property
    def pod(self) -> Pod:
        assert self._pod
        return self._pod

    @property
    def marked(self) -> str | None:
        return self.written.get(MARK)

    @property
    def has_pod(self) -> bool:
        return self._pod is not None

    @property
    def awaits_binding(self) -> bool:
        """Whether its claim must be bound before a pod can be placed."""
        return self.binds_at_once and not self.volume_name

    def calls(self, methods: Sequence[str] = ()) -> list[Call]:
        """Return this volume's calls."""
        calls = self.target.calls_about(self.identifiers)
        return [call for call in calls if call["method"] in methods] if methods else calls

    def last(self, method: str) -> Call:
        """The latest call of this method that succeeded."""
        self.target.monitor.catch_up()
        return [call for call in self.calls([method]) if call.get("code") == "OK"][-1]

    def volume_ids(self) -> list[str]:
        return sorted({volume for call in self.calls() for volume in volumes_of(call)})

    def own_ids(self) -> list[str]:
        """Without those of its snapshots and clones, whose calls name it too, and of a claim that it only shares."""
        deleted = {call["request"]["volumeId"] for call in self.calls(["DeleteVolume"]) if call.get("code") == "OK"}
        inline = self.calls(["NodePublishVolume"]) if self.target.inline else []
        made = [call for call in self.calls(["CreateVolume"]) if volumes_of(call) & deleted]
        return sorted({name for call in (*made, *inline) for name in volumes_of(call)})

    def mounts(self) -> list[Mount]:
        """Return the mounts at its target, as its node has them, the topmost last."""
        return observe.beneath(self.lab.node(self.node).mounts().now(), path_of(self.last("NodePublishVolume")))

    def start(self, node: str | None = None, *, read_only: bool = False, sub_path: str = "", **spec: Any) -> "Volume":
        """Create a pod that uses the volume. Only a claim that binds at once is waited for, to learn where it is."""
        if self.awaits_binding:
            self.is_bound()
        if self.binds_at_once and not self.pod_uids:
            self.node = next(iter(self.reachable_nodes()), self.node)
        self.node, self.read_only, source = node or self.node, read_only, copy.deepcopy(self.source)
        for each in source.values() if read_only else ():
            each["readOnly"] = True
        # By a selector, since a claim that waits for its first consumer needs the scheduler.
        labels = (self.lab.api.get("v1/Node", self.node) or {})["metadata"]["labels"]
        name = f"{self.name}-{len(self.pod_uids) + 1}" if self.pod_uids else self.name
        # A network and a token of its own are much of what a pod costs an emulated node.
        spec = {"hostNetwork": True, "automountServiceAccountToken": False, **spec} if slowdown() > 1 else spec
        manifest = self.lab.pod_manifest(
            name, mounts={DIRECTORY: source}, nodeSelector={HOSTNAME: labels[HOSTNAME]}, **spec
        )
        container = manifest["spec"]["containers"][0]
        if self.block:
            container["volumeDevices"] = [{"name": container.pop("volumeMounts")[0]["name"], "devicePath": DEVICE}]
        elif sub_path:
            container["volumeMounts"][0]["subPath"] = sub_path
        self._pod = Pod(self.lab, self.lab.create(manifest))
        self.pod_uids.append(self._uid(self.pod))
        self.identifiers.append(self.pod_uids[-1])
        return self

    def is_bound(self) -> None:
        assert self.claim
        phase = self.claim.field("status.phase")
        self.target.wait("use", "the claim is never bound", phase, equals("Bound"), self._starting)
        self._learn_volume()

    def is_running(self, *, filled: bool = True) -> "Volume":
        target = self.target
        target.wait("use", "the pod never starts", self.pod.ready(), equals(True), self._starting)
        self._learn_volume()
        target.asked.usable.add(target.sample.name)
        target.monitor.catch_up()
        target.record_answers()
        self._learn_loops()
        if filled and target.sample.expect_files:
            self.observe_file_names("retry" if target.done else "clean", within=CONTENT_SECONDS)
        return self

    def observe_file_names(self, occasion: str, *, within: float = 0) -> None:
        names, expected = self.content().map(sorted), self.target.sample.expect_files
        self.target.observe(
            "file names", names, within=within, expected=expected, occasion=occasion, ids=self.identifiers
        )

    def runs_again(self) -> None:
        """After its node has booted. The pod's status may be the old one, so a command in it is the proof."""
        self.target.component.wait_until_ready()
        answers = sampled(f"whether {self.pod.label} runs again", self._runs, every=0.3)
        self.target.wait("use", "the pod never starts again", answers, equals(True), self._starting)

    def reachable_nodes(self) -> list[str]:
        """The driver's nodes on which the bound volume can be used."""
        volume = self.volume_name and self.lab.api.get("v1/PersistentVolume", self.volume_name)
        terms = volume["spec"].get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms") if volume else None
        labels = {name_of(node): node["metadata"]["labels"] for node in self.lab.api.select("v1/Node")}
        return [name for name in self.target.nodes if not terms or any(_fits(term, labels[name]) for term in terms)]

    def access_modes(self) -> list[str]:
        volume = self.volume_name and self.lab.api.get("v1/PersistentVolume", self.volume_name)
        # The kubelet takes an inline volume as ReadWriteOnce.
        return list(volume["spec"]["accessModes"]) if volume else ["ReadWriteOnce"]

    def content(self) -> Probe[dict[str, Any]]:
        """The volume's files; of a block volume, its first line."""
        if self.block:
            start = self.pod.output(
                "sh", "-c", f"dd if={DEVICE} bs=4096 count=1 iflag=direct of=/tmp/start && cat /tmp/start"
            )
            return start.map(
                lambda text: {MARK: text.partition("\0")[0]} if text[:1] != "\0" else {},
                f"the start of {self.name}'s device",
            )
        changing = self.target.sample.content == "changing"
        files = self.pod.files(DIRECTORY)
        return files.map(
            lambda found: {k: "(changing)" if changing and not k.startswith(OURS) else v for k, v in found.items()}
        )

    def mark(self, text: str = "", *, tree: bool = True) -> bool:
        """Write and sync a line, and a tree that holds it again. Return False if the volume cannot be written."""
        line = text or f"{self.lab.namespace} {self.name}"
        try:
            script, path = (WRITE_BLOCK, DEVICE) if self.block else (WRITE_FILES, DIRECTORY)
            done = self.pod.run("sh", "-c", script, line, "tree" if tree else "file", path, check=False)
        except Unreachable:
            if dead := self.target.dead_mounts():
                self.target.record_dead(
                    "content", "\n".join(dead), across="restart", before={MARK: line}, ids=self.identifiers
                )
            raise
        if not done.status:
            self.written = dict.fromkeys([MARK, *([NESTED] if "nested" in done.text else [])], f"{line}\n")
        return not done.status

    def snapshot_of_content(self) -> dict[str, Any]:
        """Mark the volume, and give what it then holds."""
        self.mark()
        if not (content := self.content().now()):
            self.target.not_checked("the volume's content, since it is empty and cannot be written")
        return content

    def observe_content(self, across: str, before: Mapping[str, Any], foreign: Sequence[str] = ()) -> None:
        """Record its files, with those from before an event, and the marks that were written to other volumes."""
        about: dict[str, Any] = {"across": across, "before": before, "foreign": foreign, "ids": self.identifiers}
        about["traced"] = [each for each in self.target.traced if each["verb"] in ("run", "remove", "open", "rename")]
        self.target.observe("content", self.content(), within=CONTENT_SECONDS, **about)

    def lasting(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """What a pod wrote to a volume of its own need not outlive it."""
        return {
            name: data for name, data in content.items() if not (name.startswith(OURS) and self.target.sample.volume)
        }

    def begin_stopping(self) -> None:
        self._learn_volume()
        self.lab.delete(self.pod)

    def has_stopped(self, *, alone: bool = True) -> None:
        """The pod is gone, and unless another uses the volume, so are its staging and its attachment."""
        target = self.target
        target.wait("release", "the pod never ends", self.pod.exists(), equals(False), self._ending)
        self._pod = None
        if alone:
            undone = sampled(f"what is left to undo of {self.name}", self._left_to_undo, every=0.05)
            target.wait("release", "the volume is never released", undone, equals([]), self._ending)
            if self.calls(["ControllerUnpublishVolume"]):
                target.on_detached(self.volume_ids())

    def stop(self, *, alone: bool = True) -> None:
        self.begin_stopping()
        self.has_stopped(alone=alone)

    def forget_lost_node(self) -> None:
        """Nothing on the pod's node will ever be undone. Kubernetes deletes the pod once it has noticed the loss."""
        self.lab.eventually(self.pod.exists(), equals(False), within=120)
        self._pod, self._lost_at = (
            None,
            max(call["began"] for call in self.calls(["NodeStageVolume", "NodePublishVolume"])),
        )

    def begin_deleting(self) -> None:
        if self.claim:
            self._learn_volume()
            self.lab.delete(self.claim)

    def is_deleted(self) -> bool:
        """Wait until its PersistentVolume has gone. Return False if the volume was retained."""
        self._learn_volume()
        if not self.volume_name:
            return True
        volume = self.lab.object("v1/PersistentVolume", self.volume_name)
        retained = volume.field("spec.persistentVolumeReclaimPolicy").now() == "Retain"
        symptom = "the volume is never deleted"
        if retained:
            self.target.wait("release", symptom, volume.field("status.phase"), one_of("Released", None), self._ending)
            self.lab.delete(volume)
        self.target.wait("release", symptom, volume.exists(), equals(False), self._ending)
        return not retained

    def set_aside(self) -> None:
        """After its failure: keep its calls from the driver, and from the holds of other volumes."""
        if identifiers := self.volume_ids():
            self.target.ignore(identifiers)
        self.lab.delete(*filter(None, (self._pod, self.claim)))

    def is_ready(self) -> bool:
        """Say whether its pod runs, and is not being deleted."""
        pod = self.pod.state().now()
        return bool(pod and condition(pod, "Ready") and not pod["metadata"].get("deletionTimestamp"))

    def _runs(self) -> bool:
        with suppress(CannotObserve):
            return self.pod.output("true").now() == ""
        return False

    def _starting(self) -> list[Call]:
        """A detach that is still under way keeps the volume from its next node."""
        detaching = [call for call in self.calls(["ControllerUnpublishVolume"])[-1:] if "ended" not in call]
        return [*detaching, *self._current(STARTING)]

    def _ending(self) -> list[Call]:
        return self._current(ENDING)

    def _current(self, methods: Sequence[str]) -> list[Call]:
        """The calls of this sort since the last of the other, which made earlier ones void."""
        calls = self.calls([*STARTING, *ENDING])
        turn = max(
            (call["began"] for call in calls if call["method"] not in methods and call["method"] != "CreateVolume"),
            default=0,
        )
        return [call for call in calls if call["method"] in methods and call["began"] > turn]

    def _left_to_undo(self) -> list[str]:
        undoing = {method: OPPOSITES[method] for method in ("ControllerPublishVolume", "NodeStageVolume")}
        left = set()
        for call in (call for call in self.calls() if call.get("code") == "OK" and call["began"] > self._lost_at):
            place = call["request"].get("nodeId", call["node"])
            if call["method"] in undoing:
                left.add(f"{undoing[call['method']]} on {place}")
            left.discard(f"{call['method']} on {place}")
        return sorted(left)

    def _learn_volume(self) -> None:
        if self.volume_name or not (self.claim or (self._pod and "ephemeral" in self.source)):
            return
        name = self.claim.name if self.claim else f"{self.pod.name}-volume-0"
        claim = self.lab.api.get("v1/PersistentVolumeClaim", name, self.lab.namespace)
        self.volume_name = claim and claim["spec"].get("volumeName")  # type: ignore[assignment]
        if self.volume_name and (volume := self.lab.api.get("v1/PersistentVolume", self.volume_name)):
            self.identifiers.append(f'"{volume["spec"].get("csi", {}).get("volumeHandle", self.volume_name)}"')

    def _learn_loops(self) -> None:
        files = observe.parse_loops(self.lab.node(self.node).output("sh", "-c", observe.LOOPS).now())
        names = self.volume_ids() if files else []
        self.loops |= {attachment for attachment, file in files.items() if any(name in file for name in names)}

    def _make_claim(self, variant: Variant) -> None:
        volume = self.target.sample
        spec = {**(volume.claim or {}), **variant.claim}
        if volume.persistent_volume:
            spec["volumeName"] = self._apply(
                "PersistentVolume", self.lab.unique(self.name), volume.persistent_volume
            ).name
            spec.setdefault("storageClassName", volume.persistent_volume.get("storageClassName", ""))
            self.binds_at_once = True
        elif storage_class := class_of(self.target):
            self.binds_at_once = storage_class.get("volumeBindingMode") != "WaitForFirstConsumer"
            spec["storageClassName"] = name_of(storage_class)
            if variant.storage_class or variant.parameters:
                changes = {"metadata": {"name": self.lab.unique(self.name)}, **variant.storage_class}
                # The provisioner refuses a class that names its filesystem by the older key too.
                older = "fstype" if "csi.storage.k8s.io/fstype" in variant.parameters else None
                own = {key: value for key, value in storage_class.get("parameters", {}).items() if key.lower() != older}
                changes["parameters"] = {**own, **variant.parameters}
                spec["storageClassName"] = self.lab.apply({**storage_class, **changes}).name
        self.claim = self._apply("PersistentVolumeClaim", self.name, spec)
        # A provisioner names a volume after its claim's uid, or the start of that.
        self.identifiers.append(self._uid(self.claim)[:8])
        self.source = {"persistentVolumeClaim": {"claimName": self.name}}

    def _apply(self, kind: str, name: str, spec: Object) -> Handle:
        return self.lab.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})

    def _uid(self, handle: Handle) -> str:
        return str((self.lab.api.current(handle.manifest) or {})["metadata"]["uid"])


def class_of(target: CsiTarget) -> Object | None:
    """The StorageClass of the sample claim: the one that it names, or the default."""
    name = (target.sample.claim or {}).get("storageClassName")
    default = WAS_DEFAULT_CLASS if target.lab.cluster.is_borrowed else DEFAULT_CLASS
    for each in target.lab.api.select(CLASS):
        if name_of(each) == name or (name is None and each["metadata"].get("annotations", {}).get(default) == "true"):
            if target.lab.cluster.is_borrowed and each["provisioner"] != target.driver.csi.driver:
                raise UsageError(f"The sample's StorageClass {name} is for another driver, {each['provisioner']}.")
            return each
    if name is None and target.lab.cluster.is_borrowed:
        raise UsageError(
            "The sample claim would get the cluster's default StorageClass.", "Give it a storageClassName."
        )
    return None


def require_provisioned(target: CsiTarget) -> None:
    if not target.sample.claim or target.sample.persistent_volume:
        pytest.skip("not offered: the sample volume is not a claim that is provisioned")


def _fits(term: Object, labels: Mapping[str, str]) -> bool:
    expressions = [each for each in term.get("matchExpressions", []) if each["operator"] == "In"]
    return all(labels.get(each["key"]) in each["values"] for each in expressions)
