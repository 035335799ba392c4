"""A node that is a QEMU guest."""

import json
import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail, write_atomically
from driverlab.providers.local import addresses, nodefiles, processes
from driverlab.providers.local.inside import control
from driverlab.providers.local.node import LocalNode
from driverlab.providers.local.vm import guest, qemu, seeding, ssh, units
from driverlab.providers.protocol import BALLAST, DISK_LINK, LONGEST_SERIAL, Restart
from driverlab.providers.spec import NodeSpec
from driverlab.waiting import poll

PLAN = "vm.json"
# A mount whose server has gone holds `sync` up for good, so the system's own disk comes first.
_SYNC = "sync -f /; sync; echo 1 >/sys/fs/cgroup/kubepods/cgroup.freeze; sync"
_FILL = """: >>"$0"
step=$(($(stat -f -c %a*%S "$0")))
while [ $step -ge 4096 ]; do
    fallocate -o "$(stat -c %s "$0")" -l $step "$0" || step=$((step / 8192 * 4096))
done"""


class VmNode(LocalNode):
    def prepare(self, spec: NodeSpec) -> None:
        wanted, plan = self.cluster.record.spec, self.cluster.addresses
        address, tools = plan.node(self.number), qemu.tools()
        commands = nodefiles.commands(self.name, address, spec.own_labels(), wanted.kubelet_root)
        self._write_files(
            self._common_files(spec, limits=True, oci_runtime="crun")
            | units.own_files(
                self.name, addresses.node_commands(plan, self.number), commands, emulated=qemu.is_emulated()
            )
            | ssh.make_keys(self.folder, address)
        )
        (self.folder / "guest").symlink_to(guest.image(wanted.kubernetes, wanted.packages))
        (self.folder / "shared").symlink_to(self.cluster.record.folder / "shared")
        (self.folder / "seed").symlink_to(self.cluster.record.folder / seeding.DISK)
        qemu.make_disk(tools, self.folder, qemu.SYSTEM, base=f"guest/{guest.DISK}", room=wanted.disk_of(spec))
        qemu.make_disk(tools, self.folder, qemu.IMAGES, base="seed")
        (self.folder / qemu.PLUGGED).mkdir()
        sizes = wanted.spare_disks_of(spec)
        spares = [f"{self.name}-{position + 1}"[-LONGEST_SERIAL:] for position in range(len(sizes))]
        for serial, size in zip(spares, sizes, strict=True):
            with (self.folder / qemu.PLUGGED / serial).open("xb") as file:
                file.truncate(size)
        write_atomically(self.folder / PLAN, json.dumps({"tools": str(tools), "spares": spares}))

    def boot(self) -> None:
        plan, programs = self.cluster.addresses, self.cluster.programs
        tap, mac = addresses.link_of(plan, self.number)
        machine_id = (self.folder / "files/etc/machine-id").read_text().strip()
        serials = sorted(path.name for path in (self.folder / qemu.PLUGGED).iterdir() if path.exists())
        self._ip(addresses.tap_commands(plan, self.number))
        argv = qemu.command(self._tools, name=self.name, machine_id=machine_id, tap=tap, mac=mac, serials=serials)
        programs.start(self.name, processes.in_folder(self.folder, argv), self.folder / "logs/boot.log")
        connecting = ssh.connecting(self._tools, self.folder, plan.node(self.number))
        programs.start(f"{self.cluster.name}/{self._connection}", connecting, self._connection_log)

    def start_runtime(self) -> None:
        def booted() -> bool:
            died = self.cluster.programs.died()
            if self.name in died:
                raise EnvironmentFailure(processes.obituary(self.name, died[self.name], self.folder / "logs/boot.log"))
            if (status := died.get(f"{self.cluster.name}/{self._connection}")) is not None:
                raise EnvironmentFailure(processes.obituary(self._connection, status, self._connection_log))
            return self._is_on()

        def failure() -> Exception:
            console = tail(self.logs()["boot"], 8)
            return EnvironmentFailure(f"The node {self.name} did not boot. Its console:\n{console}")

        poll(booted, 90, failure)
        self._start("containerd")
        # Until its clock is right, and its disks have their names.
        self.check("sh", "-ec", "chronyc waitsync 0 0.05 0 0.5; udevadm settle")

    def power_off(self) -> None:
        if self._is_on():
            with suppress(EnvironmentFailure):
                self.run(["sh", "-c", _SYNC], timeout=10)
        self.cut_power()

    def cut_power(self) -> None:
        try:
            if self._is_on():
                # containerd does not sync the images that it unpacks, and no pod could start from half of one.
                self.run(["fsfreeze", "--freeze", units.IMAGES])
        finally:
            for program in (f"{self.cluster.name}/{self._connection}", self.name):
                self.cluster.programs.stop(program)
            (self.folder / ssh.SOCKET).unlink(missing_ok=True)
            self._withdraw_route()
            self._ip([f"link del {addresses.link_of(self.cluster.addresses, self.number)[0]}"], check=False)

    def fill_disk(self) -> None:
        self.check("sh", "-c", _FILL, BALLAST)

    def spare_disks(self) -> list[str]:
        return [DISK_LINK + serial for serial in json.loads((self.folder / PLAN).read_text())["spares"]]

    def plug_disk(self, serial: str, file: Path) -> None:
        link = self.folder / qemu.PLUGGED / serial
        if os.path.lexists(link):
            raise EnvironmentFailure(f"{self.name} has the disk {serial} already.")
        link.symlink_to(file)
        if self._is_on():
            qemu.plug(self.folder, serial)
            self.check("udevadm", "wait", DISK_LINK + serial)

    def unplug_disk(self, serial: str) -> None:
        if (link := self.folder / qemu.PLUGGED / serial).is_symlink():
            link.unlink()
            if self._is_on():
                qemu.unplug(self.folder, serial)
                self.check("udevadm", "wait", "--removed", DISK_LINK + serial)

    def cached_files(self) -> list[Path]:
        return [(self.folder / "guest").readlink(), self._tools] if (self.folder / PLAN).exists() else []

    def erase(self) -> None:
        shutil.rmtree(self.folder)

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        if not self._is_on():
            raise EnvironmentFailure(f"The node {self.name} is not running.")
        return ssh.running(self._tools, self.folder, self._in_clean_environment(argv, terminal), terminal=terminal)

    def stop_kubelet(self) -> None:
        stop = f"if systemctl -q is-active kubelet; then : >{units.stop_mark('kubelet')}; fi; systemctl stop kubelet"
        self.check("sh", "-c", stop)

    def breakdown(self) -> str | None:
        for _, name, status, count in self._deaths():
            if count > control.MOST_RESTARTS:
                return processes.obituary(f"{name} on {self.name}", status, self.folder / f"logs/{name}.log")
        return None

    def restarts(self) -> list[Restart]:
        return [self._restart(*death) for death in self._deaths() if death[-1] <= control.MOST_RESTARTS]

    def _deaths(self) -> list[tuple[float, str, int, int]]:
        """Return the time, the program, its status, and the how-manieth death of that program it was."""
        found: list[tuple[float, str, int, int]] = []
        with suppress(FileNotFoundError):
            for line in (self.folder / "logs" / units.DEATHS).read_text().split("\n")[:-1]:
                when, name, how, detail = line.split()
                status = int(detail) if how == "exited" else -signal.Signals[f"SIG{detail}"]
                found.append((float(when), name, status, 1 + sum(death[1] == name for death in found)))
        return found

    def _is_on(self) -> bool:
        return (self.folder / ssh.SOCKET).exists()

    def _wait_for_recovery(self) -> None:
        """The kubelet's start takes longer than containerd's look at the containers of the boot before."""

    def _start(self, program: str) -> None:
        self.check("systemctl", "start", program)

    @cached_property
    def _tools(self) -> Path:
        return Path(json.loads((self.folder / PLAN).read_text())["tools"])

    @property
    def _connection(self) -> str:
        return f"ssh-{self.name}"

    @property
    def _connection_log(self) -> Path:
        return self.cluster.folder / f"logs/{self._connection}.log"
