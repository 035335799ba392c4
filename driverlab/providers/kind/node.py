"""A node of the `kind` provider: a container."""

from collections.abc import Sequence
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.providers.protocol import Machine
from driverlab.toolchain.docker import docker
from driverlab.waiting import poll


class KindNode(Machine):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name)
        self.switched_off = folder / f"{name}.off"

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        return ["docker", "exec", "--interactive", *(["--tty"] * terminal), self.name, *argv]

    def logs(self) -> dict[str, str]:
        units = ("kubelet", "containerd")
        return {unit: self.run(["journalctl", "--no-pager", "--lines=2000", f"--unit={unit}"]).text for unit in units}

    def stop_kubelet(self) -> None:
        self.check("systemctl", "stop", "kubelet")

    def start_kubelet(self) -> None:
        self.check("systemctl", "start", "kubelet")

    def power_off(self) -> None:
        self.switched_off.touch()
        docker("stop", "--time=0", self.name)

    def power_on(self) -> None:
        docker("start", self.name)
        self.switched_off.unlink(missing_ok=True)
        active = ["systemctl", "is-active", "containerd"]
        poll(
            lambda: not self.run(active).status, 60, lambda: EnvironmentFailure(f"{self.name} did not boot."), every=0.3
        )
