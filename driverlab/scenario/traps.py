"""Killing a container just after it has made a mount."""

from driverlab.errors import EnvironmentFailure
from driverlab.scenario import agents, containers
from driverlab.scenario.faults import Fault
from driverlab.scenario.handles import Handle
from driverlab.scenario.pods import Pod


class MountTrap(Fault):
    """Once it has been undone, `sprung` says whether the container made that many mounts."""

    def __init__(self, pod: Pod, container: str, nth: int) -> None:
        place, self.sprung = pod.place, False
        _, node, identifier = pod.locate(container)
        name = f"driverlab-mount-trap-{node.name}"
        started = next((made for made in place.made if made.name == name), None)
        agent: Handle = started or agents.start(place, node.name, "mount_trap", [], {}, name=name, hostPID=True)

        def arm() -> None:
            if not agents.insist(agent, agents.PORT, "arm", pid=containers.first_process(node, identifier), nth=nth):
                raise EnvironmentFailure(
                    f"The container {container} cannot be traced.", "Check kernel.yama.ptrace_scope."
                )

        def disarm() -> None:
            self.sprung = agents.call(agent, agents.PORT, "disarm")

        super().__init__(place, f"{container} of {pod.label} is killed after its mount number {nth}", arm, disarm)
