"""Shrinking a failing plan. A trial takes many seconds, so the likeliest cuts come first."""

from collections.abc import Callable, Iterator, Sequence

from driverlab.contracts.csi import states
from driverlab.contracts.csi.operations import Operation
from driverlab.contracts.csi.strikes import Strike

Operations = list[Operation]


def shrink(
    operations: Operations, struck: Sequence[Strike], fails: Callable[[Operations], bool], may_go_on: Callable[[], bool]
) -> Operations:
    """`struck` are the strikes that had come when it failed, in their order."""
    best, tried = _keeping(operations, struck), []
    while may_go_on():
        candidates = map(states.possible, _smaller(best, struck))
        candidate = next((each for each in candidates if _may_fail(each) and each not in tried), None)
        if candidate is None:
            break
        tried.append(candidate)
        if fails(candidate):
            best = candidate
    return best


def _smaller(operations: Operations, struck: Sequence[Strike]) -> Iterator[Operations]:
    present = [strike for strike in struck if any(strike in each.strikes for each in operations)]
    for strike in reversed(present):
        (owner,) = (each for each in _keeping(operations, [strike]) if each.strikes)
        alone = [owner] if owner.do == "start" else [Operation(do="start", volume=owner.volume), owner]
        if len(alone) < len(operations) or len(present) > 1:
            yield alone
    for strike in reversed(present) if len(present) > 1 else ():
        yield _keeping(operations, [strike])
    volumes = dict.fromkeys(each.volume for each in operations if each.is_on_volume)
    for volume in volumes if len(volumes) > 1 else ():
        yield [each for each in operations if not (each.is_on_volume and each.volume == volume)]
    for number in reversed(range(len(operations))):
        yield operations[:number] + operations[number + 1 :]
        if operations[number].calls:
            yield [
                *operations[:number],
                operations[number].model_copy(update={"calls": None}),
                *operations[number + 1 :],
            ]


def _may_fail(operations: Operations) -> bool:
    """One undisturbed life is known to pass."""
    starts = sum(each.do == "start" for each in operations)
    return starts > 1 or any(
        each.strikes or each.calls or each.other or each.do not in ("start", "write", "delete") for each in operations
    )


def _keeping(operations: Operations, strikes: Sequence[Strike]) -> Operations:
    return [each.model_copy(update={"strikes": [s for s in each.strikes if s in strikes]}) for each in operations]
