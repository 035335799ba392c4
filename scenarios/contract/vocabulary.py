"""Declaring a scenario of the CSI contract, and trying many faults in few lifecycles."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from driverlab.contracts import CsiContract
from driverlab.contracts.csi import lifecycles, rules
from driverlab.contracts.csi.calls import ENDING, STARTING
from driverlab.plans.declaring import contract_scenario
from driverlab.plans.execute import execute
from driverlab.plans.plan import Injection, Operation
from driverlab.scenario import CHECKED

START, WRITE, DELETE = {"do": "start"}, {"do": "write"}, {"do": "delete"}


def csi_scenario(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return contract_scenario(f"contract/{name}", title, components=[CHECKED], needs=("node-access", *needs), **more)


def traced(contract: CsiContract) -> lifecycles.Clean:
    with contract.lab.step("Trace a clean lifecycle"):
        contract.clean = lifecycles.trace(contract.volumes)
    return contract.clean


def try_all(contract: CsiContract, injections: Sequence[Injection]) -> None:
    """Run plans with one fault for each call, and again without those that a failure kept from coming."""
    target, lab, left = contract.target, contract.lab, list(injections)
    lingering: list[str] = []
    for number in itertools.count(1):
        batch = list({injection.call: injection for injection in reversed(left)}.values())
        if not batch:
            break
        starting, ending = ([each for each in batch if each.call in calls] for calls in (STARTING, ENDING))
        # What broke one volume may have broken the driver for the next, and is then still the cause.
        target.done[:], ended = lingering, False
        with lab.step(f"Lifecycle {number}", carry_on=True):
            execute(contract, [Operation(do="start", injections=starting), Operation(do="delete", injections=ending)])
            ended = True
        contract.set_aside()
        if target.injected and not ended:
            lingering = [f"in an earlier volume's lifecycle, {list(target.injected)[-1]}"]
        left = [each for each in left if each not in (batch if ended else target.injected)]
        if not (ended or target.injected) or any(each.rule_id == rules.STARTS_AGAIN.id for each in lab.failures):
            break
    for injection in left:
        target.missed_fault(injection)
    target.done[:] = lingering
