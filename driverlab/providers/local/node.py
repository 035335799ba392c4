"""What the `local` provider's two kinds of node have in common."""

import subprocess
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from driverlab import pki
from driverlab.errors import EnvironmentFailure
from driverlab.files import write_atomically
from driverlab.providers.local import addresses, nodefiles, processes
from driverlab.providers.local.footprint import Footprint
from driverlab.providers.local.inside import control
from driverlab.providers.protocol import BALLAST, Machine, Restart
from driverlab.providers.record import Record
from driverlab.providers.spec import NodeSpec
from driverlab.waiting import poll


class NodesCluster(Protocol):
    """What a node needs of its cluster."""

    record: Record
    name: str
    folder: Path
    memory: Path
    addresses: addresses.ClusterAddresses
    programs: processes.Processes

    def footprint(self) -> Footprint: ...

    def node_name(self, number: int) -> str: ...


class LocalNode(Machine):
    """Bring-up calls `prepare`, `boot`, `start_runtime`, `join` and `start_proxy`, each for all nodes in turn."""

    def __init__(self, cluster: NodesCluster, number: int) -> None:
        super().__init__(cluster.node_name(number))
        self.cluster, self.number = cluster, number
        self.folder = cluster.folder / "nodes" / str(number)

    @abstractmethod
    def prepare(self, spec: NodeSpec) -> None:
        """Make its files and its disks."""

    @abstractmethod
    def boot(self) -> None: ...

    @abstractmethod
    def start_runtime(self) -> None:
        """Wait until it has booted, and start containerd."""

    @abstractmethod
    def erase(self) -> None: ...

    @abstractmethod
    def cached_files(self) -> list[Path]: ...

    @abstractmethod
    def breakdown(self) -> str | None: ...

    @abstractmethod
    def restarts(self) -> list[Restart]: ...

    @abstractmethod
    def _is_on(self) -> bool: ...

    @abstractmethod
    def _start(self, program: str) -> None: ...

    @abstractmethod
    def _wait_for_recovery(self) -> None:
        """containerd refuses the kubelet until it has gone through the containers of the boot before."""

    def has_disks(self) -> bool:
        return True

    def join(self) -> None:
        # The kubelet gives up if containerd does not answer.
        poll(
            lambda: not self.run(["test", "-S", nodefiles.SOCKET]).status or self._fail_if_broken(),
            30,
            lambda: EnvironmentFailure(f"containerd did not start on {self.name}."),
            every=0.05,
        )
        self._start("kubelet")

    def unpack_base_image(self) -> None:
        """Every pod's sandbox lies on it, so the first pod starts sooner."""
        return

    def start_proxy(self) -> None:
        self._start("kube-proxy")

    def start_kubelet(self) -> None:
        self._start("kubelet")

    def power_on(self) -> None:
        self.boot()
        self.start_runtime()
        self._wait_for_recovery()
        self.join()
        self.start_proxy()

    def free_disk(self) -> None:
        if self._is_on():
            self.check("rm", "-f", BALLAST)

    def logs(self) -> dict[str, str]:
        return processes.read_logs(self.folder / "logs")

    def _common_files(self, spec: NodeSpec, *, limits: bool, oci_runtime: str) -> dict[str, str | bytes]:
        authority, wanted = pki.KeyPair.load(self.cluster.folder, "ca"), self.cluster.record.spec
        return nodefiles.files(
            *(self.name, self.number, spec, self.cluster.addresses, authority),
            limits=limits,
            environment=wanted,
            oci_runtime=oci_runtime,
        )

    def _write_files(self, files: Mapping[str, str | bytes]) -> None:
        for path, content in files.items():
            secret = path.endswith((".key", ".kubeconfig"))
            write_atomically(self.folder / f"files{path}", content, 0o600 if secret else 0o644)
        (self.folder / "logs").mkdir()

    def _withdraw_route(self) -> None:
        """A router would soon say as much. Else each call to one of its pods waits half a minute for an answer."""
        self._ip([f"route replace unreachable {self.cluster.addresses.node_pods(self.number)}"])

    def _ip(self, commands: Sequence[str], *, check: bool = True) -> None:
        argv = [*self.cluster.programs.entering("net"), *processes.ip_command(), "-batch", "-"]
        done = subprocess.run(argv, input="\n".join(commands), text=True, capture_output=True)
        if check and done.returncode:
            raise EnvironmentFailure(f"Cannot set up the network of {self.name}: {done.stderr.strip()}")

    def _in_clean_environment(self, argv: Sequence[str], terminal: bool) -> list[str]:
        variables = [f"{key}={value}" for key, value in processes.ENVIRONMENT.items()]
        return ["/usr/bin/env", "-i", *variables, *(["TERM=xterm"] if terminal else []), *argv]

    def _restart(self, when: float, program: str, status: int, count: int) -> Restart:
        text = f"{program} on {self.name} {processes.ending(status)}, and was restarted"
        return Restart(when, f"{text} ({count} of at most {control.MOST_RESTARTS} times).")

    def _fail_if_broken(self) -> bool:
        if breakdown := self.breakdown():
            raise EnvironmentFailure(breakdown)
        return False
