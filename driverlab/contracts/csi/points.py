"""The points inside a driver's calls at which to inject a fault, likeliest first."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from driverlab.contracts.csi.calls import CONTROLLING, ENDING, EXPANDING, MOUNTING, SNAPSHOTTING, STARTING
from driverlab.plans.plan import Injection, Operation, Syscall
from driverlab.plans.searching import Point
from driverlab.plans.syscalls import shared_steps

# Nothing lasts of these, so a kill after one is the same as a kill after the step before it.
FLEETING = ("run", "connect", "sync")
# The smaller, the sooner. A file that has just been emptied or a directory just made is what a retry least expects.
VERBS = {"open": 0, "mkdir": 1, "mount": 1, "rename": 1, "ioctl": 1, "unmount": 2, "remove": 2, "run": 2, "write": 3}
VERBS["request"] = 1
# The kubelet does not sync its own record of a volume. After a power cut it may never undo one whose pod is deleted.
WITHOUT_POD = ("NodeUnpublishVolume", "NodeUnstageVolume")
FAULTS = {"kill": 0, "fail": 0, "power-cut": 1, "overtake": 1, "fail-program": 2, "kill-program": 3, "stall": 3}
FAULTS |= {"cut": 0, "refuse": 2, "hang": 2}

NEW, WITH_DATA, EXPANSION, SNAPSHOT, CLONE = (
    "a new volume",
    "a volume with data",
    "an expansion",
    "a snapshot",
    "a clone",
)
Script = Sequence[tuple[str, Sequence[str]]]
"""Each operation with its volumes, and the calls of it that meet faults."""
FILLING: Script = [("start a", ()), ("write a", ()), ("write a", ())]
OCCASIONS: dict[str, Script] = {
    NEW: [("start a", STARTING), ("write a", ()), ("delete a", ENDING)],
    WITH_DATA: [*FILLING, ("stop a", ENDING[:-1]), ("start a", STARTING[1:])],
    # A new pod reads from the storage, and not from what the first one's mount has cached.
    EXPANSION: [*FILLING, ("grow a", EXPANDING), ("stop a", ()), ("start a", ())],
    SNAPSHOT: [
        *FILLING,
        ("snapshot a", ["CreateSnapshot"]),
        ("restore b a", ["CreateVolume"]),
        ("delete b", ()),
        ("delete a", ["DeleteSnapshot"]),
    ],
    CLONE: [*FILLING, ("stop a", ()), ("clone b a", ["CreateVolume"])],
}


def stable_steps(
    first: Mapping[str, Sequence[Syscall]], second: Mapping[str, Sequence[Syscall]]
) -> dict[str, list[Syscall]]:
    """Return the steps that two lifecycles share. Of a run of steps that do the same, the first stands for all."""
    shared = {call: shared_steps(steps, second.get(call, ())) for call, steps in first.items()}
    return {
        call: [next(same) for _, same in groupby(steps, lambda s: s if s.verb == "request" else (s.verb, s.of))]
        for call, steps in shared.items()
    }


def injections_at(steps: Mapping[str, Sequence[Syscall]], faults: Collection[str]) -> list[Injection]:
    found = [
        injection
        for call, inside in steps.items()
        for injection in _injections(call, inside)
        if injection.fault in faults
    ]
    # Each call should meet each kind of fault early, so a point loses a rank to every likelier one of its kind.
    earlier, ranks = Counter[tuple[str, str]](), {}
    for injection in sorted(found, key=_unlikeliness):
        ranks[injection] = _unlikeliness(injection) + earlier[injection.call, injection.fault]
        earlier[injection.call, injection.fault] += 1
    return sorted(found, key=lambda injection: (ranks[injection], injection.call not in MOUNTING))


def points_at(occasion: str, steps: Mapping[str, Sequence[Syscall]], faults: Collection[str]) -> list[Point]:
    # A volume that overtakes is new, and so is the one that it overtakes.
    allowed = [fault for fault in faults if fault != "overtake" or occasion == NEW]
    return [Point(occasion, injection) for injection in injections_at(steps, allowed)]


def plan_on(occasion: str, injections: Sequence[Injection] = ()) -> list[Operation]:
    lines = []
    for words, calls in OCCASIONS[occasion]:
        do, volume, *other = words.split()
        own = [injection for injection in injections if injection.call in calls]
        other += ["c" for injection in own if injection.fault == "overtake"]
        lines.append(Operation(do=do, volume=volume, other=next(iter(other), None), injections=own))
    return lines


def _unlikeliness(injection: Injection) -> int:
    if injection.step and injection.step.verb == "open" and injection.step.of.startswith("dev/"):
        # Opening a device empties nothing.
        return FAULTS[injection.fault] + 4
    return FAULTS[injection.fault] + (VERBS.get(injection.step.verb, 4) if injection.step else 0)


def _injections(call: str, steps: Sequence[Syscall]) -> Iterator[Injection]:
    may_cut = call not in WITHOUT_POD
    for request in (step for step in steps if step.verb == "request"):
        yield from (Injection(fault=fault, call=call, step=request) for fault in ("cut", "kill", "refuse", "hang"))
    steps = [step for step in steps if step.verb != "request"]
    if not steps and call in (*CONTROLLING, *SNAPSHOTTING):
        # Its work is done elsewhere, and the driver dies before it can tell of it.
        yield Injection(fault="kill", call=call, when="after")
    if steps and may_cut:
        yield Injection(fault="power-cut", call=call, when="after")
    for step in steps:
        yield Injection(fault="fail", call=call, step=step)
        if step.verb == "run":
            yield Injection(fault="fail-program", call=call, step=step)
            yield Injection(fault="kill-program", call=call, step=step)
        if step.verb not in FLEETING:
            yield Injection(fault="kill", call=call, step=step)
        if step.verb == "rename" and may_cut:
            yield Injection(fault="power-cut", call=call, step=step)
        if call in STARTING and step.verb in ("open", "write", "mkdir", "mount"):
            yield Injection(fault="overtake", call=call, step=step)
        if call in MOUNTING and step.verb in ("mount", "ioctl", "run"):
            yield Injection(fault="stall", call=call, step=step)
