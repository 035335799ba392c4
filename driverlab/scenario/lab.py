"""`lab`: all that a scenario works with."""

import time
from collections.abc import Mapping

from driverlab.components.catalogue import CHECKED, Catalogue
from driverlab.components.images import Images
from driverlab.errors import EnvironmentFailure, UsageError, suggestion
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Capability
from driverlab.reports.results import Failure
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.faults import require
from driverlab.scenario.place import Place, Setting
from driverlab.scenario.story import Story
from driverlab.scenario.workspaces import Workspace

HEALTH_SECONDS = 1
MOST_CALLS = 8


class Lab(Story, Place):
    """The story's steps and checks, and its place in the first cluster."""

    def __init__(
        self, environment: Environment, setting: Setting, images: Mapping[str, Images], catalogue: Catalogue
    ) -> None:
        Story.__init__(self, setting.history, self._assert_unbroken)
        first, *others = environment.clusters.values()
        Place.__init__(self, setting, first, images[first.name])
        self.environment, self._catalogue = environment, catalogue
        self.components: dict[str, Deployed] = {}
        self.undo = setting.undo
        """Unwound when the scenario ends, however it ends."""
        self._places = {first.name: self, **{c.name: Place(setting, c, images[c.name]) for c in others}}
        self._examined = 0.0

    def at(self, cluster: str) -> Place:
        """The scenario's namespace in another of its clusters."""
        if cluster not in self._places:
            raise UsageError(f"The scenario has no cluster {cluster}.", suggestion(cluster, list(self._places)))
        return self._places[cluster]

    def workspace(self, name: str) -> Workspace:
        """A fresh workspace, with a namespace in it, for as long as the scenario lasts."""
        if not (hub := self.environment.hub):
            raise UsageError("The scenario has no hub.", 'Declare needs=["hub"], or ["kcp"].')
        workspace = Workspace(self.setting, hub, name, self._catalogue)
        self.setting.cleanup.insert(0, lambda: hub.remove(workspace.own))
        return workspace

    def component(self, name: str) -> Deployed:
        name = self._catalogue.find(CHECKED).name if name == CHECKED else name
        if name not in self.components:
            raise UsageError(f"The scenario did not ask for {name}.", "Add it to components=[...].")
        return self.components[name]

    def require(self, *needs: str) -> None:
        """Skip the scenario unless the environment meets these needs, where they are known only now."""
        for need in needs:
            require(self, Capability(need))

    def before_failure(self, failure: Failure) -> None:
        self.setting.flush()
        calls = sorted(
            (entry for entry in list(self.history.entries) if entry.kind == "csi"), key=lambda entry: entry.time
        )
        failure.calls = [f"{entry.time:5.1f} s  {entry.lane}  {entry.text}" for entry in calls[-MOST_CALLS:]]

    def _assert_unbroken(self) -> None:
        if time.monotonic() - self._examined > HEALTH_SECONDS:
            self._examined = time.monotonic()
            if breakdown := self.environment.breakdown():
                raise EnvironmentFailure(breakdown)
