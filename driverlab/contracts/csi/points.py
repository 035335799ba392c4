"""The points inside a driver's calls at which to inject a fault, likeliest first."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from driverlab.contracts.csi.calls import CONTROLLING, ENDING, MOUNTING, STARTING
from driverlab.plans.plan import Injection, Operation, Syscall
from driverlab.plans.syscalls import shared_steps

# Nothing lasts of these, so a kill after one is the same as a kill after the step before it.
FLEETING = ("run", "connect", "sync")
# The smaller, the sooner. A file that has just been emptied or a directory just made is what a retry least expects.
VERBS = {"open": 0, "mkdir": 1, "mount": 1, "rename": 1, "ioctl": 1, "unmount": 2, "remove": 2, "run": 2, "write": 3}
# The kubelet does not sync its own record of a volume. After a power cut it may never undo one whose pod is deleted.
WITHOUT_POD = ("NodeUnpublishVolume", "NodeUnstageVolume")
FAULTS = {"kill": 0, "fail": 0, "power-cut": 1, "overtake": 1, "fail-program": 2, "kill-program": 3, "stall": 3}


def stable_steps(
    first: Mapping[str, Sequence[Syscall]], second: Mapping[str, Sequence[Syscall]]
) -> dict[str, list[Syscall]]:
    """Return the steps that two lifecycles share. Of a run of steps that do the same, the first stands for all."""
    shared = {call: shared_steps(steps, second.get(call, ())) for call, steps in first.items()}
    return {
        call: [next(same) for _, same in groupby(steps, lambda step: (step.verb, step.of))]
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


def lifecycle_under(injections: Sequence[Injection]) -> list[Operation]:
    """Return one volume's lifecycle under these faults."""
    starting = [injection for injection in injections if injection.call in STARTING]
    ending = [injection for injection in injections if injection.call in ENDING]
    overtaker = "c" if any(injection.fault == "overtake" for injection in starting) else None
    return [
        Operation(do="start", volume="a", other=overtaker, injections=starting),
        Operation(do="write", volume="a"),
        Operation(do="delete", volume="a", injections=ending),
    ]


def _unlikeliness(injection: Injection) -> int:
    if injection.step and injection.step.verb == "open" and injection.step.of.startswith("dev/"):
        # Opening a device empties nothing.
        return FAULTS[injection.fault] + 4
    return FAULTS[injection.fault] + (VERBS.get(injection.step.verb, 4) if injection.step else 0)


def _injections(call: str, steps: Sequence[Syscall]) -> Iterator[Injection]:
    may_cut = call not in WITHOUT_POD
    if not steps and call in CONTROLLING:
        # Its work is done elsewhere, where nothing is traced, and the driver dies before it can tell of it.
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
