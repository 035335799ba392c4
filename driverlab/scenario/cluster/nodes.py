"""Handles on nodes: looking inside them, and their faults."""

import subprocess

from driverlab.files import tail
from driverlab.kube import Object, Output
from driverlab.providers import readiness
from driverlab.providers.protocol import BALLAST, Capability, Machine
from driverlab.providers.recovery import Recovery
from driverlab.scenario.checks.probes import Probe, observed, sampled
from driverlab.scenario.cluster.disks import Disk
from driverlab.scenario.cluster.folders import files_probe
from driverlab.scenario.cluster.handles import CommandFailed, Handle
from driverlab.scenario.cluster.mounts import Mount, parse_mounts
from driverlab.scenario.cluster.tar_files import Files
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.faults.file_hold import FileHold
from driverlab.scenario.scope import Scope, require
from driverlab.toolchain import conda
from driverlab.waiting import scaled

OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"}


class Node(Handle):
    """A handle on a node, with its files, commands and faults. `lab.node(name)` gives one."""

    def __init__(self, place: Scope, name: str) -> None:
        super().__init__(place, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
        self.joined: Fault | None = None

    @property
    def kubelet_root(self) -> str:
        """The kubelet's directory: /var/lib/kubelet, unless the environment moves it."""
        return self.place.cluster.record.spec.kubelet_root

    def spare_disks(self) -> list[str]:
        """Return the /dev/disk/by-id path of each blank disk that the environment gave it."""
        return self._machine(Capability.SPARE_DISK).spare_disks()

    def plug_disk(self, disk: Disk) -> Fault:
        """Plug in a disk from `lab.new_disk`, until that is undone. Two nodes can have one disk at a time."""
        machine = self._machine(Capability.SCSI)
        return Fault(
            self.place,
            f"{self.name} has the disk {disk.serial}",
            lambda: machine.plug_disk(disk.serial, disk.file),
            lambda: machine.unplug_disk(disk.serial),
            recovery=[Recovery(action="unplug-disk", node=self.name, argv=[disk.serial])],
        )

    def ready(self) -> Probe[bool]:
        """Probe whether its condition Ready is true."""
        return self.condition("Ready").map(lambda status: status == "True", f"whether {self.name} is Ready")

    def set_label(self, key: str, value: str) -> None:
        """Set a label until the scenario ends."""
        before = self.field("metadata.labels").now().get(key)
        self.patch({"metadata": {"labels": {key: value}}})
        self.place.context.undo.callback(self._restore, {"metadata": {"labels": {key: before}}})

    def run(self, *argv: str, check: bool = True) -> Output:
        """Run a command as root on the node. Unless check is off, the scenario fails if the command does."""
        self.place.history.action(f"run {argv[0]} on {self.name}", self._shell(*argv))
        output = self._machine().run(argv)
        if check and output.status:
            raise CommandFailed(f"{argv[0]} on {self.name} exited with {output.status}: {output.complaint}")
        return output

    def output(self, *argv: str) -> Probe[str]:
        """Probe what a command prints on the node. A run that fails is no observation."""
        machine = self._machine()
        description = f"the output of `{' '.join(argv)}` on {self.name}"
        return sampled(description, lambda: observed(argv, machine.run(argv)).text, command=self._shell(*argv))

    def files(self, folder: str) -> Probe[Files]:
        """Probe every file under a directory of the node, with its content."""
        description, command = f"the files in {folder} on {self.name}", self._shell("ls", "-lR", folder)
        return files_probe(self._machine().run, folder, description, command)

    def mounts(self) -> Probe[list[Mount]]:
        """Probe each mount's `path`, `type`, `source`, `readOnly`, `options`, `device` and `root`."""
        return self.output("cat", "/proc/1/mountinfo").map(parse_mounts, f"the mounts of {self.name}")

    def hold_file(self, path: str) -> FileHold:
        """Stop every process that opens this file, until the hold is released."""
        require(self.place, Capability.NODE_ACCESS)
        return FileHold(self.place, self.name, path)

    def stop_kubelet(self) -> Fault:
        """Stop its kubelet, until the fault is undone. Its pods keep running."""
        return self._stop_kubelet(self._machine(Capability.NODE_FAULTS))

    def _stop_kubelet(self, machine: Machine) -> Fault:
        def start() -> None:
            with readiness.returning(self.place.cluster, self.name):
                machine.start_kubelet()

        recovery = [Recovery(action="start-kubelet", node=self.name)]
        return Fault(
            self.place, f"the kubelet of {self.name} is stopped", machine.stop_kubelet, start, recovery=recovery
        )

    def restart_kubelet(self) -> None:
        """Stop its kubelet and start it again."""
        self._stop_kubelet(self._machine(Capability.NODE_RESTART)).undo()

    def power_off(self) -> Fault:
        """Power it off. Its processes, mounts, tmpfs and loop devices go; its disk keeps all that was written."""
        return self._power_off(self._machine(Capability.NODE_FAULTS))

    def _power_off(self, machine: Machine) -> Fault:
        text, recovery = f"{self.name} is powered off", [Recovery(action="power-on", node=self.name)]
        return Fault(self.place, text, machine.power_off, lambda: self._power_on(machine), recovery=recovery)

    def reboot(self) -> None:
        """Power it off and on, and return when it is Ready."""
        self._power_off(self._machine(Capability.NODE_RESTART)).undo()

    def cut_power(self) -> Fault:
        """Power it off, and lose what was not synced to its disk and its devices. Undoing the fault boots it."""
        machine = self._machine(Capability.POWER_CUT)
        text, recovery = f"the power of {self.name} is cut", [Recovery(action="power-on", node=self.name)]
        return Fault(self.place, text, machine.cut_power, lambda: self._power_on(machine), recovery=recovery)

    def fill_disk(self) -> Fault:
        """Leave no room on the disk that holds its host paths and emptyDirs, until the fault is undone or it boots."""
        machine = self._machine(Capability.NODE_DISK)
        text = f"the disk of {self.name} is full"
        recovery = [Recovery(action="run", node=self.name, argv=["rm", "-f", BALLAST])]
        return Fault(self.place, text, machine.fill_disk, machine.free_disk, recovery=recovery)

    def drain(self, within: float = 60) -> Fault:
        """Run `kubectl drain`; the scenario fails unless the pods have gone in time. Undoing it uncordons the node."""
        require(self.place, Capability.NODE_FAULTS)
        cluster, uncordon = self.place.cluster, {"spec": {"unschedulable": None}}
        arguments = ["drain", self.name, "--ignore-daemonsets", "--delete-emptydir-data", "--force"]

        def drain() -> None:
            self.place.history.action(f"drain {self.name}", self.place.kubectl(*arguments))
            kubectl = [str(conda.kubectl(cluster.record.spec.k8s)), f"--kubeconfig={cluster.kubeconfig}"]
            options = [f"--cache-dir={cluster.folder / 'kubectl-cache'}", f"--timeout={scaled(within):f}s"]
            done = subprocess.run([*kubectl, *arguments, *options], capture_output=True, text=True)
            if done.returncode:
                raise CommandFailed(f"{self.name} could not be drained: {tail(done.stderr, 5)}")

        recovery = [Recovery(action="patch", target=self.manifest, change=uncordon)]
        return Fault(self.place, f"{self.name} is drained", drain, lambda: self._restore(uncordon), recovery=recovery)

    def lose(self) -> Fault:
        """Kill it with its volumes attached, and taint it out of service, so that they and its pods may move.

        Its power is cut where the provider can do that. It comes back when the scenario ends.
        """
        machine, cluster = self._machine(Capability.NODE_FAULTS), self.place.cluster
        taints = self.field("spec.taints").now() or []
        untaint: Object = {"spec": {"taints": taints}}

        def lose() -> None:
            if cluster.lack(Capability.POWER_CUT):
                machine.power_off()
            else:
                machine.cut_power()
            self.patch({"spec": {"taints": [*taints, OUT_OF_SERVICE]}})

        def restore() -> None:
            self._restore(untaint)
            self._power_on(machine)

        recovery = [
            Recovery(action="power-on", node=self.name),
            Recovery(action="patch", target=self.manifest, change=untaint),
        ]
        return Fault(self.place, f"{self.name} is lost", lose, restore, recovery=recovery)

    def cut_off(self) -> Fault:
        """Cut the node and its pods off from the API server, in both directions."""
        machine, route = self._machine(Capability.NODE_FAULTS), f"{self.place.cluster.api_address()}/32"

        unblock = ["ip", "route", "del", "prohibit", route]

        def block() -> None:
            machine.check("ip", "route", "add", "prohibit", route)

        def reconnect() -> None:
            with readiness.returning(self.place.cluster, self.name):
                machine.run(unblock)

        text = f"{self.name} is cut off from the API server"
        return Fault(
            self.place, text, block, reconnect, recovery=[Recovery(action="run", node=self.name, argv=unblock)]
        )

    def remove(self) -> None:
        """Take the node out of the cluster. One that the scenario did not add comes back when the scenario ends."""
        if self.joined:
            self.joined.undo()
            return
        machine = self._machine(Capability.NODE_FAULTS)
        labels = self.field("metadata.labels").now()

        def remove() -> None:
            machine.power_off()
            self.place.cluster.forget_node(self.name)

        def restore() -> None:
            self._power_on(machine)
            self.place.cluster.patch(self.manifest, {"metadata": {"labels": labels}})

        Fault(
            self.place,
            f"{self.name} is removed",
            remove,
            restore,
            recovery=[Recovery(action="power-on", node=self.name)],
        )

    def _restore(self, change: Object) -> None:
        if self.place.api.current(self.manifest):
            self.place.cluster.patch(self.manifest, change)

    def _power_on(self, machine: Machine) -> None:
        with readiness.returning(self.place.cluster, self.name):
            machine.power_on()

    def _machine(self, capability: Capability = Capability.NODE_ACCESS) -> Machine:
        require(self.place, capability)
        return self.place.cluster.node(self.name)

    def _shell(self, *argv: str) -> list[str]:
        return ["driverlab", "shell", self.name, f"--name={self.place.cluster.record.name}", "--", *argv]
