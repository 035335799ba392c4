"""The driver under check, and one pod's life with one of its volumes."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import pytest

from driverlab.scenario import CHECKED, CsiVolume, Handle, Lab, Probe, equals, satisfies, scenario

from . import leaks
from .leaks import SPEC

STARTING = ["CreateVolume", "ControllerPublishVolume", "NodeStageVolume", "NodePublishVolume"]
ENDING = ["NodeUnpublishVolume", "NodeUnstageVolume", "ControllerUnpublishVolume", "DeleteVolume"]
MARK = "driverlab-mark"


def contract(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return scenario(f"contract/{name}", title, components=[CHECKED], needs=("node-access", *needs), **more)


class Subject:
    def __init__(self, lab: Lab, volume: CsiVolume) -> None:
        self.lab, self.driver = lab, lab.component(CHECKED)
        lab.require(*self.driver.csi.needs)
        self.secrets = self.driver.set_up()
        self.volume = self.driver.filled(volume)
        self.inline = "csi" in (self.volume.volume or {})
        declared = lab.api.get("CSIDriver", self.driver.csi.driver) or {"spec": {}}
        if (mode := "Ephemeral" if self.inline else "Persistent") not in declared["spec"].get(
            "volumeLifecycleModes", ["Persistent"]
        ):
            pytest.skip(f"the CSIDriver object does not list the lifecycle mode {mode}")
        if not (usable := [pod.node for pod in self.driver.plugin_pods() if pod.node in lab.nodes]):
            pytest.skip("the driver runs on no node that takes ordinary pods")
        self.node = lab.node(usable[0])
        self.deadline = self.driver.deadline("volume", 45)
        self._numbers = itertools.count(1)

    def life(self, *, read_only: bool = False, beside: "Life | None" = None) -> "Life":
        return Life(self, f"user-{next(self._numbers)}", read_only, beside)

    def running(self, **options: Any) -> "Life":
        life = self.life(**options)
        life.is_running()
        return life


class Life:
    """Making one begins it: its claim and its pod are created, and nothing is waited for."""

    def __init__(self, subject: Subject, name: str, read_only: bool, beside: "Life | None") -> None:
        self.subject, self.lab, self.name = subject, subject.lab, name
        self.mounts_before = leaks.mount_points(subject).now()
        self.calls_before = len(subject.driver.calls().now())
        self.uids: list[str] = []
        self.claim: Handle | None = None
        self.volumes: list[str] = []
        volume = subject.volume
        self.source = copy.deepcopy(volume.volume or {})
        if beside and volume.persistent_volume:
            # A hand-written PersistentVolume stands for one thing, so all its pods share one claim.
            self.source = beside.source
        elif volume.claim:
            spec = dict(volume.claim)
            if volume.persistent_volume:
                spec["volumeName"] = self._apply(
                    "PersistentVolume", self.lab.unique(name), volume.persistent_volume
                ).name
                spec.setdefault("storageClassName", volume.persistent_volume.get("storageClassName", ""))
            self.claim = self._apply("PersistentVolumeClaim", name, spec)
            self.source = {"persistentVolumeClaim": {"claimName": name}}
        for source in self.source.values() if read_only else ():
            source["readOnly"] = True
        self._make_pod()

    def is_running(self) -> None:
        lab, expected = self.lab, set(self.subject.volume.expect_files)
        with lab.rule("A volume that has been published can be used.", SPEC):
            lab.eventually(self.pod.ready(), equals(True), within=self.subject.deadline)
            lab.eventually(
                self.files(),
                satisfies(f"including {sorted(expected)}", lambda files: expected <= files.keys()),
                within=10,
            )

    def files(self) -> Probe[dict[str, Any]]:
        changing = self.subject.volume.content == "changing"
        return self.pod.files("/data").map(lambda files: dict.fromkeys(files, "(changing)") if changing else files)

    def mark(self) -> bool:
        """Write a file, where the volume can be written, so that an empty one differs from a lost one."""
        return not self.pod.run("sh", "-c", f"echo {self.name} >/data/{MARK} && sync", check=False).status

    def still_has(self, files: dict[str, Any], *, disturbed_driver: bool = False) -> None:
        if disturbed_driver and self.subject.driver.csi.recreate_pods:
            self.lab.delete(self.pod)
            self.lab.eventually(self.pod.exists(), equals(False), within=self.subject.deadline)
            self._make_pod()
            self.is_running()
            files = self.lasting(files)
        self.lab.eventually(self.files(), equals(files), within=self.subject.deadline)

    def lasting(self, files: dict[str, Any]) -> dict[str, Any]:
        """What a pod wrote to an inline volume need not outlive its mount."""
        return {name: content for name, content in files.items() if name != MARK or not self.subject.inline}

    def calls(self) -> list[dict[str, Any]]:
        return self.subject.driver.calls().now()[self.calls_before :]

    def begin_ending(self) -> None:
        claims = self.lab.api.select("PersistentVolumeClaim", self.lab.namespace)
        own = [claim for claim in claims if claim["metadata"]["name"] in (self.name, f"{self.name}-volume-0")]
        self.volumes += filter(None, (claim["spec"].get("volumeName") for claim in own))
        self.lab.delete(*filter(None, (self.pod, self.claim)))

    def has_ended(self, *others: "Life") -> None:
        with self.lab.rule("A volume can be unpublished, whatever happened before.", SPEC):
            for life in (self, *others):
                self.lab.eventually(life.pod.exists(), equals(False), within=self.subject.deadline)
        leaks.check(self.subject, [self, *others])

    def end(self, *others: "Life") -> None:
        for life in (self, *others):
            life.begin_ending()
        self.has_ended(*others)

    def _make_pod(self) -> None:
        # By a selector, since a claim that waits for its first consumer needs the scheduler.
        selector = {
            "kubernetes.io/hostname": self.subject.node.field('metadata.labels["kubernetes.io/hostname"]').now()
        }
        self.pod = self.lab.pod(self.name, mounts={"/data": self.source}, nodeSelector=selector)
        self.uids.append(self.pod.field("metadata.uid").now())

    def _apply(self, kind: str, name: str, spec: dict[str, Any]) -> Handle:
        return self.lab.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
