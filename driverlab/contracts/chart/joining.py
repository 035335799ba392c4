"""Nodes that come after the install."""

from driverlab.contracts.chart import rules
from driverlab.contracts.chart.hosts import NEW, Host
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import name_of
from driverlab.scenario import sampled

SCHEDULING_SECONDS = 5


def installed_everywhere(target: ChartTarget) -> set[str]:
    """Return the paths that every host has got. The others are named after their node, or at random."""
    each = [{path for path, change in host.changes().items() if change == NEW} for host in target.hosts]
    return set.intersection(*each)


def join(target: ChartTarget) -> Host:
    target.did("a node joined")
    target.joined.append(target.lab.add_node(target.node_labels))
    host = target.host(target.joined[-1].name)
    host.write(target.declared.host_files)
    return host


def installers_sent_to(target: ChartTarget, host: Host) -> list[str]:
    """Return the names of a new node's installer pods, once it has one or no DaemonSet is left to make one."""

    def names() -> list[str]:
        return [name_of(pod) for pod in target.installer_pods() if pod["spec"].get("nodeName") == host.name]

    def are_gone() -> bool:
        return not any(map(target.lab.api.current, target.release.installers))

    # A DaemonSet that passes the node over does not say so.
    target.wait_until(lambda: names() or are_gone(), SCHEDULING_SECONDS)
    return names()


def observe_new_node(target: ChartTarget) -> None:
    if len(target.hosts) < 2:
        target.not_checked("a new node, as it takes two to tell which files every node gets", rules.SERVES_NODES)
        return
    paths, host = installed_everywhere(target), join(target)
    files = sampled(f"the files of {host.name}", host.files, every=0.5)
    # A new node has to unpack the images first.
    target.observe("joined", files, within=target.deadline * 3, node=host.name, installed=paths)
