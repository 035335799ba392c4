"""Removing what a scenario made, and undoing what a killed run left in force."""

from contextlib import suppress

from driverlab.kube import Object, name_of, namespace_of, unless_absent
from driverlab.progress import say
from driverlab.providers import made_volumes, readiness
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Cluster
from driverlab.providers.recovery import Recovery, RecoveryJournal
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.workspaces import Workspace
from driverlab.scenario.faults.agents import Agent


def clear(place: Place, departing: list[tuple[Cluster, Object]]) -> None:
    """Begin to delete what the scenario made.

    The pods, claims and volumes, which the next scenario waits for, are added to `departing`.
    """
    if isinstance(place, Workspace) and place.is_kcp:
        return
    namespaces = [name_of(made) for made in place.created if made["kind"] == "Namespace"]
    for made in reversed(place.created):
        # A namespace takes its content along, but slowly, and a workload would replace its pods meanwhile.
        if namespace_of(made) not in namespaces or made["apiVersion"].startswith(("apps/", "batch/")):
            place.cluster.delete(made)
    for namespace in namespaces if not isinstance(place, Workspace) else []:
        _empty(place.cluster, namespace, departing)


def recover(environment: Environment, journal: RecoveryJournal, departing: list[tuple[Cluster, Object]]) -> None:
    """Undo, last first, what the journal of a killed run still lists."""
    journal.load()
    steps = journal.pending[::-1]
    # Nothing else can be done before the API server is back.
    steps.sort(key=lambda step: step.action != "start-api-server")
    for step in steps:
        cluster = environment.clusters.get(step.cluster)
        if step.action == "none" or not cluster:
            say(f"A killed run left this, which cannot be undone from here: {step.fault or step.target}")
        else:
            if step.fault:
                say(f"Undoing what a killed run left in force: {step.fault}")
            _undo(cluster, step, departing)
        journal.remove(step)


def _undo(cluster: Cluster, step: Recovery, departing: list[tuple[Cluster, Object]]) -> None:
    match step.action:
        case "run":
            cluster.node(step.node).run(step.argv)
        case "start-kubelet" | "power-on":
            machine = cluster.node(step.node)
            # The run may have been killed before the fault began, or after it ended.
            stop, start = (
                (machine.power_off, machine.power_on)
                if step.action == "power-on"
                else (machine.stop_kubelet, machine.start_kubelet)
            )
            with readiness.returning(cluster, step.node):
                stop()
                start()
        case "unplug-disk":
            cluster.node(step.node).unplug_disk(*step.argv)
        case "keep-nodes":
            for name in set(map(name_of, cluster.api.select("v1/Node"))) - set(step.nodes):
                cluster.remove_node(name)
                cluster.forget_node(name)
        case "start-api-server":
            cluster.stop_api_server()
            cluster.start_api_server()
        case "patch":
            with unless_absent():
                cluster.patch(step.target, step.change)
        case "drop-rules":
            with suppress(CannotObserve):
                Agent(cluster, step.target, step.port).call("drop_rule")
        case "delete" if cluster.api.remaining(step.target):
            cluster.delete(step.target)
            if step.target["kind"] == "Namespace":
                _empty(cluster, name_of(step.target), departing)


def _empty(cluster: Cluster, namespace: str, departing: list[tuple[Cluster, Object]]) -> None:
    claims = cluster.api.select("v1/PersistentVolumeClaim", namespace)
    names = filter(None, (claim["spec"].get("volumeName") for claim in claims))
    volumes = list(filter(None, (cluster.api.get("v1/PersistentVolume", name) for name in names)))
    if cluster.is_borrowed:
        made_volumes.hand_over(cluster.folder, volumes)
    for obj in (*cluster.api.select("v1/Pod", namespace), *claims):
        cluster.delete(obj)
        departing.append((cluster, obj))
    departing += [(cluster, each) for each in volumes if each["spec"]["persistentVolumeReclaimPolicy"] == "Delete"]
