"""The driver's state on the node's disk: one small file for each volume."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from runtime.common import durable

FORMAT = 1
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Volume:
    target: str
    share: str
    namespace: str
    pod: str
    pod_uid: str
    account: str
    read_only: bool

    @property
    def key(self) -> str:
        return key_of(self.target)


def key_of(target: str) -> str:
    return hashlib.sha256(target.encode()).hexdigest()[:32]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, volume: Volume) -> None:
        durable.write(self.folder / f"{volume.key}.json", json.dumps({"format": FORMAT, **asdict(volume)}).encode())

    def forget(self, key: str) -> None:
        (self.folder / f"{key}.json").unlink(missing_ok=True)

    def load(self) -> list[Volume]:
        for unfinished in self.folder.glob(".*.new"):
            unfinished.unlink()
        volumes = []
        for path in self.folder.glob("*.json"):
            try:
                record = json.loads(path.read_bytes())
                if record.pop("format") != FORMAT:
                    raise ValueError("it has an unknown format")
                volumes.append(Volume(**record))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                log.error("ignoring the record %s: %s", path.name, error)
        return volumes
