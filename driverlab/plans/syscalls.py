"""Naming the changes of a trace as points, at which a later run can be given a fault."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from driverlab.plans.plan import Syscall
from driverlab.redaction import PLACEHOLDER
from driverlab.scenario.faults.tracing import Change

# What a glob would misread, what a terminal would obey, and what redaction has hidden.
UNWRITABLE = re.compile(rf"{PLACEHOLDER}|[\[\]?\x00-\x1f\x7f-\x9f]")
PARTS = re.compile(r"([/.-])")
VARYING = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*|\d+(?:[._]\d+)*")


def changes_between(changes: Iterable[Change], began: float, ended: float) -> list[Change]:
    return [change for change in changes if began <= change["time"] <= ended]


def without_scratch_files(changes: Sequence[Change]) -> list[Change]:
    """Leave out what is done to a path in /tmp that is both made and removed, as by mount-utils' probe."""
    made = {change["subject"] for change in changes if change["verb"] in ("mkdir", "open")}
    gone = {change["subject"] for change in changes if change["verb"] == "remove"} & made
    return [change for change in changes if not (change["subject"] in gone and change["subject"].startswith("/tmp/"))]


def steps_of(changes: Iterable[Change], mask: Callable[[str], str] = str) -> list[Syscall]:
    """Return a point for each change, without what `mask` hides and what differs from one run to the next."""
    named = []
    for change in changes:
        path = UNWRITABLE.sub("*", mask(change["subject"]))
        tail = "/".join(path.split("/")[-1 if change["verb"] == "run" else -2 :]).lstrip("/")
        named.append((change["verb"], _glob(VARYING.sub("*", tail)), change["subject"]))
    return _numbered(named)


def shared_steps(first: Sequence[Syscall], second: Sequence[Syscall]) -> list[Syscall]:
    """Return the steps that two runs share. A temporary file is known by its place, and the rest of its name."""
    ours, theirs = ([(step.verb, step.of) for step in steps] for steps in (first, second))
    widened = {}
    for tag, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        if tag == "replace" and end - start == other_end - other_start:
            for index, (verb, name) in enumerate(theirs[other_start:other_end], start):
                if verb == first[index].verb != "run" and ours[index] not in theirs:
                    widened[index] = _common(first[index].of, name)
    again = _numbered([(step.verb, widened.get(index) or step.of, step.of) for index, step in enumerate(first)])
    return [
        again[index] if widened.get(index) else step
        for index, step in enumerate(first)
        if widened.get(index) or step in second
    ]


def _common(one: str, other: str) -> str | None:
    ours, theirs = PARTS.split(one), PARTS.split(other)
    if ours[1::2] != theirs[1::2]:
        return None
    return _glob("".join(part if part == same else "*" for part, same in zip(ours, theirs, strict=True)))


def _glob(text: str) -> str:
    return re.sub(r"\*+", "*", text) or "*"


def _numbered(named: Sequence[tuple[str, str, str]]) -> list[Syscall]:
    """Count as a trap does: a glob may also fit the path of an earlier step that has another name."""
    steps, paths = [], defaultdict[str, list[str]](list)
    for verb, glob, path in named:
        earlier = sum(fnmatchcase(f"/{each}", f"*/{glob}") for each in paths[verb])
        steps.append(Syscall(verb=verb, of=glob, nth=earlier + 1))
        paths[verb].append(path)
    return steps
