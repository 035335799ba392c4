"""`lab`: all that a scenario works with."""

import time
from collections.abc import Mapping

from driverlab.components.catalogue import CHECKED, Catalogue
from driverlab.components.images import Images
from driverlab.errors import EnvironmentFailure, UsageError, suggestion
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Capability
from driverlab.reports.results import Failure
from driverlab.scenario.checks.checker import Checker
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.workspaces import Workspace
from driverlab.scenario.context import ScenarioContext
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.forwarding import forwarded
from driverlab.scenario.scope import require

HEALTH_SECONDS = 1
MOST_CALLS = 8


class Lab(Place):
    """The fixture `lab`: the scenario's place in the first cluster, with its steps, checks and components."""

    def __init__(
        self, environment: Environment, setting: ScenarioContext, images: Mapping[str, Images], catalogue: Catalogue
    ) -> None:
        first, *others = environment.clusters.values()
        super().__init__(setting, first, images[first.name])
        self.environment, self._catalogue = environment, catalogue
        self.checker = Checker(setting.history, self._assert_unbroken)
        self.checker.explain = self._add_calls
        self.failures, self.measurements, self.notes = (
            self.checker.failures,
            self.checker.measurements,
            self.checker.notes,
        )
        self.components: dict[str, Deployed] = {}
        """Those that the scenario asked for, and those that they require, by name."""
        self.undo = setting.undo
        """An ExitStack that is unwound when the scenario ends, however it ends."""
        self._clusters = {first.name: self, **{c.name: Place(setting, c, images[c.name]) for c in others}}
        self.places: list[Place] = list(self._clusters.values())
        self._examined = 0.0
        self.undo.callback(self._note_restarts)

    step = forwarded("checker", Checker.step)
    stricter = forwarded("checker", Checker.stricter)
    rule = forwarded("checker", Checker.rule)
    eventually = forwarded("checker", Checker.eventually)
    always = forwarded("checker", Checker.always)
    never = forwarded("checker", Checker.never)
    expect = forwarded("checker", Checker.expect)
    report = forwarded("checker", Checker.report)
    measure = forwarded("checker", Checker.measure)
    note = forwarded("checker", Checker.note)
    pulse = forwarded("checker", Checker.pulse)

    def at(self, cluster: str) -> Place:
        """Return the scenario's namespace in another of its clusters."""
        if cluster not in self._clusters:
            raise UsageError(f"The scenario has no cluster {cluster}.", suggestion(cluster, list(self._clusters)))
        return self._clusters[cluster]

    def workspace(self, name: str) -> Workspace:
        """Make a fresh workspace, with a namespace in it, for as long as the scenario lasts."""
        if not (hub := self.environment.hub):
            raise UsageError("The scenario has no hub.", 'Declare needs=["hub"], or ["kcp"].')
        workspace = Workspace(self.context, hub, name, self._catalogue)
        self.places.append(workspace)
        self.context.cleanup.insert(0, lambda: hub.remove(workspace.own))
        return workspace

    def component(self, name: str) -> Deployed:
        """Return one of the components that the scenario asked for."""
        name = self._catalogue.find(CHECKED).name if name == CHECKED else name
        if name not in self.components:
            raise UsageError(f"The scenario did not ask for {name}.", "Add it to components=[...].")
        return self.components[name]

    def require(self, *needs: str) -> None:
        """Skip the scenario unless the environment meets these needs, where they are known only now."""
        for need in needs:
            if need not in list(Capability):
                raise UsageError(f"There is no need called {need}.", suggestion(need, list(Capability)))
            require(self, Capability(need))

    def allow_restarts(self) -> Fault:
        """Let components' containers end, for a `with` block in which the scenario provokes that by its own means."""
        return Fault(self, "containers may restart", lambda: None, lambda: None, recovery=())

    def _add_calls(self, failure: Failure) -> None:
        """Add the last CSI calls to a failure that has none."""
        self.context.flush()
        calls = sorted((each for each in list(self.history.entries) if each.kind == "csi"), key=lambda each: each.time)
        if failure.fact is None or failure.component:
            failure.calls = failure.calls or [f"{e.time:5.1f} s  {e.lane}  {e.text}" for e in calls[-MOST_CALLS:]]

    def _assert_unbroken(self) -> None:
        if time.monotonic() - self._examined > HEALTH_SECONDS:
            self._examined = time.monotonic()
            self._note_restarts()
            if breakdown := self.environment.breakdown():
                raise EnvironmentFailure(breakdown)

    def _note_restarts(self) -> None:
        for cluster in self.environment.clusters.values():
            for restart in cluster.restarts():
                if restart.time >= self.history.began:
                    self.note(f"At {restart.time - self.history.began:.1f} s, {restart.text}")
