"""Declaring a scenario of the CSI contract, and trying many faults in few lifecycles."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from driverlab.contracts import CsiContract
from driverlab.contracts.csi import lifecycles, points, rules
from driverlab.contracts.csi.calls import STARTING, TRANSIENT
from driverlab.contracts.csi.volume import Volume
from driverlab.plans.declaring import contract_scenario
from driverlab.plans.execute import execute
from driverlab.plans.plan import Injection, Operation
from driverlab.scenario import CHECKED, equals, sampled

START, WRITE, DELETE = {"do": "start"}, {"do": "write"}, {"do": "delete"}


def csi_scenario(name: str, title: str, *, needs: tuple[str, ...] = (), **more: Any) -> Callable[..., Any]:
    return contract_scenario(f"contract/{name}", title, components=[CHECKED], needs=("node-access", *needs), **more)


def traced(contract: CsiContract) -> lifecycles.Clean:
    with contract.lab.step("Trace a clean lifecycle"):
        contract.clean = lifecycles.trace(contract.volumes)
    return contract.clean


def lifecycle(injections: Sequence[Injection]) -> list[Operation]:
    return [line for line in points.plan_on(points.NEW, injections) if line.do != "write"]


def try_all(
    contract: CsiContract,
    injections: Sequence[Injection],
    plan: Callable[[list[Injection]], list[Operation]] = lifecycle,
    most: int | None = None,
) -> None:
    """Run plans with one fault for each call, and again without those that a failure kept from coming.

    `most` limits the plans.
    """
    target, lab, left = contract.target, contract.lab, list(injections)
    lingering: list[str] = []
    for number in itertools.islice(itertools.count(1), most):
        batch = list({injection.call: injection for injection in reversed(left)}.values())
        if not batch:
            break
        # What broke one volume may have broken the driver for the next, and is then still the cause.
        target.done[:], target.traced[:], ended = lingering, [], False
        with lab.step(f"Lifecycle {number}", carry_on=True):
            execute(contract, plan(batch))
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


def is_served(volume: Volume, *, filled: bool = True, **pod: Any) -> bool:
    """Start its pod. False if the driver refuses the volume, as it may; the claim and the pod are then deleted."""
    lab, target = volume.lab, volume.target

    def refused():
        codes = [answer["code"] for call in volume.calls(STARTING) for answer in call.get("answers", [])]
        return any(code not in ("OK", *TRANSIENT) for code in codes)

    def settles(done):
        outcome = sampled(f"whether {volume.name} is served or refused", lambda: refused() or done(), every=0.2)
        target.wait("use", "the volume is neither served nor refused", outcome, equals(True), volume.calls)
        return done()

    bound = not volume.binds_at_once or settles(lambda: volume.claim.field("status.phase").now() == "Bound")
    if bound and settles(volume.start(**pod).pod.ready().now):
        volume.is_running(filled=filled)
        return True
    lab.delete(*filter(None, (volume.has_pod and volume.pod, volume.claim)))
    return False
