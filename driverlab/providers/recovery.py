"""Faults in force, kept on disk so that the next run can undo those of a run that was killed."""

from pathlib import Path
from typing import Literal

import pydantic

from driverlab.errors import EnvironmentFailure
from driverlab.files import write_atomically
from driverlab.kube import Object

JOURNAL = "recovery.json"


class Recovery(pydantic.BaseModel):
    """One thing to do, as data. The runner's cleanup module does it."""

    action: Literal[
        "none",
        "run",
        "start-kubelet",
        "power-on",
        "keep-nodes",
        "start-api-server",
        "patch",
        "delete",
        "drop-rules",
        "unplug-disk",
    ]
    node: str = ""
    argv: list[str] = []
    nodes: list[str] = []
    target: Object = {}
    change: Object | list[Object] = {}
    port: int = 0
    cluster: str = ""
    fault: str = ""


class RecoveryFile(pydantic.BaseModel):
    format: Literal[1] = 1
    pending: list[Recovery] = []


class RecoveryJournal:
    """Without a path it keeps nothing: a throwaway environment ends with its run."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self.pending = path, list[Recovery]()

    def load(self) -> None:
        try:
            if self.path and self.path.exists():
                self.pending = RecoveryFile.model_validate_json(self.path.read_bytes()).pending
        except ValueError:
            raise EnvironmentFailure(f"{self.path} is damaged.", "Delete it, or make a new environment.") from None

    def add(self, recovery: Recovery) -> None:
        self.pending.append(recovery)
        self._save()

    def remove(self, *done: Recovery) -> None:
        self.pending = [each for each in self.pending if not any(each is other for other in done)]
        self._save()

    def has_faults(self) -> bool:
        return any(each.fault for each in self.pending)

    def _save(self) -> None:
        if self.path and self.pending:
            write_atomically(self.path, RecoveryFile(pending=self.pending).model_dump_json(indent=1))
        elif self.path:
            self.path.unlink(missing_ok=True)


def reference_to(obj: Object) -> Object:
    """Return enough to find an object again, and nothing of its content."""
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}
