"""The writes of an install, an upgrade and an uninstall at which to inject a fault, likeliest first."""

from collections.abc import Collection, Sequence

from driverlab.contracts.chart.crashes import MAKING
from driverlab.plans.plan import Injection, Operation, Syscall
from driverlab.plans.searching import Point

INSTALL, UPGRADE, UNINSTALL = "an install", "an upgrade", "an uninstall"
VERBS = {INSTALL: "install", UPGRADE: "upgrade", UNINSTALL: "uninstall"}
FAULTS = {
    INSTALL: ("kill", "overtake", "power-cut"),
    UPGRADE: ("kill", "power-cut"),
    UNINSTALL: ("stall", "kill", "power-cut"),
}
TAKEN = {
    "install": ("kill", "power-cut"),
    "upgrade": ("kill", "power-cut"),
    "uninstall": (*FAULTS[UNINSTALL], "overtake"),
}


def points_at(occasion: str, steps: Sequence[Syscall], faults: Collection[str]) -> list[Point]:
    """A file that has just appeared is what a second run least expects. Each kind of fault comes early."""
    ordered = sorted(steps, key=lambda step: step.verb not in MAKING if occasion != UNINSTALL else False)
    return [
        Point(occasion, Injection.model_validate({"fault": fault, "step": step}))
        for step in ordered
        for fault in FAULTS[occasion]
        if fault in faults
    ]


def plan_for(point: Point) -> list[Operation]:
    verb = "uninstall" if point.injection.fault == "overtake" else VERBS[point.occasion]
    faulted = Operation(do=verb, injections=[point.injection])
    return [faulted] if verb == "install" else [Operation(do="install"), faulted]


def mistake_in(line: Operation) -> str | None:
    if len(line.injections) > 1:
        return f"{line.do} can take only one fault"
    for injection in line.injections:
        if injection.call or not injection.step:
            return "a chart's fault has a step, and no call"
        if injection.fault not in TAKEN[line.do]:
            return f"{line.do} takes the faults {', '.join(TAKEN[line.do])}"
    return None
