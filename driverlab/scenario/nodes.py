"""Handles on nodes: looking inside them, and their faults."""

import re
from typing import TYPE_CHECKING

from driverlab.kube import Object, Output
from driverlab.providers import protocol, readiness
from driverlab.providers.protocol import Capability
from driverlab.scenario.faults import Fault, require
from driverlab.scenario.handles import Handle
from driverlab.scenario.holds import FileHold
from driverlab.scenario.listings import Files, visible_files
from driverlab.scenario.probes import Probe, observed, sampled

if TYPE_CHECKING:
    from driverlab.scenario.place import Place


class Node(Handle):
    def __init__(self, place: "Place", name: str) -> None:
        super().__init__(place, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
        self.joined: Fault | None = None

    def ready(self) -> Probe[bool]:
        return self.condition("Ready").map(lambda status: status == "True", f"whether {self.name} is Ready")

    def set_label(self, key: str, value: str) -> None:
        """Until the scenario ends."""
        before = self.field("metadata.labels").now().get(key)
        self.patch({"metadata": {"labels": {key: value}}})

        def restore() -> None:
            if self.place.api.current(self.manifest):
                self.place.cluster.patch(self.manifest, {"metadata": {"labels": {key: before}}})

        self.place.setting.undo.callback(restore)

    def run(self, *argv: str, check: bool = True) -> Output:
        """Run a command as root on the node. Unless check is off, the scenario fails if the command does."""
        self.place.history.action(f"run {argv[0]} on {self.name}", self._shell(*argv))
        output = self._machine().run(argv)
        if check and output.status:
            raise AssertionError(f"{argv[0]} on {self.name} exited with {output.status}: {output.complaint}")
        return output

    def output(self, *argv: str) -> Probe[str]:
        machine = self._machine()
        description = f"the output of `{' '.join(argv)}` on {self.name}"
        return sampled(description, lambda: observed(argv, machine.run(argv)).text, command=self._shell(*argv))

    def files(self, folder: str) -> Probe[Files]:
        machine, argv = self._machine(), ("tar", "-c", "-f", "-", "-C", folder, ".")
        description, command = f"the files in {folder} on {self.name}", self._shell("ls", "-lR", folder)
        return sampled(description, lambda: visible_files(observed(argv, machine.run(argv)).stdout), command=command)

    def mounts(self) -> Probe[list[Object]]:
        """Each mount's `path`, `type`, `source` and `readOnly`."""
        return self.output("cat", "/proc/1/mountinfo").map(parse_mounts, f"the mounts of {self.name}")

    def hold_file(self, path: str) -> FileHold:
        """Stop every process that opens this file, until the hold is released."""
        require(self.place, Capability.NODE_ACCESS)
        return FileHold(self.place, self.name, path)

    def stop_kubelet(self) -> Fault:
        machine = self._machine(Capability.NODE_FAULTS)

        def start() -> None:
            with readiness.returning(self.place.cluster, self.name):
                machine.start_kubelet()

        return Fault(self.place, f"the kubelet of {self.name} is stopped", machine.stop_kubelet, start)

    def restart_kubelet(self) -> None:
        self.stop_kubelet().undo()

    def power_off(self) -> Fault:
        """Its disk stays; its processes, mounts and tmpfs go."""
        machine = self._machine(Capability.NODE_FAULTS)
        return Fault(self.place, f"{self.name} is powered off", machine.power_off, lambda: self._power_on(machine))

    def reboot(self) -> None:
        self.power_off().undo()

    def cut_off(self) -> Fault:
        """Neither the node nor its pods can reach the API server, nor it them."""
        machine, route = self._machine(Capability.NODE_FAULTS), f"{self.place.cluster.api_address()}/32"

        def reconnect() -> None:
            with readiness.returning(self.place.cluster, self.name):
                machine.run(["ip", "route", "del", "prohibit", route])

        text = f"{self.name} is cut off from the API server"
        return Fault(self.place, text, lambda: machine.check("ip", "route", "add", "prohibit", route), reconnect)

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

        Fault(self.place, f"{self.name} is removed", remove, restore)

    def _power_on(self, machine: protocol.Machine) -> None:
        with readiness.returning(self.place.cluster, self.name):
            machine.power_on()

    def _machine(self, capability: Capability = Capability.NODE_ACCESS) -> protocol.Machine:
        require(self.place, capability)
        return self.place.cluster.node(self.name)

    def _shell(self, *argv: str) -> list[str]:
        return ["driverlab", "shell", self.name, f"--name={self.place.cluster.record.name}", "--", *argv]


def parse_mounts(mountinfo: str) -> list[Object]:
    mounts = []
    for line in mountinfo.splitlines():
        own, _, shared = line.partition(" - ")
        path, options = own.split(" ")[4:6]
        kind, source = shared.split(" ")[:2]
        path = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)
        mounts.append({"path": path, "type": kind, "source": source, "readOnly": "ro" in options.split(",")})
    return mounts
