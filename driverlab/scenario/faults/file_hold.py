"""File holds: stopping whichever process on a node opens a file."""

import posixpath

from driverlab.errors import EnvironmentFailure
from driverlab.scenario.checks.probes import Probe, sampled
from driverlab.scenario.faults import agents
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.history import Entry
from driverlab.scenario.scope import Scope


class FileHold(Fault):
    """A hold stops every process on a node that opens one file. `node.hold_file` makes it."""

    def __init__(self, place: Scope, node: str, path: str) -> None:
        folder, name = posixpath.split(path)
        mounts = {"/held": {"hostPath": {"path": folder, "type": "Directory"}}}
        self._agent = agents.start(place, node, "file_hold", [f"/held/{name}"], mounts)
        self._place, self._node, self._name = place, node, name
        text = f"opening {name} on {node} waits"
        super().__init__(place, text, lambda: self._agent.insist("state"), self._let_go, recovery=())

    def reached(self) -> Probe[bool]:
        """Probe whether a process is being held."""
        description = f"whether a process on {self._node} is held at {self._name}"
        return sampled(description, lambda: bool(self._agent.call("state")["reached"]))

    def release(self) -> None:
        """Let the held processes go on."""
        self.undo()

    def _let_go(self) -> None:
        state, history = self._agent.call("release"), self._place.history
        self._place.api.delete(self._agent.pod)
        if state["reached"]:
            lane = self._place.lane("Node", self._node)
            history.add(Entry(state["reached"] - history.began, "fault", lane, f"held at {self._name}", history.now()))
        else:
            self._note_unfired()
        if state["expired"]:
            raise EnvironmentFailure(
                f"The kernel ended the hold on {self._name} after {state['limit']:g} s.",
                "As root, a hold has no limit.",
            )
