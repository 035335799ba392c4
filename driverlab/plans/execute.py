"""The executor. `check`, `explore` and `replay` choose plans, and this runs every one of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from driverlab.plans import scenarios
from driverlab.plans.contract import Contract
from driverlab.plans.plan import Operation
from driverlab.scenario import CannotObserve


def execute(contract: Contract, lines: Sequence[Operation]) -> None:
    """Do each operation, and record what is to be seen after it. A rule that is broken fatally ends the plan."""
    lines = [contract.normalised(line) for line in lines]
    is_outermost = contract.lab.checker.plan is dict
    with _leading_to_failures(contract, lines):
        if scripted := scenarios.find(lines[0].do):
            scripted.body(contract)
        else:
            _do_each(contract, lines)
        if is_outermost:
            contract.finish()


def _do_each(contract: Contract, lines: Sequence[Operation]) -> None:
    contract.target.state, contract.target.injected = contract.start_state(), {}
    contract.begin(lines)
    for line in lines:
        perform_line(contract, line)
    contract.end()


def perform_line(contract: Contract, line: Operation) -> None:
    target, title = contract.target, str(line)
    with contract.lab.step(title[0].upper() + title[1:]):
        target.record("operation", line.written())
        contract.perform(line)
        target.state = contract.state_after(target.state, line)
        contract.observe(line)


def require_effect(contract: Contract) -> None:
    """A plan whose fault never took effect has not passed."""
    for fault in contract.target.missed:
        raise CannotObserve(f"The plan has not shown what it is for: it never happened that {fault}.")


@contextmanager
def _leading_to_failures(contract: Contract, lines: Sequence[Operation]) -> Iterator[None]:
    """Give each failure this plan, less the injections that had not come. A scenario may run plans of its own."""
    checker, target = contract.lab.checker, contract.target
    outer = checker.plan

    def plan() -> dict[str, Any]:
        operations = [line.keeping(target.injected).written() for line in lines]
        return {"contract": contract.name, "volume": target.sample_name, "operations": operations}

    checker.plan = plan
    try:
        yield
    finally:
        # The outermost plan also answers for what the runner finds at the scenario's end.
        if outer is not dict:
            checker.plan = outer
