"""The component under test, as a contract's operations reach it: they act on it, and record what they see."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from driverlab.components.catalogue import Component
from driverlab.plans.pace import Pace
from driverlab.plans.plan import Injection
from driverlab.providers.protocol import Capability
from driverlab.reports.results import THEN, Failure
from driverlab.scenario import Lab, Matcher, Probe, Rule
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.checks.record import GAP, Fact, plain
from driverlab.waiting import scaled, slowdown

T = TypeVar("T")
MOST_FAULTS = 3
FAULT_NEEDS = {"power-cut": Capability.POWER_CUT, "stall": Capability.NODE_FAULTS}


@dataclass(frozen=True)
class Checked:
    """What a run was asked to check."""

    component: Component
    upgrade_from: str | None = None
    standing: bool = False
    """The environment outlives the run, so it may hold somebody's volumes."""
    malformed_requests: bool = False
    usable: set[str] = field(default_factory=set)
    """The sample volumes that a pod has had."""
    unusable: dict[str, str] = field(default_factory=dict)
    """The sample volumes that could not be mounted at all, each with the driver's error."""
    paces: dict[str, Pace] = field(default_factory=dict)
    """By sample volume."""


class Target:
    """It decides nothing: whatever it records, the contract's rules judge at once."""

    def __init__(self, lab: Lab, asked: Checked, sample: str | None = None) -> None:
        self.lab, self.asked, self.sample_name = lab, asked, sample
        self.component = lab.component(asked.component.name)
        self.state: Mapping[str, Any] = {}
        self.done: list[str] = []
        """What has been done to the component, for a finding to say."""
        self.injected: dict[Injection, float] = {}
        """The injections that have taken effect, with their times."""
        self.missed: list[str] = []
        """The faults that never took effect."""
        lab.checker.after = self._after

    def did(self, text: str) -> None:
        self.done.append(text)

    def took_effect(self, injection: Injection) -> None:
        self.did(str(injection))
        self.injected[injection] = self.lab.history.now()

    def possible(self, faults: Iterable[str]) -> list[str]:
        """Return those kinds of fault that this environment can inject."""
        return [each for each in faults if not (each in FAULT_NEEDS and self.lab.cluster.lack(FAULT_NEEDS[each]))]

    def missed_fault(self, fault: object, *rules: Rule) -> None:
        self.missed.append(str(fault))
        self.not_checked(f"it never happened that {fault}", *rules)

    def record(self, kind: str, value: Any = None, /, **context: Any) -> None:
        """Record a fact. If it breaks a rule that leaves nothing to go on with, the step ends here."""
        self.lab.checker.submit(self.fact(kind, value, **context), self.explain)

    def observe(self, kind: str, probe: Probe[T], /, *, within: float = 0, **context: Any) -> T:
        """Record a probe's value as soon as no rule objects to it, or else as it is when the time is up."""
        checker = self.lab.checker
        is_sound = Matcher(lambda value: not checker.judge.would_object(self.fact(kind, value, **context)), "in order")
        check, judgement = checker.follow(probe, is_sound, within, lambda: False)
        check.record(self.lab.history, judgement)
        seen = judgement.evidence
        if seen is None or judgement.verdict == "inconclusive":
            why = f"{probe.description}: {seen.blind if seen else 'no observation'}"
            self.record_blind(kind, why)
            raise CannotObserve(why)
        checker.submit(Fact(kind, plain(seen.value), plain(context), self.state, seen.broken), self.explain)
        value: T = seen.value
        return value

    def record_dead(self, kind: str, why: str, /, **context: Any) -> None:
        """Record that what was to be looked at is there, and unusable."""
        self.lab.checker.submit(Fact(kind, None, plain(context), self.state, why), self.explain)

    def record_blind(self, kind: str, why: str) -> None:
        """Record that a look failed, so that the rules which needed it are not checked."""
        self.lab.checker.submit(Fact(kind, blind=why))

    def not_checked(self, reason: str, *rules: Rule) -> None:
        self._gap("not-checked", reason, rules)

    def not_offered(self, reason: str, *rules: Rule) -> None:
        self._gap("not-offered", reason, rules)

    def wait_until(self, condition: Callable[[], object], seconds: float, every: float = 0.2) -> bool:
        """Return whether the condition came true in time. A broken rule ends the wait at once."""
        deadline = time.monotonic() + scaled(seconds)
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.lab.pulse()
            time.sleep(every * slowdown())
        return True

    def pause(self, seconds: float) -> None:
        """Give something that must not happen the time to."""
        self.wait_until(lambda: False, seconds)

    def fact(self, kind: str, value: Any = None, /, **context: Any) -> Fact:
        return Fact(kind, plain(value), plain(context), self.state)

    def explain(self, fact: Fact, failure: Failure) -> None:
        """Add evidence that takes another look, such as lines of the log, to a failure."""

    def _gap(self, state: str, reason: str, rules: tuple[Rule, ...]) -> None:
        self.lab.note(f"{state.replace('-', ' ').capitalize()}: {reason}.")
        self.record(GAP, reason, state=state, rules=[rule.id for rule in rules])

    def _after(self) -> str | None:
        earlier = [f"earlier faults ({len(self.done) - MOST_FAULTS})"] if len(self.done) > MOST_FAULTS else []
        return THEN.join([*earlier, *self.done[-MOST_FAULTS:]]) or None
