"""Injecting a fault at one write of the first host's installer or uninstaller."""

from collections.abc import Callable

from driverlab.contracts.chart import crashes, rules, uninstalling
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import statuses
from driverlab.plans.plan import Injection
from driverlab.scenario.faults.tracing import Trace, Trap


def into_an_installer(target: ChartTarget, injection: Injection, start: Callable[[], Trace]) -> bool:
    """`start` arms the trap and has new installers start. Return whether the fault took effect."""
    with start() as trace:
        if not _comes(target, injection, trace):
            return False
        if injection.fault == "power-cut":
            crashes.power_cycle(target, target.hosts[:1], trace)
        else:
            (killed,) = (write["pod"] for write in trace.changes() if write["fired"])
            target.wait_until(lambda: _has_restarted(target, killed), target.deadline, every=0.4)
    target.settle(f"A run after {'a power cut' if injection.fault == 'power-cut' else 'a kill'}", rules.ENDS_WHOLE)
    return True


def arm(target: ChartTarget, injection: Injection, *, in_uninstaller: bool = False) -> Trace:
    assert injection.step
    step, spared = injection.step, [pod["metadata"]["uid"] for pod in target.installer_pods() if in_uninstaller]
    trap = Trap(action="kill" if injection.fault == "kill" else "stall-after", verb=step.verb, except_pods=spared)
    return target.trace(target.hosts[0], str(injection), trap | {"subject": step.of, "nth": step.nth})


def on_fresh_hosts(target: ChartTarget, injection: Injection) -> Trace:
    with target.on_fresh_hosts():
        return arm(target, injection)


def into_an_uninstall(target: ChartTarget, injection: Injection) -> None:
    if injection.fault == "overtake":
        hold = on_fresh_hosts(target, injection)
        if _comes(target, injection, hold):
            # The uninstall's own account of it says more.
            target.done.pop()
            uninstalling.beside_a_held_installer(target, hold)
            return
        hold.undo()
        uninstalling.Uninstall(target).finish()
        return
    trace = arm(target, injection, in_uninstaller=True)
    if injection.fault == "stall":
        target.took_effect(injection)
        uninstalling.beside_a_joining_node(target, trace)
        if not trace.sprung:
            del target.injected[injection]
            target.missed_fault(injection)
        return
    uninstall = uninstalling.Uninstall(target)
    uninstall.run_until(lambda: trace.sprung, target.release.deployment.seconds)
    if not trace.sprung:
        target.missed_fault(injection)
    else:
        target.took_effect(injection)
        if injection.fault == "power-cut":
            crashes.power_cycle(target, target.hosts[:1], trace)
    trace.undo()
    if uninstall.helm.wait(check=False).status and trace.sprung:
        # To say that it has failed is all that it owes.
        target.release.discard()
        for host in target.hosts:
            host.reset()
    else:
        uninstall.finish()


def _comes(target: ChartTarget, injection: Injection, trace: Trace) -> bool:
    if target.wait_until(lambda: trace.sprung, target.deadline):
        target.took_effect(injection)
    else:
        target.missed_fault(injection)
    return injection in target.injected


def _has_restarted(target: ChartTarget, uid: str) -> bool:
    pods = [pod for pod in crashes.prodded_pods(target) if pod["metadata"]["uid"] == uid]
    return not pods or any(status["restartCount"] for status in statuses(pods[0]))
