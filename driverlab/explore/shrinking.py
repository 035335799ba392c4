"""Shrinking a failing plan. A trial takes many seconds, so the likeliest cuts come first."""

from collections.abc import Callable, Iterator, Sequence

from driverlab.plans.contract import Contract
from driverlab.plans.plan import Injection, Operation

Lines = list[Operation]
MOST_TRIALS = 5


def shrink(
    contract: type[Contract], lines: Lines, injected: Sequence[Injection], reached: int, fails: Callable[[Lines], bool]
) -> Lines:
    """Return a plan that still fails, and that does not without any one of its faults. Other cuts get a few trials.

    When it failed, `injected` had taken effect, in this order, and so many operations had been `reached`.
    """
    best, tried, left = [line.keeping(injected) for line in lines], list[Lines](), MOST_TRIALS

    def first_new(candidates: Iterator[Lines]) -> Lines | None:
        possible = map(contract.possible, candidates)
        return next(
            (each for each in possible if each != best and not contract.is_uneventful(each) and each not in tried), None
        )

    while True:
        candidate = first_new(_bold_cuts(contract, best, injected, reached)) if left else None
        left -= bool(candidate)
        if not (candidate := candidate or first_new(_without_a_fault(contract, best))):
            candidate = first_new(_without_a_use(contract, best)) if left else None
            left -= bool(candidate)
        if not candidate:
            return best
        tried.append(candidate)
        if fails(candidate):
            best = candidate


def _bold_cuts(contract: type[Contract], lines: Lines, injected: Sequence[Injection], reached: int) -> Iterator[Lines]:
    lines = lines[:reached]
    present = [each for each in reversed(injected) if any(each in line.injections for line in lines)]
    for injection in present[:1]:
        owner = next(line for line in lines if injection in line.injections).keeping([injection])
        start = [line.model_copy(update={"volume": owner.volume}) for line in contract.opening[:1]]
        yield contract.possible([owner]) or [*start, owner]
        yield [line.keeping([injection]) for line in lines]
    if not present and len(lines) > 3:
        start = list(contract.opening[:1])
        yield from (
            [*start, *lines[-count:]] for count in (1, 2) if len(contract.possible([*start, *lines[-count:]])) > count
        )
    yield lines


def _without_a_fault(contract: type[Contract], lines: Lines) -> Iterator[Lines]:
    faults = [number for number, line in enumerate(lines) if line.do in contract.fault_operations]
    if len(faults) > 2:
        yield [line for number, line in enumerate(lines) if number not in faults[:-1]]
    for number, line in enumerate(lines):
        before, after = lines[:number], lines[number + 1 :]
        if line.do in contract.fault_operations:
            yield [*before, *after]
        if line.calls:
            yield [*before, line.model_copy(update={"calls": None}), *after]
        for injection in line.injections:
            yield [*before, line.keeping([each for each in line.injections if each != injection]), *after]


def _without_a_use(contract: type[Contract], lines: Lines) -> Iterator[Lines]:
    volumes = dict.fromkeys(line.volume for line in lines if line.volume)
    if len(volumes) > 1:
        yield from ([line for line in lines if line.volume != volume] for volume in volumes)
    for number, line in reversed(list(enumerate(lines))):
        if not line.injections:
            yield [*lines[:number], *lines[number + 1 :]]
