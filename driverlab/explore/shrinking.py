"""Shrinking a failing plan. A trial takes many seconds, so the likeliest cuts come first."""

from collections.abc import Callable, Iterator, Sequence

from driverlab.plans.contract import Contract
from driverlab.plans.plan import Injection, Operation

Lines = list[Operation]


def shrink(
    contract: type[Contract],
    lines: Lines,
    injected: Sequence[Injection],
    fails: Callable[[Lines], bool],
    may_go_on: Callable[[], bool],
) -> Lines:
    """Return the smallest plan found that still fails. `injected` had taken effect when it failed, in this order."""
    best, tried = [line.keeping(injected) for line in lines], []
    while may_go_on():
        candidates = map(contract.possible, _smaller(contract, best, injected))
        candidate = next((each for each in candidates if not contract.is_uneventful(each) and each not in tried), None)
        if candidate is None:
            break
        tried.append(candidate)
        if fails(candidate):
            best = candidate
    return best


def _smaller(contract: type[Contract], lines: Lines, injected: Sequence[Injection]) -> Iterator[Lines]:
    present = [each for each in reversed(injected) if any(each in line.injections for line in lines)]
    for injection in present:
        owner = next(line for line in lines if injection in line.injections).keeping([injection])
        start = [line.model_copy(update={"volume": owner.volume}) for line in contract.opening[:1]]
        alone = contract.possible([owner]) or [*start, owner]
        if len(alone) < len(lines) or len(present) > 1:
            yield alone
    if len(present) > 1:
        yield from ([line.keeping([injection]) for line in lines] for injection in present)
    volumes = dict.fromkeys(line.volume for line in lines if line.volume)
    if len(volumes) > 1:
        yield from ([line for line in lines if line.volume != volume] for volume in volumes)
    for number, line in reversed(list(enumerate(lines))):
        before, after = lines[:number], lines[number + 1 :]
        yield [*before, *after]
        if line.calls:
            yield [*before, line.model_copy(update={"calls": None}), *after]
