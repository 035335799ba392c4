"""A node that is a container: namespaces and cgroups on the host's kernel."""

import json
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from driverlab.errors import EnvironmentFailure
from driverlab.files import write_atomically
from driverlab.providers import filesystems, loop_cleanup, tuning
from driverlab.providers.local import addresses, cgroups, host, nodefiles, processes, runtime, storage
from driverlab.providers.local.inside import control, erasing, halting
from driverlab.providers.local.node import LocalNode, NodesCluster
from driverlab.providers.local.nodefiles import LOGS
from driverlab.providers.protocol import BALLAST, DISK_LINK, SHARED_FOLDER, Restart
from driverlab.providers.spec import NodeSpec
from driverlab.toolchain.linking import ROOT_LINKS
from driverlab.waiting import poll


class ContainerNode(LocalNode):
    def __init__(self, cluster: NodesCluster, number: int) -> None:
        super().__init__(cluster, number)
        self.programs = processes.Processes(self.folder, f"The node {self.name}")

    def prepare(self, spec: NodeSpec) -> None:
        environment, plan = self.cluster.record.folder, self.cluster.addresses
        footprint, wanted, layout = self.cluster.footprint(), self.cluster.record.spec, cgroups.layout()
        oci_runtime = runtime.oci_runtime(limits=footprint.limits, unified=layout.unified)
        files = self._common_files(spec, limits=footprint.limits, oci_runtime=oci_runtime)
        self._write_files(files | nodefiles.bare_system())
        size, spares = wanted.disk_of(spec), wanted.spare_disks_of(spec)
        if missing := host.why_no_disks():
            disks: dict[str, object] = {"memory_disk": size}
            if spares:
                raise EnvironmentFailure(f"Cannot give {self.name} spare disks: {missing}.")
        else:
            storage.make_disks(self.folder / storage.FOLDER, size, spares)
            folder = str(self.folder / storage.FOLDER)
            disks = {"disks": folder, "spares": spares, "shared": SHARED_FOLDER, "ballast": BALLAST}
        binds = {LOGS[1:]: str(self.folder / "logs"), SHARED_FOLDER[1:]: str(environment / "shared")}
        # In a user namespace, an overlay on a tmpfs cannot delete a directory, so some images could not be unpacked.
        if host.rootless() and filesystems.kind_at(self.folder) in filesystems.KINDS:
            (self.folder / erasing.IMAGES).mkdir()
            binds["var/lib/containerd"] = str(self.folder / erasing.IMAGES)
        boot = {
            **disks,
            **addresses.link_plan(plan, self.number),
            "name": self.name,
            "labels": spec.own_labels(),
            "ip": processes.ip_command(),
            "rootless": host.rootless(),
            "devices": host.devices(),
            "hierarchies": layout.hierarchies,
            "controllers": layout.unified and footprint.limits,
            "cgroups": [str(cgroups.make(Path(parent, self.name))) for parent in footprint.cgroups],
            "system": str(nodefiles.system_folder(wanted.kubernetes, oci_runtime)),
            "disk": str(self._disk),
            "links": {**ROOT_LINKS, "var/run": "../run", "etc/mtab": "/proc/self/mounts", "opt/cni/bin": "/usr/bin"},
            "binds": binds,
        }
        write_atomically(self.folder / "boot.json", json.dumps(boot))

    def boot(self) -> None:
        self.cluster.programs.start(
            self.name, processes.first_process("node", self.folder), self.folder / "logs/boot.log"
        )

    def start_runtime(self) -> None:
        def booted() -> bool:
            if (status := self.cluster.programs.died().get(self.name)) is not None:
                raise EnvironmentFailure(processes.obituary(self.name, status, self.folder / "logs/boot.log"))
            return self.programs.answering()

        poll(booted, 30, lambda: EnvironmentFailure(f"The node {self.name} did not boot."), every=0.02)
        self._start("containerd")

    def unpack_base_image(self) -> None:
        # If this fails, the first pod pulls it as usual.
        image = f"{addresses.REGISTRY[0]}:{addresses.REGISTRY[1]}/library/busybox:latest"
        self.run(["ctr", "--namespace=k8s.io", "images", "pull", "--plain-http", image])

    def power_off(self) -> None:
        halting.halt([self.folder])
        self.cluster.programs.stop(self.name, signal.SIGTERM)
        self._withdraw_route()
        for parent in self.cluster.footprint().cgroups:
            cgroups.remove(Path(parent, self.name))
        # Only now is its disk unmounted, and fit to be mounted again.
        storage.release(self.folder.glob(storage.FOLDER))
        loop_cleanup.remove_noted(self.cluster.record.folder, self.name)

    def cut_power(self) -> None:
        try:
            self.programs.ask("cut_power")
        finally:
            self.power_off()

    def fill_disk(self) -> None:
        self.programs.ask("fill_disk", ballast=BALLAST)

    def spare_disks(self) -> list[str]:
        count = len(self._boot_plan().get("spares", []))
        return [f"{DISK_LINK}{self.name}-{position + 1}" for position in range(count)]

    def cached_files(self) -> list[Path]:
        plan = self._boot_plan() if (self.folder / "boot.json").exists() else None
        return [Path(plan["system"]), Path(plan["ip"][-1])] if plan else []

    def has_disks(self) -> bool:
        return (self.folder / storage.FOLDER).exists()

    def erase(self) -> None:
        inside = self.cluster.programs.entering("mount")
        if self._boot_plan().get("memory_disk"):
            # Not checked: a node that never booted has no mount.
            subprocess.run([*inside, "umount", self._disk], capture_output=True)
        subprocess.run([*inside, "rm", "-rf", self._disk, self.folder / erasing.IMAGES], check=True)
        shutil.rmtree(self.folder)

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        entering = self.programs.entering("mount", "uts", "ipc", "net", "pid", "cgroup")
        return [*self._joining(), *entering, *self._in_clean_environment(argv, terminal)]

    def stop_kubelet(self) -> None:
        self.programs.stop("kubelet")

    def power_on(self) -> None:
        for parent in self.cluster.footprint().cgroups:
            cgroups.make(Path(parent, self.name))
        super().power_on()

    def breakdown(self) -> str | None:
        for name, status in self.programs.died().items() if self.programs.answering() else ():
            return processes.obituary(f"{name} on {self.name}", status, self.folder / f"logs/{name}.log")
        return None

    def restarts(self) -> list[Restart]:
        with suppress(FileNotFoundError):
            lines = (self.folder / "logs" / control.RESTARTS).read_text().split("\n")[:-1]
            return [self._restart(*json.loads(line)) for line in lines]
        return []

    def _is_on(self) -> bool:
        return self.programs.answering()

    @property
    def _disk(self) -> Path:
        return self.cluster.memory / self.name

    def _joining(self) -> list[str]:
        """Return the start of a command that joins the cgroup which keeps the node from the host's disks."""
        plan = self._boot_plan()
        for cgroup in map(Path, [] if plan["rootless"] else plan["cgroups"]):
            if not plan["hierarchies"] or (cgroup / "devices.list").exists():
                processes_file = cgroup / ("system" if plan.get("controllers") else "") / "cgroup.procs"
                return ["/bin/sh", "-c", 'echo 0 >"$0" && exec "$@"', str(processes_file)]
        return []

    def _wait_for_recovery(self) -> None:
        argv = [sys.executable, "-m", f"{__package__}.cri", f"{self.programs.root()}{nodefiles.SOCKET}"]
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as asking:
            try:
                poll(
                    lambda: asking.poll() is not None or self._fail_if_broken(),
                    60,
                    lambda: EnvironmentFailure(f"containerd does not answer on {self.name}."),
                    every=0.03,
                )
            finally:
                asking.kill()

    def _boot_plan(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "boot.json").read_text()))

    def _start(self, program: str) -> None:
        address, root = self.cluster.addresses.node(self.number), self.cluster.record.spec.kubelet_root
        argv = nodefiles.commands(self.name, address, self._boot_plan()["labels"], root)[program]
        self.programs.start(program, argv, f"{LOGS}/{program}.log", **tuning.GO_VARIABLES)
