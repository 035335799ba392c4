"""A scenario's view of a component that it asked for."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from driverlab.components import chartsources, health
from driverlab.components.catalogue import Catalogue, Component
from driverlab.components.deployer import Deployer
from driverlab.components.installation import Piece, installed
from driverlab.components.model import Csi
from driverlab.errors import UsageError, suggestion
from driverlab.scenario.checks.following import DEADLINE
from driverlab.scenario.cluster.helm import Release
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.cluster.workloads import Workloads
from driverlab.scenario.csi.calls import Role
from driverlab.scenario.csi.driver import CsiDriver
from driverlab.scenario.csi.proxies import Proxies
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.forwarding import forwarded


class Deployed:
    """A component that the scenario asked for. `lab.component(name)` gives it.

    `stop`, `restart`, `kill` and `crash` mean a CSI driver's node plugin, and all the pods of any other component.
    """

    def __init__(self, place: Place, deployment: Deployer, catalogue: Catalogue, *, running: bool) -> None:
        self.place, self.deployment, self.component = place, deployment, deployment.component
        self.name, self.running = self.component.name, running
        self.settings = self.component.settings
        """The values of its settings in this run."""
        self._catalogue = catalogue
        self.pieces = installed(place.cluster)[self.name].workloads if running else []
        csi = self.component.file.csi
        self._driver = CsiDriver(place, self.component, csi, self.wait_until_ready, running=running) if csi else None
        for namespace in {piece.namespace for piece in self.pieces if piece.namespace}:
            place.follow(namespace)

    def deadline(self, name: str, usual: float = DEADLINE) -> float:
        """Return how long this implementation says that it may take over something, or else `usual`."""
        return self.component.file.deadlines.get(name, usual)

    def wait_until_ready(self) -> None:
        """Return when its workloads are ready, and a CSI driver is registered."""
        workloads = [piece.reference() for piece in self.pieces]
        health.wait_until_ready(
            self.place.cluster, self.name, workloads, self.component.file.csi, self.deployment.seconds
        )

    def release(self) -> Release:
        """Return its Helm chart, to install into the scenario's namespace."""
        if not (chart := next((step.helm for step in self.component.steps if step.helm), None)):
            raise UsageError(f"{self.component.path} installs no Helm chart.")
        files = list(map(str, chart.values_files))
        return Release(
            self.place, chart.release, str(chartsources.located(chart)), files, self.deployment.values(chart)
        )

    def workloads(self, name: str | None = None, *, container: str | None = None) -> Workloads:
        """Return the pods of one of its DaemonSets, Deployments and StatefulSets, or of them all."""
        lasting = [piece for piece in self.pieces if piece.kind != "Job"]
        if not (chosen := [piece for piece in lasting if name in (None, piece.name)]):
            known = [piece.name for piece in lasting]
            raise UsageError(f"{self.name} runs no workload {name or ''}".strip() + ".", suggestion(name or "", known))
        return Workloads(self.place, name or self.name, lambda: self._pods_of(chosen), self.wait_until_ready, container)

    def stop(self) -> Fault:
        """Take its pods away. When the fault has been undone, new ones are ready."""
        return self._main().stop()

    def restart(self) -> None:
        """Replace its pods, and wait until the new ones are ready."""
        self._main().restart()

    def kill(self, node: str | None = None, role: Role = "node") -> None:
        """SIGKILL its container in the pod on a node, or in the first. A CSI proxy lives on."""
        self._main(role).kill(node)

    def crashing(self, node: str | None = None, role: Role = "node") -> AbstractContextManager[None]:
        """Kill its container, run the block, and then wait until the kubelet has started it again."""
        return self._main(role).crashing(node)

    def crash(self, node: str | None = None, role: Role = "node") -> None:
        """Kill its container, and wait until the kubelet has started it again."""
        with self.crashing(node, role):
            pass

    def other_version(self, path: str) -> Component:
        """@private Return the component at a path, under this one's name."""
        other = self._catalogue.find(path)
        return replace(other, file=other.file.model_copy(update={"name": self.name}))

    def replaced_by(self, path: str) -> Fault:
        """Run another version of the component in its place, until the fault is undone."""
        older = Deployer(self.other_version(path), self.place.cluster, helm=self.deployment.helm, proxy=True)
        if self._driver and self._main().could_move():
            # A restart binds the plugin to its nodes, for both versions.
            self.restart()
        text = f"{self.name} is replaced by {path}"
        return Fault(self.place, text, older.run, self.deployment.run, provokes=False, recovery=())

    @property
    def driver(self) -> CsiDriver:
        """Its CSI side. That object's methods can also be called on this one."""
        if not self._driver:
            raise UsageError(f"{self.component.path} has no csi section.", "Add one that says where the plugin runs.")
        return self._driver

    @property
    def csi(self) -> Csi:
        """The csi section of its component.yaml."""
        return self.driver.csi

    @property
    def proxies(self) -> Proxies:
        """@private The CSI proxies in its pods."""
        return self.driver.proxies

    plugin = forwarded("driver", CsiDriver.plugin)
    plugin_pods = forwarded("driver", CsiDriver.plugin_pods)
    plugin_pod = forwarded("driver", CsiDriver.plugin_pod)
    kill_after_mount = forwarded("driver", CsiDriver.kill_after_mount)
    set_up = forwarded("driver", CsiDriver.set_up)
    filled = forwarded("driver", CsiDriver.filled)
    calls = forwarded("driver", CsiDriver.calls)
    hold = forwarded("driver", CsiDriver.hold)
    fail = forwarded("driver", CsiDriver.fail)
    lose_reply = forwarded("driver", CsiDriver.lose_reply)
    repeat = forwarded("driver", CsiDriver.repeat)

    def _main(self, role: Role = "node") -> Workloads:
        return self._driver.workloads(role) if self._driver else self.workloads()

    def _pods_of(self, pieces: Sequence[Piece]) -> list[Pod]:
        api = self.place.api
        workloads = filter(None, (api.current(piece.reference()) for piece in pieces))
        pods = [pod for workload in workloads for pod in health.pods_of(api, workload)]
        return [Pod(self.place, pod) for pod in pods if not pod["metadata"].get("deletionTimestamp")]
