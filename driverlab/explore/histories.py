"""Histories: operations on several volumes, mixed with faults, from a seed."""

import random
from collections.abc import Sequence
from typing import Any

from driverlab.contracts.csi.operations import Operation

NAMES = ("a", "b", "c")
LENGTH, FAULT_SHARE, SPOILT_SHARE = 10, 0.25, 0.25


def history(seed: str, verbs: Sequence[str], faults: Sequence[str]) -> list[Operation]:
    """`verbs` are those beyond start, write and delete that the volume allows. Each operation applies."""
    choose = random.Random(seed)
    running: dict[str, bool] = {}
    snapshots: list[str] = []
    operations: list[Operation] = []
    while len(operations) < LENGTH:
        if running and faults and choose.random() < FAULT_SHARE:
            operations.append(Operation.model_validate({"do": choose.choice(faults)}))
            continue
        name = choose.choice(NAMES)
        fields: dict[str, Any] = {"volume": name, "do": choose.choice(_possible(name, running, snapshots, verbs))}
        if fields["do"] == "restore":
            fields["other"] = choose.choice(snapshots)
        if fields["do"] in ("start", "stop", "move", "delete") and choose.random() < SPOILT_SHARE:
            fields["calls"] = choose.choice(["repeated", "lost"])
        operations.append(Operation.model_validate(fields))
        if fields["do"] == "delete":
            del running[name]
            snapshots = [each for each in snapshots if each != name]
        else:
            running[name] = fields["do"] != "stop"
            snapshots += [name] if fields["do"] == "snapshot" else []
    return operations


def _possible(name: str, running: dict[str, bool], snapshots: list[str], verbs: Sequence[str]) -> list[str]:
    if name not in running:
        return ["start", "restore"] if snapshots else ["start"]
    if not running[name]:
        return ["start", "delete"]
    # Data is what the rest is judged by.
    return ["write", "write", "delete", *(verb for verb in verbs if verb != "snapshot" or name not in snapshots)]
