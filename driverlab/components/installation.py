"""What a deployed component consists of, stored so that it can be removed even after its files have changed."""

from pathlib import Path
from typing import Annotated, Literal

import pydantic

from driverlab.components.model import Csi
from driverlab.errors import EnvironmentFailure
from driverlab.files import write_atomically
from driverlab.kube import Object
from driverlab.providers.protocol import Cluster


class Piece(pydantic.BaseModel, frozen=True):
    """An object in the cluster. Its subclasses are the other things that a step can leave."""

    kind: str
    name: str = ""
    namespace: str | None = None
    api_version: str = ""
    argv: tuple[str, ...] = ()

    @classmethod
    def of(cls, obj: Object) -> "Piece":
        metadata = obj["metadata"]
        return cls(
            kind=obj["kind"], name=metadata["name"], namespace=metadata.get("namespace"), api_version=obj["apiVersion"]
        )

    def reference(self) -> Object:
        metadata = {"name": self.name, "namespace": self.namespace}
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}


class Release(Piece, frozen=True):
    kind: Literal["helm"] = "helm"


class Undo(Piece, frozen=True):
    """The command that undoes a `run` step."""

    kind: Literal["run"] = "run"


class Installation(pydantic.BaseModel):
    format: Literal[1] = 1
    name: str
    folder: Path
    pieces: list[Annotated[Release | Undo | Piece, pydantic.Field(union_mode="left_to_right")]] = []
    workloads: list[Piece] = []
    csi: Csi | None = None
    fingerprint: str = ""
    """Of all that went in. Empty until the component has become ready."""

    def save(self, cluster: Cluster) -> None:
        write_atomically(_path(cluster, self.name), self.model_dump_json(indent=1, by_alias=True))

    def forget(self, cluster: Cluster) -> None:
        _path(cluster, self.name).unlink(missing_ok=True)


def installed(cluster: Cluster) -> dict[str, Installation]:
    found = {}
    for path in sorted(cluster.folder.glob("components/*.json")):
        try:
            found[path.stem] = Installation.model_validate_json(path.read_bytes())
        except ValueError:
            raise EnvironmentFailure(f"{path} is damaged.", "Delete it, and deploy the component again.") from None
    return found


def _path(cluster: Cluster, name: str) -> Path:
    return cluster.folder / "components" / f"{name}.json"
