"""Naming the changes of a trace as points, at which a later run can be given a fault."""

import re
from collections.abc import Callable, Iterable

from driverlab.plans.plan import Syscall
from driverlab.redaction import PLACEHOLDER
from driverlab.scenario.faults.tracing import Change

# What a glob would misread, what a terminal would obey, and what redaction has hidden.
UNWRITABLE = re.compile(rf"{PLACEHOLDER}|[\[\]?\x00-\x1f\x7f-\x9f]")
VARYING = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*|\d+(?:[._]\d+)*")


def changes_between(changes: Iterable[Change], began: float, ended: float) -> list[Change]:
    return [change for change in changes if began <= change["time"] <= ended]


def steps_of(changes: Iterable[Change], mask: Callable[[str], str] = str) -> list[Syscall]:
    """Return a point for each change, without what `mask` hides and what differs from one run to the next."""
    steps: list[Syscall] = []
    for change in changes:
        path = UNWRITABLE.sub("*", mask(change["subject"]))
        tail = "/".join(path.split("/")[-1 if change["verb"] == "run" else -2 :]).lstrip("/")
        glob = re.sub(r"\*+", "*", VARYING.sub("*", tail)) or "*"
        earlier = sum((step.verb, step.of) == (change["verb"], glob) for step in steps)
        steps.append(Syscall(verb=change["verb"], of=glob, nth=earlier + 1))
    return steps
