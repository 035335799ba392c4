"""Killing an installer at its writes, and cutting its node's power."""

import time
from contextlib import ExitStack, suppress

from driverlab.contracts.chart import hosts, writes
from driverlab.contracts.chart.hosts import Host
from driverlab.contracts.chart.subject import Subject
from driverlab.contracts.chart.writes import Writes
from driverlab.contracts.patience import comes_true
from driverlab.kube import KubeError, Object, condition, statuses
from driverlab.providers.protocol import Capability
from driverlab.scenario import Fault
from driverlab.waiting import scaled

MOST_KILLS_ON_A_NODE = 20


def kill_at_each(subject: Subject, recorded: dict[str, list[str]]) -> int:
    """The hosts share the points. Each restarted installer runs on to the next, and how many were met is returned."""
    lab, count = subject.lab, len(subject.hosts)
    with ExitStack() as traced:
        with subject.on_fresh_hosts():
            traps = []
            for number, host in enumerate(subject.hosts):
                share = recorded[host.name][number::count]
                share = share[:: -(-len(share) // MOST_KILLS_ON_A_NODE) or 1]
                traps.append(traced.enter_context(Writes(lab, host, "the installer is killed", kill_at=share)))
        kills, written, since = 0, 0, time.monotonic()
        while time.monotonic() - since < scaled(subject.deadline * 2):
            pods = _prodded(subject)
            seen = [write for trap in traps for write in trap.seen()]
            if (now := sum(write["struck"] for write in seen)) > kills:
                kills, since = now, time.monotonic()
            restarts = sum(status["restartCount"] for pod in pods for status in statuses(pod))
            uids = [pod["metadata"]["uid"] for pod in pods]
            back = len(pods) >= count and restarts >= kills and all(condition(pod, "Ready") for pod in pods)
            idle = back and len(seen) == written and not any(host.is_busy(uids) for host in subject.hosts)
            if idle and time.monotonic() - since > scaled(subject.quiet):
                break
            written = len(seen)
            lab.pulse()
            time.sleep(0.4)
    return sum(len(trap.struck()) for trap in traps)


def held_in_the_middle(subject: Subject, host: Host) -> Writes:
    """Just after the first file that an uninstall would have to remove, or else after the first of any."""
    sparing = hosts.with_contents(subject.declared.may_stay) if subject.release.has_delete_hooks else []
    return Writes(subject.lab, host, "the installer is held", hold_at=writes.MAKING, sparing_paths=sparing)


def lose_power(subject: Subject, host: Host) -> Fault:
    node = subject.lab.node(host.name)
    return node.power_off() if subject.lab.cluster.lack(Capability.POWER_CUT) else node.cut_power()


def container_ids(subject: Subject) -> set[str]:
    pods = subject.release.pods(subject.release.installers)
    return {status["containerID"] for pod in pods for status in statuses(pod) if "containerID" in status}


def wait_for_new_containers(subject: Subject, old: set[str]) -> None:
    """For a while after a boot, a pod's status is still that of before."""
    comes_true(subject.lab, lambda: _prodded(subject) and not container_ids(subject) & old, subject.deadline, every=0.5)


def _prodded(subject: Subject) -> list[Object]:
    """A kubelet that has met a container in back-off leaves its pod alone for 10 s or more, unless the pod changes."""
    pods = subject.release.pods(subject.release.installers)
    for pod in pods:
        with suppress(KubeError):
            subject.lab.api.patch(pod, {"metadata": {"annotations": {"driverlab/prodded": str(time.time())}}})
    return pods
