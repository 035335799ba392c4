"""File holds: stopping whichever process on a node opens a file."""

import posixpath
from typing import TYPE_CHECKING

from driverlab.errors import EnvironmentFailure
from driverlab.scenario import agents
from driverlab.scenario.faults import Fault
from driverlab.scenario.history import Entry
from driverlab.scenario.probes import Probe, sampled

if TYPE_CHECKING:
    from driverlab.scenario.place import Place


class FileHold(Fault):
    def __init__(self, place: "Place", node: str, path: str) -> None:
        folder, name = posixpath.split(path)
        mounts = {"/held": {"hostPath": {"path": folder, "type": "Directory"}}}
        self._agent = agents.start(place, node, "file_hold", [f"/held/{name}"], mounts)
        self._place, self._node, self._name = place, node, name
        text = f"opening {name} on {node} waits"
        super().__init__(place, text, lambda: agents.insist(self._agent, agents.PORT, "state"), self._let_go)

    def reached(self) -> Probe[bool]:
        description = f"whether a process on {self._node} is held at {self._name}"
        return sampled(description, lambda: bool(agents.call(self._agent, agents.PORT, "state")["reached"]))

    def release(self) -> None:
        self.undo()

    def _let_go(self) -> None:
        state, history = agents.call(self._agent, agents.PORT, "release"), self._place.history
        self._place.api.delete(self._agent.manifest)
        if state["reached"]:
            lane = self._place.lane("Node", self._node)
            history.add(Entry(state["reached"] - history.began, "fault", lane, f"held at {self._name}", history.now()))
        if state["expired"]:
            raise EnvironmentFailure(
                f"The kernel ended the hold on {self._name} after {state['limit']:g} s.",
                "As root, a hold has no limit.",
            )
