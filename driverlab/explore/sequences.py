"""Choosing sequences of operations that are likely to show something new."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from random import Random

from driverlab.plans.contract import LENGTH, Contract
from driverlab.plans.plan import Operation

DRAWS = 8


class Sequences:
    """With operations of the component's own, every other sequence pairs those with the faults."""

    def __init__(self, contract: type[Contract], offered: Sequence[str], own: Collection[str], seed: str) -> None:
        self._contract, self._offered, self._seed = contract, offered, seed
        self._own = [name for name in offered if name in own]
        self._pairs = Counter[tuple[str, str]]()
        self._seen: set[str] = set()
        self._fruitful: list[list[Operation]] = []

    def make(self, number: int) -> list[Operation]:
        random = Random(f"{self._seed}/{number}")
        if self._own and number % 2 == 0:
            lines = self._own_among_faults(random)
        else:
            start = random.choice(self._fruitful) if self._fruitful and random.random() < 0.5 else []
            drawn = [self._contract.generate(random, self._offered, start=start[: LENGTH // 2]) for _ in range(DRAWS)]
            lines = max(drawn, key=lambda each: sum(not self._pairs[pair] for pair in set(_pairs_in(each))))
            self._pairs.update(_pairs_in(lines))
        return lines

    def learn(self, lines: list[Operation], seen: Collection[str]) -> None:
        """A sequence that passed, and led to a new answer or step, is a start for later ones."""
        if self._seen and not self._seen.issuperset(seen):
            self._fruitful.append(lines)
        self._seen.update(seen)

    def _own_among_faults(self, random: Random) -> list[Operation]:
        """Always go on with the pair that has been tried least, and of those one of a fault and an own operation."""
        contract, uses = self._contract, [line.do for line in self._contract.opening]
        lines = contract.generate(random, uses, len(uses) + 2, contract.opening) if uses else []
        faults = [name for name in self._offered if name in contract.fault_operations]
        for _ in range(LENGTH):
            state, last = contract.state_at_end(lines), lines[-1].do if lines else ""
            candidates = [contract.normalised(Operation(do=name)) for name in (*self._own, *faults)]
            if not (possible := [line for line in candidates if not contract.obstacle(state, line)]):
                break
            costs = [self._pairs[last, line.do] + self._dullness(last, line.do) + random.random() for line in possible]
            lines.append(possible[costs.index(min(costs))])
            self._pairs[last, lines[-1].do] += 1
        return lines

    def _dullness(self, first: str, second: str) -> int:
        return {1: 0, 2: 1, 0: 3}[(first in self._own) + (second in self._own)]


def _pairs_in(lines: Sequence[Operation]) -> list[tuple[str, str]]:
    return list(pairwise(f"{line.do}{line.calls or ''}" for line in lines))
