"""The operations of the CSI contract, and what is observed after each."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from random import Random

import pytest

from driverlab.contracts.csi import copies, lifecycles, logs, points, sizes, states
from driverlab.contracts.csi.bystander import Bystander
from driverlab.contracts.csi.calls import CONTROLLING, ENDING, STARTING
from driverlab.contracts.csi.injection import Injector
from driverlab.contracts.csi.lifecycles import Clean
from driverlab.contracts.csi.rules import answers, backend, data, features, waits
from driverlab.contracts.csi.rules.data import MARK, OURS
from driverlab.contracts.csi.screening.screen import CsiScreen
from driverlab.contracts.csi.target import CsiTarget, sample_of
from driverlab.contracts.csi.volume import DIRECTORY, Variant, Volume
from driverlab.contracts.csi.volume_set import VolumeSet
from driverlab.errors import ComponentFailure, ImageFailure
from driverlab.plans.contract import Contract, State, operation
from driverlab.plans.execute import perform_line
from driverlab.plans.plan import Operation
from driverlab.plans.searching import Point, Screen, Survey
from driverlab.plans.target import Checked
from driverlab.scenario import Lab
from driverlab.scenario.checks.checker import CheckFailed
from driverlab.scenario.checks.record import checks_in

FAULTY = ("volume", "calls", "strikes")
RESTARTS = ("kill-driver", "replace-driver", "upgrade", "restart-kubelet", "api-outage")
NEED_A_PUBLISH = ("reboot", "power-cut", "upgrade")
FAULT_SHARE = 0.25


class CsiContract(Contract):
    """The contract of a CSI driver. Extend it to mix your own operations with its volumes and faults."""

    name, directory, target_type = "csi", "contract", CsiTarget
    needs = ("node-access",)
    target: CsiTarget
    initial_state = {"volumes": {}, "snapshots": [], "driver stopped": False}
    opening = (Operation(do="start", volume="a"), Operation(do="write", volume="a"))
    fault_operations = (*RESTARTS, "stop-driver", "start-driver", "reboot", "power-cut")
    bundled_checks = checks_in(answers, waits, data, features, backend)

    def __init__(self, lab: Lab, asked: Checked, sample: str | None = None) -> None:
        super().__init__(lab, asked, sample)
        self.volumes = VolumeSet(self.target)
        self.bystander = Bystander(self.volumes)
        self.clean: Clean | None = None
        self._named: dict[str | None, Volume] = {}
        self._snapshots: dict[str | None, tuple[copies.Snapshot, dict[str, str]]] = {}
        self._kept: list[tuple[copies.Snapshot, Volume]] = []
        """Snapshots that the driver keeps while their restored volumes exist, with their sources."""
        self._marks: list[str] = []
        self._variant, self._boots = Variant(), 0

    @classmethod
    def serves(cls, state: State) -> bool:
        """Say whether the driver is meant to serve its volumes in this state.

        Where it is not, no pod is started, a refusal breaks no rule, and only your own rules judge the files.
        """
        return True

    def files_of_volumes(self) -> dict[str, dict[str, str | bytes]]:
        """Return the files of each volume that a pod has, by the volume's name in the plan, less driverlab's own."""
        seen = {str(name): each.pod.files(DIRECTORY).now() for name, each in self._named.items() if each.has_pod}
        return {
            name: {path: text for path, text in files.items() if not path.startswith(OURS)}
            for name, files in seen.items()
        }

    # Operations on a volume.

    @operation(takes=(*FAULTY, "other"))
    def start(self, line: Operation) -> None:
        self._start(line, self._variant)

    @operation(takes=(*FAULTY, "other"))
    def restore(self, line: Operation) -> None:
        snapshot, written = self._snapshots[line.other]
        self._start(line, Variant(claim=snapshot.restored().claim, storage_class=self._variant.storage_class))
        self._named[line.volume].written = written

    @operation(takes=(*FAULTY, "other"))
    def clone(self, line: Operation) -> None:
        copies.require_clones(self.target)
        source = self._named[line.other]
        self._start(line, Variant(claim=copies.clone_of(source).claim, storage_class=self._variant.storage_class))
        self._named[line.volume].written = source.written

    @operation(takes=("volume",))
    def write(self, line: Operation) -> None:
        volume = self._named[line.volume]
        text = f"{self.lab.namespace} {volume.name}, write {len(self._marks) + 1}"
        # A clean-up that trips over a directory may destroy only a volume that has none, so the tree comes second.
        written = volume.mark(text, tree=bool(volume.written))
        self.target.record("write", written, ids=volume.identifiers)
        if not written:
            self.target.not_checked("what is written, since the volume is read-only")
            return
        self._marks.append(str(volume.marked))
        if self._is_one_storage:
            for other in self._named.values():
                other.written = volume.written

    @operation(takes=FAULTY)
    def stop(self, line: Operation) -> None:
        if not self._named[line.volume].claim:
            self.delete(line)
            return
        with self._faults(line) as volume:
            volume.stop()

    @operation(takes=FAULTY)
    def move(self, line: Operation) -> None:
        with self._faults(line) as volume:
            volume.stop()
            others = [node for node in volume.reachable_nodes() if node != volume.node]
            if not others:
                self.target.not_checked("a move to another node, since the volume can be used only on one")
            volume.start(others[0] if others else None).is_running()

    @operation(takes=FAULTY)
    def grow(self, line: Operation) -> None:
        with self._faults(line) as volume:
            if lack := sizes.why_not_here(volume):
                self.target.not_checked(f"expansion, since {lack}")
                return
            sizes.Expansion(volume).do(in_use=sizes.can_expand_in_use(self.target))

    @operation(takes=("volume", "strikes"))
    def snapshot(self, line: Operation) -> None:
        copies.require_snapshots(self.target)
        with self._faults(line) as volume:
            self._snapshots[line.volume] = copies.Snapshot(volume), volume.written

    @operation(takes=FAULTY)
    def delete(self, line: Operation) -> None:
        # A pod's own volume has ended with its pod.
        if line.volume not in self._named:
            for injection in line.injections:
                self.target.missed_fault(injection)
            return
        snapshot = self._snapshots.pop(line.volume, [None])[0]
        with self._faults(line) as volume:
            if snapshot and not snapshot.delete(in_use=len(self._named) > 1):
                self._kept.append((snapshot, volume))
            else:
                if len(self._named) > 1:
                    self.volumes.ignore_leftovers()
                self.volumes.end(volume)
        del self._named[line.volume]

    # Faults between the operations on volumes.

    @operation()
    def kill_driver(self) -> None:
        self._disturb("the driver was killed", lambda: self.component.crash(self._node_in_use()))

    @operation()
    def replace_driver(self) -> None:
        self._disturb("the driver's pod was replaced", self.component.restart)

    @operation(then={"driver stopped": True})
    def stop_driver(self) -> None:
        self.volumes.search_logs()
        self.target.did("the driver's pods were taken away")
        self._stopped = self.component.stop()

    @operation(when=lambda state: state["driver stopped"], then={"driver stopped": False})
    def start_driver(self) -> None:
        self._disturb("the driver's pods came back", self._stopped.undo)

    @operation()
    def upgrade(self) -> None:
        older = str(self.target.asked.upgrade_from)
        text = "the driver was changed to its older version and back"
        self._disturb(text, lambda: self.component.replaced_by(older).undo())

    @operation(needs=["node-restart"])
    def restart_kubelet(self) -> None:
        self._disturb("the kubelet was restarted", self.lab.node(self._node_in_use()).restart_kubelet, driver=False)

    @operation(needs=["api-restart"])
    def api_outage(self) -> None:
        self._disturb("the API server was restarted", self.lab.restart_api_server, driver=False)

    @operation(needs=["node-restart"])
    def reboot(self) -> None:
        self.target.boots += 1
        self._disturb("the node was rebooted", self.lab.node(self._node_in_use()).reboot, driver=False)

    @operation(needs=["power-cut"])
    def power_cut(self) -> None:
        self.target.boots += 1
        node = self.lab.node(self._node_in_use())
        self._disturb("the node lost its power", lambda: node.cut_power().undo(), driver=False)

    # What is known of plans with no cluster.

    @classmethod
    def normalised(cls, line: Operation) -> Operation:
        return line.model_copy(update={"volume": line.volume or "a"}) if cls._is_on_volume(line.do) else line

    @classmethod
    def mistake_in(cls, line: Operation) -> str | None:
        return super().mistake_in(line) or (states.mistake_in(line) if cls._is_on_volume(line.do) else None)

    @classmethod
    def missing_for(cls, line: Operation, asked: Checked, sample: str | None) -> str | None:
        if line.do == "upgrade" and not asked.upgrade_from:
            return "upgrade needs --upgrade-from"
        if line.do in ("move", "grow", "snapshot", "restore", "clone") and not sample_of(asked, sample).claim:
            return f"{line.do} needs a sample volume that is a claim"
        return None

    @classmethod
    def obstacle(cls, state: State, line: Operation) -> str | None:
        on_volume = cls._is_on_volume(line.do)
        if state["driver stopped"] and line.do != "start-driver" and line.do in CsiContract.operations():
            return f"{line.do} needs a driver that is not stopped"
        if not cls.serves(state) and line.do != "delete" and (on_volume or line.do in NEED_A_PUBLISH):
            return f"{line.do} needs a driver that serves its volumes"
        return states.obstacle(state, line) if on_volume else super().obstacle(state, line)

    @classmethod
    def state_after(cls, state: State, line: Operation) -> State:
        return states.after(state, line) if cls._is_on_volume(line.do) else super().state_after(state, line)

    @classmethod
    def propose(cls, random: Random, state: State, offered: Sequence[str]) -> Operation:
        verbs = [name for name in offered if cls._is_on_volume(name)]
        # With nothing in between, these two are replace-driver.
        faults = [name for name in offered if name not in (*verbs, "stop-driver", "start-driver")]
        if state["driver stopped"]:
            return Operation(do="start-driver")
        # About half of the operations that are proposed for a volume are impossible, and are drawn again.
        if faults and (state["volumes"] or not cls.serves(state)) and random.random() < FAULT_SHARE / 2:
            return Operation(do=random.choice(faults))
        return states.propose(random, verbs)

    @classmethod
    def plan_for(cls, chosen: Sequence[Point]) -> list[Operation]:
        return points.plan_on(chosen[0].occasion if chosen else points.NEW, [each.injection for each in chosen])

    @classmethod
    def may_share_a_plan(cls, one: Point, other: Point) -> bool:
        are_cuts = {each.injection.fault == "power-cut" for each in (one, other)}
        return one.occasion == other.occasion and one.injection.call != other.injection.call and len(are_cuts) == 1

    @classmethod
    def is_uneventful(cls, lines: Sequence[Operation]) -> bool:
        plain = all(line == Operation(do=line.do, volume=line.volume) for line in lines)
        verbs = [line.do for line in lines]
        return plain and verbs.count("start") <= 1 and set(verbs) <= {"start", "write", "delete"}

    # Running a plan.

    def survey(self) -> Survey:
        left_out, occasions, reasons = {"clone"}, [points.NEW], []
        if self.target.sample.claim:
            occasions.append(points.WITH_DATA)
        else:
            left_out.add("stop")
        for occasion, require, verbs in (
            (points.EXPANSION, sizes.require_expansion, {"grow"}),
            (points.SNAPSHOT, copies.require_snapshots, {"snapshot", "restore"}),
            (points.CLONE, copies.require_clones, set()),
        ):
            try:
                require(self.target)
                occasions.append(occasion)
            except pytest.skip.Exception as reason:
                left_out |= verbs
                if not str(reason).startswith("not offered"):
                    reasons.append(f"No faults in {occasion}: {reason}.")
        return Survey([name for name in super().survey().operations if name not in left_out], occasions, reasons)

    def points_on(self, occasion: str) -> list[Point]:
        first = lifecycles.trace_plan(self, occasion, carry_on=True)
        second = first if self._named else lifecycles.trace_plan(self, occasion, carry_on=True)
        return points.points_at(occasion, points.stable_steps(first, second), self.target.possible(points.FAULTS))

    @classmethod
    def can_screen(cls, point: Point | None = None) -> bool:
        return not point or bool(point.injection.step and point.injection.fault != "power-cut")

    def screen(self) -> Screen:
        self.target.before_a_volume = lambda: None
        return CsiScreen(self.volumes)

    def begin(self, lines: Sequence[Operation]) -> None:
        if any(line.do == "grow" for line in lines):
            sizes.require_expansion(self.target)
            self._variant = sizes.EXPANDABLE
        self.bystander.start()
        self.clean = self.clean or self.bystander.clean
        if self.clean is None and lines[0] != Operation(do="start", volume=lines[0].volume):
            with self.lab.step("Learn what a new volume holds"):
                volume = self.volumes.running()
                self.clean = Clean.of(volume)
                self.volumes.end(volume)

    def perform(self, line: Operation) -> None:
        if line.do not in CsiContract.operations():
            self.target.did(f"the operation {line.do} was done")
        if not self.serves(self.state_after(self.target.state, line)):
            self.target.withheld_until = math.inf
        try:
            super().perform(line)
        except CheckFailed:
            if line.do != "delete":
                self._look_for_lost_data(self._named.get(line.volume))
            raise

    def observe(self, line: Operation) -> None:
        target, booted = self.target, self._boots != self.target.boots
        if target.state["driver stopped"]:
            return
        running = [volume for volume in self._named.values() if volume.has_pod]
        if booted:
            self._boots = target.boots
            self.volumes.ignore_leftovers()
            for volume in (*running, *self.bystander.running):
                volume.runs_again()
        if not self.serves(target.state):
            super().observe(line)
            return
        # Only the component's own observations know how long it may take to serve its volumes again.
        if was_withheld := target.withheld_until == math.inf:
            super().observe(line)
            target.withheld_until = time.time()
        for volume in (*running, *self.bystander.running):
            if (booted or was_withheld) and not volume.claim and MARK not in volume.content().now():
                # What a pod wrote to a volume of its own need not outlive these.
                volume.written = {}
        for volume in running:
            self._observe_content(
                volume, "reboot" if booted else "restart" if line.do in self.fault_operations else None
            )
        self.bystander.observe()
        if not was_withheld:
            super().observe(line)

    def end(self) -> None:
        if self.target.state["driver stopped"]:
            perform_line(self, Operation(do="start-driver"))
        if not (self._named or self._kept):
            return
        with self.lab.step("With the faults over, everything holds its data, and ends"):
            for volume in self._named.values():
                if not volume.has_pod and self.serves(self.target.state):
                    self._observe_content(volume.start().is_running())
            self._kept += [(snapshot, self._named.pop(name)) for name, (snapshot, _) in self._snapshots.items()]
            # What was restored goes before its snapshot, and that before its source, the latest first.
            if self._kept:
                self.volumes.ignore_leftovers()
            self.volumes.end(*self._named.values())
            for snapshot, source in sorted(self._kept, key=lambda pair: -pair[0].number):
                snapshot.delete()
                self.volumes.end(source)
            self._named, self._snapshots, self._kept = {}, {}, []

    def finish(self) -> None:
        self.bystander.finish(is_served=self.serves(self.target.state))

    def set_aside(self) -> None:
        """Put the volumes of a plan that has failed out of the way, so that another plan can follow."""
        while self._named:
            self.volumes.set_aside(self._named.popitem()[1])

    @classmethod
    def _is_on_volume(cls, name: str) -> bool:
        return name in (*states.CALLS, "write")

    @property
    def _is_one_storage(self) -> bool:
        return bool(self.target.sample.shared or self.target.sample.persistent_volume)

    def _node_in_use(self) -> str:
        return next((volume.node for volume in self._named.values() if volume.has_pod), self.target.node.name)

    def _start(self, line: Operation, variant: Variant) -> None:
        beside = line.other if line.do == "start" else None
        overtaken = [injection.call for injection in line.injections if injection.fault == "overtake"]

        def made(name: str | None) -> Volume:
            if name not in self._named:
                files = [each.written for each in self._named.values()] if self._is_one_storage else []
                self._named[name] = Volume(self.target, variant)
                self._named[name].written = next(iter(files), {})
            return self._named[name]

        def overtake() -> None:
            """It must wait for nothing: a driver that serves one call at a time is stalled meanwhile."""
            if beside and not made(beside).has_pod and not made(beside).awaits_binding:
                made(beside).start()

        if overtaken and "CreateVolume" not in overtaken and made(beside).awaits_binding:
            made(beside).is_bound()
        names = [name for name in (line.volume, beside) if name]
        with self._injecting(line, [""], overtake):
            for name in names:
                if not made(name).has_pod:
                    made(name).start()
                if overtaken:
                    made(name).is_running()
            for name in names:
                made(name).is_running()
        volume = made(line.volume)
        self.clean = self.clean or Clean.of(volume)
        if any(each.fault == "stall" and each in self.target.injected for each in line.injections):
            # A call whose caller has gone gives no answer to judge, so what it went on to do is looked for now.
            publish = volume.last("NodePublishVolume")
            self.target.record("overlap", len(volume.mounts()), usual=self.clean.mount_count, call=publish)

    def _observe_content(self, volume: Volume, across: str | None = None) -> None:
        assert self.clean
        before = {**self.clean.content, **volume.written}
        foreign = (
            []
            if self._is_one_storage
            else [mark for mark in self._marks if mark != volume.marked and f" {volume.name}," not in mark]
        )
        if self._is_one_storage and not volume.marked:
            before |= {name: text for name, text in volume.content().now().items() if name.startswith(OURS)}
        volume.observe_content(across or ("sync" if volume.marked else "retry"), before, foreign)

    def _look_for_lost_data(self, volume: Volume | None) -> None:
        """Give the volume a new pod after another rule has ended the plan: losing its data is the worse fault."""
        if not (volume and volume.claim and volume.written) or (volume.has_pod and volume.is_ready()):
            return
        with suppress(CheckFailed), self.lab.step("See whether the volume still has its data"):
            volume.start()
            if self.target.wait_until(volume.is_ready, self.target.deadline / 3):
                self._observe_content(volume)

    def _disturb(self, text: str, action: Callable[[], object], *, driver: bool = True) -> None:
        self.volumes.search_logs()
        self.target.did(text)
        try:
            action()
            self.component.wait_until_ready()
        except ImageFailure:
            raise
        except ComponentFailure as failure:
            pod = self.target.driver.plugin_pod(self._node_in_use())
            words = logs.last_words(pod, self.target.driver.plugin().container)
            self.target.record("restart", False, silent=not pod.restarts().now(), last_words=[failure.cause, *words])
        if not (driver and self.target.driver.csi.recreate_pods and self.serves(self.target.state)):
            return
        for volume in [each for each in self._named.values() if each.has_pod]:
            volume.stop()
            volume.written = volume.written if volume.claim or self._is_one_storage else {}
            volume.start().is_running()

    @contextmanager
    def _faults(self, line: Operation) -> Iterator[Volume]:
        volume = self._named[line.volume]
        with self._injecting(line, volume.volume_ids(), lambda: None):
            yield volume

    @contextmanager
    def _injecting(self, line: Operation, matching: Sequence[str], meanwhile: Callable[[], object]) -> Iterator[None]:
        target, methods, faulty = self.target, [*STARTING, *ENDING], None
        # A volume that is starting has no id yet, so its calls are known by naming no other.
        others = [each for name, each in self._named.items() if name not in (line.volume, line.other)]
        spared = [identifier for each in others for identifier in each.volume_ids()]
        scope = {"times": None, "matching": matching, "optional": True}
        scope["sparing"] = [f'"{each}"' for each in (*spared, *target.bystander_ids)]
        with ExitStack() as faults:
            faults.enter_context(Injector(target, line.injections, matching, meanwhile, spared))
            if line.calls == "repeated":
                target.did("each call was sent twice")
                faulty = faults.enter_context(target.driver.repeat(methods, **scope))
            elif line.calls == "lost":
                target.did("each call's first reply was lost")
                faulty = faults.enter_context(target.driver.lose_reply(methods, distinct=True, **scope))
            elif line.calls == "overlapped":
                target.did("each of the controller's calls was retried while it ran")
                faulty = faults.enter_context(target.driver.overlap(CONTROLLING, distinct=True, **scope))
            yield
        for injection in line.injections:
            if injection not in target.injected:
                target.missed_fault(injection)
        if faulty and not faulty.calls().now():
            target.missed_fault(f"a call was {line.calls}")
