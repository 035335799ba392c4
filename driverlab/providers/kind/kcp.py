"""kcp beside kind: it runs in the first cluster's control-plane container, which every node can reach."""

from pathlib import Path

from driverlab.files import tail
from driverlab.providers.hubs import KCP_PORT
from driverlab.providers.kind.cluster import KindCluster
from driverlab.providers.protocol import KcpHost
from driverlab.toolchain import kcp
from driverlab.toolchain.docker import docker

FOLDER = "/var/lib/kcp"


class KindKcp(KcpHost):
    def __init__(self, cluster: KindCluster) -> None:
        self.cluster, self.node = cluster, cluster.control_plane

    def address(self) -> str:
        return self.cluster.api_address()

    def port(self) -> int:
        return int(docker("port", self.node.name, f"{KCP_PORT}/tcp").splitlines()[0].rpartition(":")[2])

    def start(self, files: Path, arguments: list[str]) -> None:
        def install() -> None:
            docker("cp", str(files), f"{self.node.name}:{FOLDER}")
            docker("cp", str(kcp.program(self.cluster.architecture)), f"{self.node.name}:{FOLDER}/kcp")

        self.cluster.once("kcp", install)
        self.node.check("systemd-run", "--unit=kcp", f"--working-directory={FOLDER}", f"{FOLDER}/kcp", *arguments)

    def stop(self) -> None:
        self.node.check(
            "sh", "-c", "systemctl kill --signal=KILL kcp; systemctl stop kcp; systemctl reset-failed kcp; :"
        )

    def log(self) -> str:
        return self.node.run(["journalctl", "--no-pager", "--lines=2000", "--unit=kcp"]).text

    def breakdown(self) -> str | None:
        failed = self.node.run(["systemctl", "is-failed", "kcp"]).status == 0
        return f"kcp has exited. The end of its log:\n{tail(self.log(), 8)}" if failed else None
