"""Killing a container just after it has made a mount."""

from driverlab.scenario.faults.tracing import Trace, TracedPod, Trap


class MountTrap(Trace):
    """`sprung` says whether the container made that many mounts."""

    def __init__(self, pod: TracedPod, container: str, nth: int) -> None:
        text = f"{container} of {pod.label} is killed after its mount number {nth}"
        super().__init__(pod, container, text, Trap(action="kill", verb="mount", nth=nth))

    def _disarm(self) -> None:
        super()._disarm()
        if not any(change["fired"] for change in self._changes):
            self._note_unfired()
