"""The order in which a search takes one area's points, and what has become of each."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from driverlab.plans.contract import Contract
from driverlab.plans.searching import Point, Screened
from driverlab.reports.results import PointResult

REFUTATIONS = 2
Shard = tuple[int, int]
"""Its number, from 1, and how many there are."""


def is_in_shard(point: Point, shard: Shard) -> bool:
    """By the point's own text, so that shards agree although each has traced for itself."""
    return int(hashlib.sha256(str(point).encode()).hexdigest(), 16) % shard[1] == shard[0] - 1


class Points:
    """A point is screened if it can be. It is then run: soon if it looked wrong, and otherwise as time allows."""

    def __init__(self, contract: type[Contract], shard: Shard, earlier: Iterable[PointResult] = ()) -> None:
        self._contract, self._shard = contract, shard
        self._earlier = {(each.occasion, each.text): each for each in earlier}
        self.found: dict[Point, PointResult] = {}
        self.to_screen: list[Point] = []
        self.to_run: list[Point] = []
        """Those that no screen can take."""
        self.suspects: list[Point] = []
        self.to_run_too: list[Point] = []
        self._rank: dict[Point, float] = {}
        self._alone: set[Point] = set()
        self._turns = Counter[str]()
        """For each suspicion, the real trials that have been spent on it. One that is confirmed needs no more."""
        self._errors: set[str] = set()

    def add(self, points: Sequence[Point], *, screenable: bool) -> None:
        for rank, point in enumerate(points):
            text, injection = str(point.injection), point.injection
            result = PointResult(occasion=point.occasion, call=injection.call, fault=injection.fault, text=text)
            if old := self._earlier.get((point.occasion, text)):
                result.screened_earlier, result.run_earlier = (
                    old.screened or old.screened_earlier,
                    old.run or old.run_earlier,
                )
            self.found[point], self._rank[point] = result, rank
            if is_in_shard(point, self._shard):
                (self.to_screen if screenable and self._contract.can_screen(point) else self.to_run).append(point)

    def stop_screening(self, occasion: str) -> None:
        self.to_run += [point for point in self.to_screen if point.occasion == occasion]
        self.to_screen = [point for point in self.to_screen if point.occasion != occasion]

    def take_to_screen(self) -> list[Point]:
        if doubtful := next((point for point in self.to_screen if point in self._alone), None):
            self.to_screen.remove(doubtful)
            return [doubtful]
        return self._take(self.to_screen, lambda each: each.screened_earlier or each.run_earlier)

    @property
    def has_doubts(self) -> bool:
        """Say whether some points looked wrong together, and have yet to be screened alone."""
        return not self._alone.isdisjoint(self.to_screen)

    def take_to_run(self) -> list[Point]:
        return self._take(self.to_run or self.to_run_too, lambda each: each.run_earlier)

    def new_suspect(self) -> Point | None:
        """Return one whose suspicion has not been settled, and is not being."""
        unsettled = (each for each in self.suspects if 0 <= self._turns[self._suspicion(each)] < REFUTATIONS)
        return next(unsettled, None)

    def take_suspect(self, point: Point) -> None:
        self.suspects.remove(point)
        self._turns[self._suspicion(point)] -= REFUTATIONS + 1

    def suspect_was_run(self, point: Point, *, failed: bool) -> None:
        self._turns[self._suspicion(point)] += REFUTATIONS + 1 + (REFUTATIONS if failed else 1)

    def were_screened(self, batch: Sequence[Point], screened: Screened) -> None:
        by_injection = {point.injection: point for point in batch}
        injected = [by_injection[each] for each in screened.injected]
        for point in injected:
            self.found[point].screened = True
        if not screened.suspicion:
            self.to_run_too += injected
            self.to_run += [point for point in batch if point not in injected]
            for injection, error in screened.errors.items():
                # A new error is a part of the driver that nothing else has reached.
                self._rank[by_injection[injection]] -= len(self.found) * (error not in self._errors)
                self._errors.add(error)
        elif not injected:
            self.to_run += batch
        elif len(injected) == 1:
            (guilty,) = injected
            self.found[guilty].suspicion = screened.suspicion
            self._postpone_alike(guilty)
            self.suspects.append(guilty)
            self.to_screen += [point for point in batch if point != guilty]
        else:
            # What goes wrong under the last fault may be an earlier one's doing.
            self._alone |= set(injected)
            self.to_screen += batch

    def were_run(self, batch: Sequence[Point], injected: Sequence[Point], *, failed: bool) -> None:
        for point in injected:
            self.found[point].run = True
        if failed and injected:
            self._postpone_alike(injected[-1])
            # A failure keeps the later faults from coming; they get another plan.
            for point in (each for each in batch if each not in injected):
                (self.to_run_too if self.found[point].screened else self.to_run).append(point)

    def _suspicion(self, point: Point) -> str:
        return f"{self.found[point].suspicion}"

    def _take(self, waiting: list[Point], was_tried: Callable[[PointResult], bool]) -> list[Point]:
        """Remove the likeliest, and all that can share its plan."""
        first, *others = sorted(waiting, key=lambda point: (was_tried(self.found[point]), self._rank[point]))
        batch = [first]
        for point in others if first not in self._alone else ():
            if point not in self._alone and all(self._contract.may_share_a_plan(point, each) for each in batch):
                batch.append(point)
        waiting[:] = [point for point in waiting if point not in batch]
        return batch

    def _postpone_alike(self, guilty: Point) -> None:
        """The same fault at the same step of another call would most likely show the same bug."""

        def kind(point: Point) -> object:
            step = point.injection.step
            return (point.injection.fault, step.verb, step.of) if step else point

        for point in self._rank:
            self._rank[point] += len(self.found) * (kind(point) == kind(guilty))
