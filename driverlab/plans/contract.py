"""The Contract protocol: operations, a generator of plans, observations and rules."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from random import Random
from typing import Any, ClassVar, TypeVar

from driverlab.errors import suggestion
from driverlab.plans.plan import Operation
from driverlab.plans.searching import Point, Screen, Survey
from driverlab.plans.target import Checked, Target
from driverlab.scenario import Deployed, Lab, Probe, sampled
from driverlab.scenario.checks.record import Check, checks_in

F = TypeVar("F", bound=Callable[..., Any])
State = Mapping[str, Any]
LENGTH, ATTEMPTS = 10, 1000


@dataclass(frozen=True)
class Definition:
    """What `@operation` says of a method."""

    when: Callable[[State], object]
    then: State
    takes: Collection[str]
    needs: Sequence[str]


def operation(
    *,
    when: Callable[[State], object] = lambda _: True,
    then: State | None = None,
    takes: Collection[str] = (),
    needs: Sequence[str] = (),
) -> Callable[[F], F]:
    """Make a method an operation of plans. `do` is its name, with hyphens for underscores.

    `when` is given the contract's state, and says whether the operation is possible. `then` is what it changes in
    that state. Plans are generated, validated and shrunk by these two alone, with no cluster. `needs` are the
    capabilities that it asks of the environment. A method that `takes` other keys of its line is given that line.
    """

    def mark(method: F) -> F:
        vars(method)["operation"] = Definition(when, then or {}, takes, needs)
        return method

    return mark


def observation(*, within: float = 0) -> Callable[[F], F]:
    """Have a method's result recorded after each operation, as a fact of the method's name.

    It returns plain data, or a probe. While a rule objects to the result it is read again, for up to `within` seconds.
    """

    def mark(method: F) -> F:
        vars(method)["observation"] = within
        return method

    return mark


class Contract:
    """What a component must do: operations on it, observations of it, and rules over what was observed.

    Extend a bundled contract or this class, in a file that `contracts:` in component.yaml names. One instance runs
    one plan, in a namespace of its own.
    """

    initial_state: ClassVar[State] = {}
    """What `when` and the rules see before the first operation. It is added to that of the base classes."""
    name: ClassVar[str] = ""
    directory: ClassVar[str] = ""
    target_type: ClassVar[type[Target]] = Target
    needs: ClassVar[Sequence[str]] = ()
    deployed_beforehand: ClassVar[bool] = True
    opening: ClassVar[Sequence[Operation]] = ()
    fault_operations: ClassVar[Collection[str]] = ()
    """The operations that are something which befalls the component, and not a use of it."""

    def __init__(self, lab: Lab, asked: Checked, sample: str | None = None) -> None:
        lab.checker.judge.include(self.checks())
        lab.context.contract, lab.context.checked = self.name, asked.component
        self.lab: Lab = lab
        """The plan's namespace, and all that a scenario can do there."""
        self.target = self.target_type(lab, asked, sample)
        self.target.state = self.start_state()

    @property
    def component(self) -> Deployed:
        """The component under test."""
        return self.target.component

    @classmethod
    def operations(cls) -> dict[str, Definition]:
        return {name.replace("_", "-"): mark for name, mark in cls._marked("operation").items()}

    @classmethod
    def observations(cls) -> dict[str, float]:
        return cls._marked("observation")

    @classmethod
    def checks(cls) -> list[Check]:
        return checks_in(*reversed(cls.__mro__))

    @classmethod
    def start_state(cls) -> State:
        return {k: v for base in reversed(cls.__mro__) for k, v in vars(base).get("initial_state", {}).items()}

    @classmethod
    def normalised(cls, line: Operation) -> Operation:
        """Return a line of a plan with its defaults filled in."""
        return line

    @classmethod
    def mistake_in(cls, line: Operation) -> str | None:
        """Say why a line's keys do not fit together, whatever came before it."""
        if not (definition := cls.operations().get(line.do)):
            return f"there is no operation {line.do}. {suggestion(line.do, list(cls.operations())).rstrip('.')}"
        surplus = sorted(line.written().keys() - {"do", *definition.takes})
        return f"{line.do} takes no {surplus[0]}" if surplus else None

    @classmethod
    def missing_for(cls, line: Operation, asked: Checked, sample: str | None) -> str | None:
        """Say what this run lacks for an operation, as far as that is known with no cluster."""
        return None

    @classmethod
    def obstacle(cls, state: State, line: Operation) -> str | None:
        """Say why an operation is impossible in this state."""
        return None if cls.operations()[line.do].when(state) else f"{line.do} cannot follow the operations before it"

    @classmethod
    def state_after(cls, state: State, line: Operation) -> State:
        return {**state, **cls.operations()[line.do].then}

    @classmethod
    def possible(cls, lines: Sequence[Operation]) -> list[Operation]:
        """Return the operations without those that are impossible where they stand."""
        state, kept = cls.start_state(), []
        for line in lines:
            if not cls.obstacle(state, line):
                state = cls.state_after(state, line)
                kept.append(line)
        return kept

    @classmethod
    def propose(cls, random: Random, state: State, offered: Sequence[str]) -> Operation:
        """Return a candidate for the next operation. It need not be possible."""
        return cls.normalised(Operation(do=random.choice(offered)))

    @classmethod
    def generate(
        cls, random: Random, offered: Sequence[str], length: int = LENGTH, start: Sequence[Operation] = ()
    ) -> list[Operation]:
        """Return a possible plan that goes on from `start` with the offered operations."""
        state, lines = cls.state_at_end(start), list(start)
        for _ in range(ATTEMPTS):
            if len(lines) >= length:
                break
            line = cls.propose(random, state, offered)
            if not cls.obstacle(state, line):
                state = cls.state_after(state, line)
                lines.append(line)
        return lines

    @classmethod
    def state_at_end(cls, lines: Sequence[Operation]) -> State:
        return reduce(cls.state_after, lines, cls.start_state())

    @classmethod
    def plan_for(cls, points: Sequence[Point]) -> list[Operation]:
        """Return a plan in which these points are reached. With none, the plainest use of the component."""
        return list(cls.opening)

    @classmethod
    def may_share_a_plan(cls, one: Point, other: Point) -> bool:
        return False

    @classmethod
    def is_uneventful(cls, lines: Sequence[Operation]) -> bool:
        """Say whether a plan does no more than a survey does, so that it is known to pass."""
        return not lines

    def survey(self) -> Survey:
        """Find out which operations this component and environment allow."""
        cluster, definitions = self.lab.cluster, self.operations().items()
        allowed = [name for name, each in definitions if not any(cluster.lack(need) for need in each.needs)]  # type: ignore[arg-type]
        asked, sample = self.target.asked, self.target.sample_name
        return Survey([name for name in allowed if not self.missing_for(Operation(do=name), asked, sample)])

    def points_on(self, occasion: str) -> list[Point]:
        """Trace one of a survey's occasions, and return where faults can be injected, likeliest first."""
        return []

    @classmethod
    def can_screen(cls, point: Point | None = None) -> bool:
        """Say whether a screen could take this point, or any."""
        return False

    def screen(self) -> Screen:
        raise NotImplementedError

    def begin(self, lines: Sequence[Operation]) -> None:
        """Prepare for a plan."""

    def perform(self, line: Operation) -> None:
        definition, method = self.operations()[line.do], getattr(self, line.do.replace("-", "_"))
        self.lab.require(*definition.needs)
        method(*([line] if definition.takes else []))

    def observe(self, line: Operation) -> None:
        """Record what there is to see after an operation."""
        for name, within in self.observations().items():
            self.target.observe(name, _as_probe(name, getattr(self, name)), within=within, operation=line.do)

    def end(self) -> None:
        """Remove what a plan has made, and record what is left of it."""

    def finish(self) -> None:
        """Look at what a scenario's plans have shared, once the last of them has ended."""

    @classmethod
    def _marked(cls, mark: str) -> dict[str, Any]:
        members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
        return {
            name: vars(each)[mark] for name, each in members.items() if inspect.isfunction(each) and mark in vars(each)
        }


def _as_probe(name: str, method: Callable[[], Any]) -> Probe[Any]:
    def read() -> Any:
        result = method()
        return result.now() if isinstance(result, Probe) else result

    return sampled(name.replace("_", " "), read)
