"""Refusing a plan that could not do what it says, before any cluster is made."""

from driverlab.errors import UsageError, suggestion
from driverlab.plans import scenarios
from driverlab.plans.contract import Contract
from driverlab.plans.plan import Operation, Plan
from driverlab.plans.target import Checked
from driverlab.scenario.checks.rules import STAYS_UP


def operations_of(plan: Plan, contract: type[Contract], asked: Checked) -> list[Operation]:
    """Return the operations to run."""
    identifiers = [STAYS_UP.id, *(check.rule.id for check in contract.checks())]
    if plan.rule and plan.rule not in identifiers:
        raise UsageError(f"there is no rule {plan.rule}.", suggestion(plan.rule, identifiers))
    first = plan.operations[0]
    if first.do.startswith(f"{contract.directory}/") and scenarios.find(first.do):
        if plan.operations != [Operation(do=first.do)]:
            raise UsageError(f"{first.do} is a whole scenario, so it takes no keys and no other operations.")
        return plan.operations
    lines = [contract.normalised(line) for line in plan.operations]
    state, started = contract.start_state(), set[str | None]()
    for number, line in enumerate(lines):
        if line.do in ("start", "restore", "clone"):
            started |= {line.volume, line.other}
        problem = contract.mistake_in(line) or contract.missing_for(line, asked, plan.volume)
        obstacle = problem or contract.obstacle(state, line)
        # Shrinking used to leave operations that did nothing in the plans that it saved.
        is_remnant = plan.cause and line.volume and line.volume in started and not line.injections
        if problem or (obstacle and not is_remnant):
            raise UsageError(f"operations[{number}] is impossible: {obstacle}.")
        if not obstacle:
            state = contract.state_after(state, line)
    return contract.possible(lines)
