"""What the pods that can write on a node are doing."""

from collections.abc import Sequence
from dataclasses import dataclass

from driverlab.components import hostpaths, troubles
from driverlab.contracts.chart import processes
from driverlab.contracts.chart.hosts import Host
from driverlab.kube import Client, Object, name_of, statuses

LOOPING_RESTARTS = 2


@dataclass(frozen=True)
class Activity:
    is_busy: bool
    """A process is computing, or waits for the disk."""
    unfinished: list[str]
    """What may yet write: it sleeps for a short time, waits for the network, or is about to be started again."""

    @property
    def is_over(self) -> bool:
        return not (self.is_busy or self.unfinished)


def of(hosts: Sequence[Host], pods: Sequence[Object], seconds: float) -> Activity:
    """A process that will not wake by itself within `seconds` has finished."""
    is_busy, unfinished = False, []
    for host in hosts:
        own = {pod["metadata"]["uid"]: pod for pod in pods if pod["spec"].get("nodeName") == host.name}
        running = processes.of_pods(host.machine, own)
        is_busy |= any(process.is_busy for each in running.values() for process in each)
        for uid, pod in own.items():
            for name in silent_writers(pod):
                found = running.get((uid, name), [])
                unfinished += [f"{name} runs `{each.command}`" for each in found if not each.is_idle_for(seconds)]
                if not found and pod["spec"]["restartPolicy"] == "Always":
                    unfinished.append(f"{name} is not running")
    return Activity(is_busy, unfinished)


def silent_writers(pod: Object) -> list[str]:
    """Return the containers that can write on the node, and whose being ready does not say that they have finished."""
    if pod["metadata"].get("deletionTimestamp"):
        return []
    return [
        container["name"]
        for container in pod["spec"]["containers"]
        if not container.keys() & {"readinessProbe", "startupProbe"}
        and hostpaths.written_by({**pod, "spec": {**pod["spec"], "initContainers": [], "containers": [container]}})
    ]


def crash_loops(api: Client, pods: Sequence[Object]) -> list[str]:
    """Describe each container that has ended again and again, and is down now."""
    found = []
    for pod in pods:
        for status in statuses(pod):
            ended = status["state"].get("terminated") or status["lastState"].get("terminated")
            is_down = not status["ready"] and "running" not in status["state"]
            if ended and is_down and status["restartCount"] >= LOOPING_RESTARTS:
                what = f"was restarted {status['restartCount']} times, and last ended with status {ended['exitCode']}"
                found.append(f"{status['name']} of {name_of(pod)} {what}.{troubles.log_end(api, pod, status['name'])}")
    return found
