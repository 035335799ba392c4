"""Killing or holding an installer at its writes, and cutting its node's power."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack

from driverlab.contracts.chart import activity, hosts, rules
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import Object, condition, statuses
from driverlab.plans.plan import Syscall
from driverlab.plans.syscalls import steps_of
from driverlab.providers.protocol import Capability
from driverlab.scenario.cluster.back_off import prod_kubelet
from driverlab.scenario.faults.tracing import Change, Trace, Trap
from driverlab.waiting import scaled

MOST_KILLS_ON_A_NODE = 20
MAKING = ("open", "rename", "link")
WRITING = (*MAKING, "write", "resize", "mkdir", "remove", "chmod", "chown")


def points(writes: Sequence[Change]) -> list[Syscall]:
    """Return each kind of write once. Of directories that are made one after another, the last stands for all."""
    following = [*(write["verb"] for write in writes[1:]), ""]
    wanted = [write for write, then in zip(writes, following, strict=False) if not write["verb"] == then == "mkdir"]
    return [step for step in steps_of(wanted) if step.nth == 1]


def kill_at_each(target: ChartTarget, recorded: dict[str, list[Syscall]]) -> int:
    """Return how many points were met. The hosts share them, and each restarted installer runs on to the next."""
    count, traces = len(target.hosts), []
    with ExitStack() as traced:
        with target.on_fresh_hosts():
            for number, host in enumerate(target.hosts):
                share = recorded[host.name][number::count]
                stride = math.ceil(len(share) / MOST_KILLS_ON_A_NODE) or 1
                traps = [Trap(action="kill", verb=step.verb, subject=step.of) for step in share[::stride]]
                traces.append(traced.enter_context(target.trace(host, "the installer is killed", *traps)))
        kills, written, since = 0, 0, time.monotonic()
        while time.monotonic() - since < scaled(target.deadline * 2):
            pods = prodded_pods(target)
            seen = [write for trace in traces for write in trace.changes()]
            if (now := sum(write["fired"] for write in seen)) > kills:
                kills, since = now, time.monotonic()
            restarts = sum(status["restartCount"] for pod in pods for status in statuses(pod))
            back = len(pods) >= count and restarts >= kills and all(condition(pod, "Ready") for pod in pods)
            idle = back and len(seen) == written and activity.of(target.hosts, pods, target.deadline).is_over
            if idle and time.monotonic() - since > scaled(target.quiet):
                break
            written = len(seen)
            target.pause(0.4)
    return sum(write["fired"] for trace in traces for write in trace.changes())


def hold_installer(target: ChartTarget, host: hosts.Host) -> Trace:
    """Hold it just after the first file that an uninstall would have to remove, or else after the first of any."""
    staying = hosts.with_contents(target.declared.may_stay) if target.release.has_delete_hooks else []
    traps = [Trap(action="stall-after", verb=verb, except_paths=staying) for verb in MAKING]
    return target.trace(host, "the installer is held", *traps)


def hold_uninstaller(target: ChartTarget, host: hosts.Host) -> Trace:
    installers = [pod["metadata"]["uid"] for pod in target.installer_pods()]
    traps = [Trap(action="stall-after", verb=verb, except_pods=installers) for verb in WRITING]
    return target.trace(host, "the uninstaller is held", *traps)


def cut_power(target: ChartTarget, whole: hosts.Listings) -> bool:
    """Cut one node's power during a fresh install, and another's just after it. Return whether it went so."""
    middle, done = target.hosts[0], target.hosts[1:2]
    with target.on_fresh_hosts():
        hold = hold_installer(target, middle)
    target.wait_until(
        lambda: hold.sprung and all(whole[host.name].keys() <= host.files().keys() for host in done), target.deadline
    )
    if not (was_held := hold.sprung):
        target.not_checked("a power cut during the install, as no write of it could be held", rules.ENDS_WHOLE)
    if missing := target.lab.cluster.lack(Capability.POWER_CUT):
        target.not_checked(f"the loss of unsynced data, as the nodes powered off cleanly: {missing}", rules.ENDS_WHOLE)
    target.did("one node lost power during the install" + (", and one just after it" if done else ""))
    power_cycle(target, [*done, middle], hold)
    return was_held and not missing


def power_cycle(target: ChartTarget, chosen: Sequence[hosts.Host], hold: Trace) -> None:
    """Cut their power, or where that cannot be done turn it off. Return when their installers run again."""
    names, can_cut = [host.name for host in chosen], not target.lab.cluster.lack(Capability.POWER_CUT)
    old = container_ids(target, names)
    for fault in [node.cut_power() if can_cut else node.power_off() for node in map(target.lab.node, names)]:
        fault.undo()
    hold.undo()
    # For a while after a boot, a pod's status is still that of before.
    if old:
        target.wait_until(lambda: prodded_pods(target) and not container_ids(target) & old, target.deadline, every=0.5)


def container_ids(target: ChartTarget, nodes: Sequence[str] = ()) -> set[str]:
    pods = [pod for pod in target.installer_pods() if not nodes or pod["spec"].get("nodeName") in nodes]
    return {status["containerID"] for pod in pods for status in statuses(pod) if "containerID" in status}


def prodded_pods(target: ChartTarget) -> list[Object]:
    pods = target.installer_pods()
    for pod in pods:
        prod_kubelet(target.lab.api, pod)
    return pods
