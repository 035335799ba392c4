"""kcp on a local environment's private network."""

from pathlib import Path

from driverlab.providers.local import addresses, processes
from driverlab.providers.protocol import KcpHost
from driverlab.providers.record import Record
from driverlab.toolchain import conda, kcp


class LocalKcp(KcpHost):
    def __init__(self, record: Record) -> None:
        self.folder = record.folder
        self.programs = processes.Processes(record.folder, f"The environment {record.name}")

    def address(self) -> str:
        return addresses.GATEWAY

    def port(self) -> int:
        return int((self.folder / "kcp-port").read_text())

    def start(self, files: Path, arguments: list[str]) -> None:
        argv = [
            kcp.program(conda.host_architecture()),
            *arguments,
            f"--root-directory={self.folder / 'memory/kcp-state'}",
        ]
        self.programs.start("/kcp", processes.in_folder(files, argv), self.folder / "kcp.log")

    def stop(self) -> None:
        self.programs.stop("/kcp")

    def log(self) -> str:
        return (self.folder / "kcp.log").read_text(errors="replace")

    def breakdown(self) -> str | None:
        status = self.programs.died().get("/kcp") if self.programs.answering() else None
        return None if status is None else processes.obituary("kcp", status, self.folder / "kcp.log")
