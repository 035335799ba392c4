"""Running a plan by direct calls, and comparing what is seen with the same plan under no fault."""

import hashlib
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from driverlab.components import hostpaths
from driverlab.contracts.csi import copies, lifecycles, points
from driverlab.contracts.csi.calls import ENDING, MOUNTING, OPPOSITES, STARTING, TRANSIENT, UNMOUNTING, gist, said
from driverlab.contracts.csi.rules.data import MARK, NESTED, OURS
from driverlab.contracts.csi.screening.node import Files, ScreenedNode
from driverlab.contracts.csi.screening.requests import Requests
from driverlab.contracts.csi.screening.saved_state import SavedState
from driverlab.contracts.csi.screening.sending import Sender, Suspicion
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError, Object
from driverlab.plans.plan import Injection, Operation
from driverlab.plans.searching import CannotScreen, Point, Screened
from driverlab.reports import clusterstate
from driverlab.scenario import CannotObserve
from driverlab.scenario.csi.calls import Answer
from driverlab.scenario.faults.tracing import Change
from driverlab.waiting import scaled

LEAST_SECONDS, REFUSAL_SECONDS, SETTLE_SECONDS = 10, 1, 3
UNSEEN = (CannotObserve, EnvironmentFailure, KubeError)


@dataclass
class Volume:
    requests: Requests
    done: list[str] = field(default_factory=list)
    """The starting calls that have been sent, and not been undone."""
    written: Files = field(default_factory=dict)
    at_snapshot: Files | None = None

    @property
    def is_published(self) -> bool:
        return "NodePublishVolume" in self.done


class CsiScreen:
    """One real pod with a volume stays beside all plans. It lends them its calls, and its data must not suffer."""

    def __init__(self, volumes: VolumeSet) -> None:
        target = self._target = volumes.target
        if target.lab.cluster.is_borrowed:
            raise CannotScreen("in your own cluster, each volume must be one that Kubernetes knows of")
        if target.sample.persistent_volume:
            raise CannotScreen("a static volume's id cannot be made up")
        for plugin in filter(None, (target.driver.csi.node_plugin, target.driver.csi.controller)):
            clusterstate.learn_secrets(target.lab.api, target.lab.history.redactor, plugin.namespace)
        real = volumes.running()
        self._can_write = not target.sample.shared and real.mark()
        self._real = {call["method"]: call for call in real.calls(STARTING) if call.get("code") == "OK"}
        if "NodePublishVolume" not in self._real or (real.claim and "CreateVolume" not in self._real):
            raise CannotScreen("the sample's calls did not go through the CSI proxy")
        self._node, self._sender = ScreenedNode(volumes, real.node, MARK), Sender(target)
        writable = hostpaths.writable_in(target.driver.plugin_pod(real.node).manifest)
        roots = [path for path in volumes.own_directories(real.node) if path in writable]
        self._saved = SavedState(target.lab.cluster.node(real.node), roots)
        self._real_path = self._real["NodePublishVolume"]["request"]["targetPath"]
        (self._real_files,) = self._node.read([self._real_path])
        self._given = {name: digest for name, digest in self._real_files.items() if not name.startswith(OURS)}
        """What each new volume holds. A file that differs from volume to volume has no checksum."""
        self._in_backend = bool(target.driver.csi.backend.command) or "LIST_VOLUMES" in target.offers.controller
        self._usual: dict[Hashable, object] = {}
        self._learnt: set[str] = set()
        self._volumes: dict[str, Volume] = {}
        self._made: list[Requests] = []
        self._holdings: dict[str, int] = {}
        self._slowest = 0.0
        self._traced: dict[str, list[Change]] | None = None

    def points_on(self, occasion: str) -> list[Point]:
        first, second = (lifecycles.steps_in(self._target, self._learn(occasion, traced=True)) for _ in range(2))
        return points.points_at(occasion, points.stable_steps(first, second), self._target.possible(points.FAULTS))

    def run(self, occasion: str, lines: Sequence[Operation]) -> Screened:
        if occasion not in self._learnt:
            self._learn(occasion)
        return self._run(occasion, lines)

    def recovers(self) -> bool:
        """End the volumes of a plan that looked wrong. If the driver is then not as before, put its records back."""
        publish, names = self._real["NodePublishVolume"], [each.name for each in self._made]
        with suppress(*UNSEEN):
            if self._target.driver.proxies.reach_driver(publish):
                for volume in self._volumes.values():
                    for method in (each for each in ENDING if OPPOSITES[each] in volume.done):
                        self._sender.send(volume.requests, method)
                if self._works_as_before():
                    return True
        with suppress(*UNSEEN):
            self._node.force_off(self._made)
            self._saved.restore([*names, *(each.name for each in self._made)])
            self._sender.restart(publish)
            return self._works_as_before()
        return False

    def _works_as_before(self) -> bool:
        self._node.force_off(self._made)
        self._holdings = {}
        return not self._run(points.NEW, points.plan_on(points.NEW)).suspicion

    def _learn(self, occasion: str, *, traced: bool = False) -> dict[str, list[Change]]:
        """Run the occasion with no fault. With `traced`, return what each call that is to meet faults changes."""
        changes: dict[str, list[Change]] = {}
        self._traced, self._sender.seconds = changes if traced else None, self._target.deadline
        self._learnt.discard(occasion)
        suspicion, self._traced = self._run(occasion, points.plan_on(occasion)).suspicion, None
        if suspicion:
            raise CannotScreen(f"even with no fault, {suspicion}")
        self._learnt.add(occasion)
        self._sender.seconds = max(LEAST_SECONDS, 5 * self._slowest)
        return changes

    def _run(self, occasion: str, lines: Sequence[Operation]) -> Screened:
        self._occasion, self._screened, self._volumes, self._made = occasion, Screened(), {}, []
        try:
            self._holdings = self._holdings or self._node.holdings([], in_backend=self._in_backend)
            for line, (_, self._chosen) in zip(lines, points.OCCASIONS[occasion], strict=True):
                self._faults = {injection.call: injection for injection in line.injections}
                self._perform(line)
                if line.do != "write" or len(self._volumes) > 1:
                    self._compare_contents()
            self._chosen, self._faults = (), {}
            for name in reversed(list(self._volumes)):
                self._delete(name)
            self._look_for_leftovers()
        except Suspicion as suspicion:
            self._screened.suspicion = str(suspicion)
        except UNSEEN as error:
            self._screened.suspicion = f"the driver or its node stops answering ({gist(str(error))})"
        return self._screened

    def _perform(self, line: Operation) -> None:
        name, other = str(line.volume), self._volumes.get(str(line.other))
        if line.do == "start":
            volume = self._volumes.get(name) or self._new(name)
            self._start(volume, self._new(line.other) if line.other else None)
        elif line.do == "restore" and other:
            source = {"snapshot": {"snapshotId": other.requests.snapshot_id}}
            self._start(self._new(name, source, other.at_snapshot))
        elif line.do == "clone" and other:
            self._start(self._new(name, {"volume": {"volumeId": other.requests.id}}, other.written))
        elif line.do == "delete":
            self._delete(name)
        else:
            steps = {"write": self._write, "stop": self._stop, "grow": self._grow, "snapshot": self._snapshot}
            steps[line.do](self._volumes[name])

    def _new(self, name: str, source: Object | None = None, written: Files | None = None) -> Volume:
        self._volumes[name] = Volume(Requests(self._real, source), written=written or {})
        self._made.append(self._volumes[name].requests)
        return self._volumes[name]

    def _start(self, volume: Volume, overtaker: Volume | None = None) -> None:
        for method in (each for each in STARTING if each in self._real and each not in volume.done):
            for each in filter(None, (volume, overtaker)):
                if method in MOUNTING and not set(MOUNTING) & set(each.done):
                    self._node.make_directories(each.requests)
                each.done.append(method)
            self._call(volume, method, overtaker)
            if overtaker:
                self._call(overtaker, method)

    def _stop(self, volume: Volume) -> None:
        for method in reversed(volume.done[:]):
            if method != "CreateVolume":
                self._call(volume, OPPOSITES[method])
                volume.done.remove(method)

    def _delete(self, name: str) -> None:
        volume = self._volumes[name]
        if volume.requests.snapshot_id:
            self._call(volume, "DeleteSnapshot")
        self._stop(volume)
        if volume.done:
            self._call(volume, "DeleteVolume")
        del self._volumes[name]

    def _write(self, volume: Volume) -> None:
        if not self._can_write:
            return
        line = f"{volume.requests.name} {len(volume.written)}"
        if (words := self._node.write(volume.requests, line, tree=bool(volume.written))) is None:
            raise Suspicion("a volume cannot be written")
        digest = hashlib.md5(f"{line}\n".encode(), usedforsecurity=False).hexdigest()
        volume.written = dict.fromkeys([MARK, *([NESTED] if "nested" in words else [])], digest)

    def _grow(self, volume: Volume) -> None:
        offers, before = self._target.offers, self._node.size_of(volume.requests)
        if "OFFLINE" in offers.plugin and "ONLINE" not in offers.plugin:
            self._stop(volume)
        reply = self._call(volume, "ControllerExpandVolume") if "EXPAND_VOLUME" in offers.controller else None
        self._start(volume)
        if "EXPAND_VOLUME" in offers.node and (reply is None or reply.get("nodeExpansionRequired")):
            self._call(volume, "NodeExpandVolume")
        self._compare("the size after an expansion", self._node.size_of(volume.requests) > before)

    def _snapshot(self, volume: Volume) -> None:
        volume.requests.snapshot_parameters = copies.snapshot_parameters(self._target)
        volume.at_snapshot = volume.written
        if not self._comes_true(
            lambda: self._call(volume, "CreateSnapshot").get("snapshot", {}).get("readyToUse"), self._sender.seconds
        ):
            raise Suspicion("a snapshot is never ready")

    def _call(self, volume: Volume, method: str, overtaker: Volume | None = None) -> Object:
        """Send a call until it succeeds, the first time under its fault, and look at its path."""
        requests, began, injection = volume.requests, time.monotonic(), self._faults.pop(method, None)
        if injection:
            answer = self._inject(injection, requests, (overtaker or volume).requests)
        elif self._traced is not None and method in self._chosen and method not in self._traced:
            answer, self._traced[method] = self._sender.send_traced(requests, method)
        else:
            answer = self._sender.send(requests, method)
        refused = time.monotonic()
        while answer["code"] != "OK":
            answer = self._sender.send(requests, method)
            patience = self._sender.seconds if answer["code"] in TRANSIENT else REFUSAL_SECONDS
            if answer["code"] != "OK" and time.monotonic() - refused > scaled(patience):
                raise Suspicion(f"{method} is refused with {gist(said(answer))}")
            time.sleep(0 if answer["code"] == "OK" else 0.2)
        requests.learn(method, answer["reply"])
        if self._occasion not in self._learnt:
            self._slowest = max(self._slowest, (time.monotonic() - began) / scaled(1))
        if method in (*MOUNTING, *UNMOUNTING) and (self._screened.injected or self._occasion not in self._learnt):
            path = requests.target if "ublish" in method else str(requests.staging)
            self._compare(f"the path after {method}", self._node.state_of(path))
        return answer["reply"]

    def _inject(self, injection: Injection, requests: Requests, overtaker: Requests) -> Answer:
        method, rival = injection.call, overtaker if injection.fault == "overtake" else requests
        answer, has_fired = self._sender.send_under(injection, requests, lambda: self._sender.send(rival, method))
        if not has_fired:
            return answer
        self._screened.injected.append(injection)
        if injection.fault == "kill":
            self._sender.wait_until_back(requests.basis(method))
        elif answer["code"] != "OK":
            self._screened.errors[injection] = gist(said(answer))
            is_final = method == "NodePublishVolume" and answer["code"] not in TRANSIENT
            if is_final and self._node.state_of(requests.target)[1]:
                raise Suspicion("NodePublishVolume fails, and leaves its target mounted")
        return answer

    def _compare(self, what: str, seen: object) -> None:
        if self._occasion not in self._learnt:
            self._usual[what] = seen
        elif self._usual.get(what, seen) != seen:
            raise Suspicion(f"{what} is not as usual")

    def _compare_contents(self) -> None:
        published = [volume for volume in self._volumes.values() if volume.is_published]

        def mismatch() -> str | None:
            real, *found = self._node.read([self._real_path, *(volume.requests.target for volume in published)])
            if self._occasion not in self._learnt:
                self._forget_what_varies(real, *found)
            if not self._holds(real, {name: text for name, text in self._real_files.items() if name.startswith(OURS)}):
                return "the bystander has lost its data"
            pairs = zip(found, published, strict=True)
            return None if all(self._holds(files, each.written) for files, each in pairs) else "a volume has other data"

        if not self._comes_true(lambda: not mismatch(), REFUSAL_SECONDS):
            raise Suspicion(mismatch() or "a volume's data comes late")

    def _forget_what_varies(self, *listings: Files) -> None:
        for files in listings:
            is_stable = self._target.sample.content == "stable"
            kept = (name for name in self._given if name in files or name in self._target.sample.expect_files)
            self._given = {
                name: text if is_stable and (text := self._given[name]) == files.get(name) else "" for name in kept
            }

    def _holds(self, files: Files, written: Files) -> bool:
        ours = {name: digest for name, digest in files.items() if name.startswith(OURS)}
        is_given = all(name in files and digest in ("", files[name]) for name, digest in self._given.items())
        return is_given and (ours == written or not self._can_write)

    def _look_for_leftovers(self) -> None:
        names, before = [name for each in self._made for name in (each.name, each.id)], self._holdings
        usual = self._usual.setdefault(self._occasion, set())
        assert isinstance(usual, set)

        def gained() -> set[str]:
            self._holdings = self._node.holdings(names, in_backend=self._in_backend)
            return {kind for kind, count in self._holdings.items() if count > before[kind]} - usual

        if not self._comes_true(lambda: not gained(), SETTLE_SECONDS):
            if self._occasion in self._learnt:
                raise Suspicion(f"what is left after the end: {', '.join(sorted(gained()))}")
            usual |= gained()
        self._holdings |= {"loop device": 0, "directory": 0}
        self._node.force_off(self._made)

    def _comes_true(self, condition: Callable[[], object], seconds: float) -> bool:
        until = time.monotonic() + scaled(seconds)
        while not condition():
            if time.monotonic() > until:
                return False
            time.sleep(0.2)
        return True
