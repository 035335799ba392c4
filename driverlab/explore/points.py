"""The points inside a driver's calls at which to strike, likeliest first."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from driverlab.contracts.csi.model import ENDING, MOUNTING, STARTING
from driverlab.contracts.csi.operations import Operation
from driverlab.contracts.csi.strikes import Step, Strike

# Nothing lasts of these, so a kill after one is the same as a kill after the step before it.
FLEETING = ("run", "connect", "sync")
# The smaller, the sooner. A file that has just been emptied or a folder just made is what a retry least expects.
VERBS = {"open": 0, "mkdir": 1, "mount": 1, "rename": 1, "ioctl": 1, "unmount": 2, "remove": 2, "run": 2, "write": 3}
# The kubelet does not sync its own record of a volume. After a power cut it may never undo one whose pod is deleted.
WITHOUT_POD = ("NodeUnpublishVolume", "NodeUnstageVolume")
FAULTS = {"kill": 0, "fail": 0, "power-cut": 1, "overtake": 1, "stall": 3}


def stable_steps(first: Mapping[str, Sequence[Step]], second: Mapping[str, Sequence[Step]]) -> dict[str, list[Step]]:
    """Those that two lives share. Of a run of steps that do the same, the first stands for all."""
    shared = {call: [step for step in steps if step in second.get(call, ())] for call, steps in first.items()}
    return {
        call: [next(same) for _, same in groupby(steps, lambda step: (step.verb, step.of))]
        for call, steps in shared.items()
    }


def strikes_at(steps: Mapping[str, Sequence[Step]], faults: Collection[str]) -> list[Strike]:
    found = [strike for call, inside in steps.items() for strike in _strikes(call, inside) if strike.fault in faults]
    # Each call should meet each kind of fault early, so a point loses a rank to every likelier one of its kind.
    earlier, ranks = Counter[tuple[str, str]](), {}
    for strike in sorted(found, key=_unlikeliness):
        ranks[strike] = _unlikeliness(strike) + earlier[strike.call, strike.fault]
        earlier[strike.call, strike.fault] += 1
    return sorted(found, key=lambda strike: (ranks[strike], strike.call not in MOUNTING))


def next_batch(waiting: Sequence[Strike]) -> list[Strike]:
    """The first, and with a kill or a failure one more for each other call: they share a life."""
    first = waiting[0]
    if first.fault not in ("kill", "fail"):
        return [first]
    cheap = [strike for strike in waiting if strike.fault in ("kill", "fail")]
    return list({strike.call: strike for strike in reversed(cheap)}.values())[::-1]


def postpone_alike(waiting: Sequence[Strike], guilty: Strike) -> list[Strike]:
    """The same fault at the same step of another call would most likely show the same bug, so those come last."""

    def is_alike(strike: Strike) -> bool:
        steps = strike.step and guilty.step and (strike.step.verb, strike.step.of) == (guilty.step.verb, guilty.step.of)
        return bool(steps) and strike.fault == guilty.fault

    return sorted(waiting, key=is_alike)


def life_under(strikes: Sequence[Strike]) -> list[Operation]:
    """One volume's life, beside another whose data must not suffer."""
    starting = [strike for strike in strikes if strike.call in STARTING]
    ending = [strike for strike in strikes if strike.call in ENDING]
    overtaker = "c" if any(strike.fault == "overtake" for strike in starting) else None
    return [
        Operation(do="start", volume="b"),
        Operation(do="write", volume="b"),
        Operation(do="start", volume="a", other=overtaker, strikes=starting),
        Operation(do="write", volume="a"),
        Operation(do="delete", volume="a", strikes=ending),
    ]


def _unlikeliness(strike: Strike) -> int:
    if strike.step and strike.step.verb == "open" and strike.step.of.startswith("dev/"):
        # Opening a device empties nothing.
        return FAULTS[strike.fault] + 4
    return FAULTS[strike.fault] + (VERBS.get(strike.step.verb, 4) if strike.step else 0)


def _strikes(call: str, steps: Sequence[Step]) -> Iterator[Strike]:
    may_cut = call not in WITHOUT_POD
    if steps and may_cut:
        yield Strike(fault="power-cut", call=call, when="after")
    for step in steps:
        yield Strike(fault="fail", call=call, step=step)
        if step.verb not in FLEETING:
            yield Strike(fault="kill", call=call, step=step)
        if step.verb == "rename" and may_cut:
            yield Strike(fault="power-cut", call=call, step=step)
        if call in STARTING and step.verb in ("open", "write", "mkdir", "mount"):
            yield Strike(fault="overtake", call=call, step=step)
        if call in MOUNTING and step.verb in ("mount", "ioctl", "run"):
            yield Strike(fault="stall", call=call, step=step)
