"""Declaring the scenarios that `check` runs for a contract."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from driverlab.plans import scenarios
from driverlab.plans.contract import Contract
from driverlab.plans.execute import execute, require_effect
from driverlab.plans.plan import Operation
from driverlab.scenario import scenario
from driverlab.scenario.declaration import MARKER

Body = Callable[..., None]
TOUR_ROUNDS = 2


def contract_scenario(identifier: str, title: str, **declaration: Any) -> Callable[[Body], Body]:
    """Mark a function as a scenario, which runs as a plan of one operation.

    Its parameters name the contract, or attributes of it such as `lab` and `target`.
    """

    def mark(body: Body) -> Body:
        def run(contract: Contract) -> None:
            names = inspect.signature(body).parameters
            body(*(contract if name == "contract" else getattr(contract, name) for name in names))

        @functools.wraps(body)
        def test(contract: Contract) -> None:
            execute(contract, [Operation(do=identifier)])

        vars(test)["__signature__"] = inspect.signature(run)
        scenario(identifier, title, **declaration)(test)
        (declared,) = (mark.args[0] for mark in vars(test)["pytestmark"] if mark.name == MARKER)
        scenarios.BY_ID[identifier] = scenarios.Scripted(run, declared)
        return test

    return mark


def run_plan(contract: Contract, *lines: dict[str, Any]) -> None:
    """Run a plan inside a scenario. Unless each of its faults takes effect, the scenario is inconclusive."""
    execute(contract, [Operation.model_validate(line) for line in lines])
    require_effect(contract)


def run_own_operations(contract: Contract, bundled: type[Contract], beside: Sequence[str] = ()) -> None:
    """Do each operation that the component's own modules add, among some of the bundled ones."""
    own = [name for name in Contract.survey(contract).operations if name not in bundled.operations()]
    execute(contract, tour(type(contract), [*own, *beside]))


def tour(contract: type[Contract], names: list[str]) -> list[Operation]:
    """Return a plan that does each of these operations twice, as far as it can, always taking the least used."""
    lines, used = list(contract.opening), Counter[str]()
    for _ in range(len(names) * TOUR_ROUNDS * 2):
        candidates = [contract.normalised(Operation(do=name)) for name in sorted(names, key=used.__getitem__)]
        following = [line for line in candidates if contract.possible([*lines, line]) == [*lines, line]]
        if not following or all(used[name] >= TOUR_ROUNDS for name in names):
            break
        used[following[0].do] += 1
        lines.append(following[0])
    return lines
