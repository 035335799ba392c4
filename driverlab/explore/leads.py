"""Turning a failed trial into a finding: shrinking its plan, and replaying that in new environments."""

from collections.abc import Callable
from dataclasses import dataclass, field

from driverlab.explore import shrinking
from driverlab.explore.trials import Area, Trial
from driverlab.plans.contract import Contract
from driverlab.plans.plan import Operation
from driverlab.reports.results import Failure

REPLAYS = 2


@dataclass
class Lead:
    area: Area
    lines: list[Operation]
    failure: Failure
    trial: Trial
    replays: list[bool] = field(default_factory=list)
    """For each run of this very plan in a new environment, whether it failed so again."""
    is_taken: bool = False
    is_done: bool = False
    """Its plan will change no more, and can be saved."""

    @property
    def size(self) -> int:
        return len(self.lines) + sum(len(line.injections) for line in self.lines)


def pursue(lead: Lead, contract: type[Contract], run: Callable[[list[Operation], bool], Trial]) -> None:
    """`run` is given a plan, and whether that must get a new environment."""

    def fails(lines: list[Operation], *, fresh: bool = False) -> bool:
        trial = run(lines, fresh)
        for failure in (each for each in trial.result.failures if each.identity() == lead.failure.identity()):
            if lines != lead.lines:
                lead.replays = [True] if trial.was_fresh else []
            lead.lines, lead.failure, lead.trial = lines, failure, trial
            return True
        return False

    time = lead.failure.time
    injected = [injection for injection, when in lead.trial.injected.items() if when <= time]
    reached = sum(when <= time for when in lead.trial.begun) or len(lead.lines)
    shrunk = shrinking.shrink(contract, lead.lines, injected, reached, fails)
    if shrunk != lead.lines:
        lead.lines, lead.replays = shrunk, []
    while len(lead.replays) < REPLAYS:
        lead.replays.append(fails(lead.lines, fresh=True))
    lead.is_done = True
