"""The order in which a search takes its points, and how many it has tried."""

from collections import Counter
from collections.abc import Iterable, Sequence

from driverlab.contracts.csi.calls import ENDING, STARTING
from driverlab.plans.plan import Injection


def next_batch(waiting: Sequence[Injection]) -> list[Injection]:
    """Return the first, and with a kill or a failure one more for each other call: they share a lifecycle."""
    if waiting[0].fault not in ("kill", "fail"):
        return [waiting[0]]
    by_call: dict[str, Injection] = {}
    for point in waiting:
        if point.fault in ("kill", "fail"):
            by_call.setdefault(point.call, point)
    return list(by_call.values())


def postpone_alike(waiting: Sequence[Injection], guilty: Injection) -> list[Injection]:
    """The same fault at the same step of another call would most likely show the same bug, so those come last."""

    def is_alike(point: Injection) -> bool:
        if not (point.step and guilty.step):
            return False
        return (point.fault, point.step.verb, point.step.of) == (guilty.fault, guilty.step.verb, guilty.step.of)

    return sorted(waiting, key=is_alike)


def coverage(found: Iterable[Injection], tried: Iterable[Injection]) -> list[str]:
    """Return a line for each call, with the points tried of those found, by kind of fault."""
    totals, done = (Counter((each.call, each.fault) for each in set(points)) for points in (found, tried))
    lines = []
    for call in (*STARTING, *ENDING):
        faults = sorted(fault for other, fault in totals if other == call)
        if faults:
            lines.append(f"{call}: " + ", ".join(f"{each} {done[call, each]}/{totals[call, each]}" for each in faults))
    return lines
