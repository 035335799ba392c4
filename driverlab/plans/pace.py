"""Deadlines that follow how long a component takes when nothing is done to it."""

from dataclasses import dataclass, field

FACTOR = 3


@dataclass
class Pace:
    seconds: dict[str, float] = field(default_factory=dict)
    """What each step took the first time."""

    def knows(self, step: str) -> bool:
        return step in self.seconds

    def learn(self, step: str, seconds: float) -> None:
        self.seconds.setdefault(step, seconds)

    def deadline(self, least: float, at_once: int = 1) -> float:
        return max(least, (FACTOR + at_once) * max(self.seconds.values(), default=0))
