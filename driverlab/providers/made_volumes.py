"""The volumes and snapshots that a run has made in somebody else's cluster, and has not seen deleted."""

import json
from collections.abc import Iterable
from pathlib import Path

from driverlab.kube import Client, Object, unless_absent

FILE, GIVEN_UP = "volumes.jsonl", "driverlab/not-deleted"


def note(directory: Path, identifier: str, description: str | None) -> None:
    """No description stands for one that is deleted."""
    with (directory / FILE).open("a") as ledger:
        ledger.write(json.dumps([identifier, description]) + "\n")


def hand_over(directory: Path, volumes: Iterable[Object]) -> None:
    """Such a PersistentVolume stays until its volume is deleted, so from here on it is the better record."""
    for volume in volumes:
        if volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" and "csi" in volume["spec"]:
            note(directory, volume["spec"]["csi"]["volumeHandle"], None)


def remaining(directory: Path) -> dict[str, str]:
    path = directory / FILE
    latest = dict(map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else []))
    return {identifier: description for identifier, description in latest.items() if description}


def give_up(api: Client, volume: Object) -> None:
    """Label a PersistentVolume, so that people can find it and no later run takes it for somebody's data."""
    with unless_absent():
        api.patch(volume, {"metadata": {"labels": {GIVEN_UP: "true"}}})


def is_given_up(volume: Object) -> bool:
    return GIVEN_UP in (volume["metadata"].get("labels") or {})
