"""Operations as data, and carrying a list of them out under the contract's rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

from driverlab.contracts.csi import copies, rules, sizes
from driverlab.contracts.csi.life import MARK, Life, Variant
from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.model import ENDING, STARTING
from driverlab.contracts.csi.strikes import Strike, Striker
from driverlab.scenario import equals, satisfies
from driverlab.yamlfiles import Model, Text

VolumeVerb = Literal["start", "write", "stop", "move", "delete", "grow", "snapshot", "restore"]
FaultVerb = Literal["kill-driver", "replace-driver", "upgrade", "restart-kubelet", "api-outage", "reboot", "power-cut"]
TOLD = {
    "kill-driver": "the driver was killed",
    "replace-driver": "the driver's pod was replaced",
    "upgrade": "the driver was changed to its older version and back",
    "restart-kubelet": "the kubelet was restarted",
    "api-outage": "the API server was restarted",
    "reboot": "the node was rebooted",
    "power-cut": "the node lost its power",
}


class Operation(Model):
    """One line of a plan."""

    do: Literal[VolumeVerb, FaultVerb]
    volume: Text = "a"
    other: Text | None = None
    """For restore, the volume whose snapshot it is. For start, a volume that starts at the same time, or overtakes."""
    calls: Literal["repeated", "lost"] | None = None
    strikes: list[Strike] = []

    @property
    def is_on_volume(self) -> bool:
        return self.do not in TOLD

    def written(self) -> dict[str, Any]:
        """As a plan has it. A reader wants to see the volume, even where it is the default."""
        fields = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return {"do": self.do, **({"volume": self.volume} if self.is_on_volume else {}), **fields}

    def __str__(self) -> str:
        if not self.is_on_volume:
            return self.do.replace("-", " ")
        other = f" {'from' if self.do == 'restore' else 'with'} {self.other}" if self.other else ""
        faults = [*map(str, self.strikes), *([f"each call {self.calls}"] if self.calls else [])]
        return f"{self.do} {self.volume}{other}" + (f": {'; '.join(faults)}" if faults else "")


def lone_life(strikes: Sequence[Strike]) -> list[Operation]:
    """One volume's start and, if it is struck, its end."""
    starting, ending = ([each for each in strikes if each.call in calls] for calls in (STARTING, ENDING))
    return [Operation(do="start", strikes=starting), *([Operation(do="delete", strikes=ending)] if ending else [])]


class Execution:
    """Knows what each volume must hold."""

    def __init__(self, lives: Lives) -> None:
        self.lives, self.subject, self.lab = lives, lives.subject, lives.subject.lab
        self.struck: dict[Strike, float] = {}
        """The strikes that have come, with their times."""
        self.missed: list[str] = []
        """The faults that never took effect."""
        self._volumes: dict[str, Life] = {}
        self._snapshots: dict[str, tuple[copies.Snapshot, str | None]] = {}
        self._clean: dict[str, Any] | None = None
        self._boots = self._writes = 0
        self._variant = Variant()

    def run(self, operations: Sequence[Operation], clean: dict[str, Any] | None = None) -> None:
        """`clean` is what a new volume holds. Without it, the first undisturbed volume shows that."""
        if any(each.do == "grow" for each in operations):
            sizes.require_expansion(self.subject)
            self._variant = sizes.EXPANDABLE
        self._clean, first = clean, operations[0]
        if clean is None and first != Operation(do="start", volume=first.volume):
            with self.lab.step("Learn what a new volume holds"):
                life = self.lives.running()
                self._clean = life.content().now()
                self.lives.end(life)
        for operation in operations:
            with self.lab.step(str(operation)[0].upper() + str(operation)[1:]):
                self._do(operation)
                self._recover_from_boots()
        with self.lab.step("With the faults over, everything holds its data, and ends"):
            for life in self._volumes.values():
                self._verify(life if life.has_pod else life.start().is_running())
            for snapshot, _ in self._snapshots.values():
                snapshot.delete()
            self.lives.end(*self._volumes.values())

    def _do(self, operation: Operation) -> None:
        life = self._volumes.get(operation.volume)
        if not operation.is_on_volume:
            self._disturb(operation.do)
        elif operation.do in ("start", "restore"):
            self._start(operation)
        elif life:
            with self._faults(operation, life.volume_ids()):
                self._change(operation, life)
        else:
            self.missed += map(str, operation.strikes)

    def _start(self, operation: Operation) -> None:
        name, variant, mark = operation.volume, self._variant, None
        if operation.do == "restore":
            if name in self._volumes or operation.other not in self._snapshots:
                return
            snapshot, mark = self._snapshots[operation.other]
            variant = Variant(claim=snapshot.restored().claim, storage_class=variant.storage_class)
        beside = operation.other if operation.do == "start" else None
        names = [
            each for each in (name, beside) if each and not (each in self._volumes and self._volumes[each].has_pod)
        ]
        overtaken = [strike.call for strike in operation.strikes if strike.fault == "overtake"]

        def made(each: str) -> Life:
            if each not in self._volumes:
                self._volumes[each] = Life(self.subject, variant)
                self._volumes[each].marked = mark
            return self._volumes[each]

        def overtake() -> None:
            """It must wait for nothing: a driver that serves one call at a time is stalled meanwhile."""
            if beside in names and not (life := made(str(beside))).has_pod and not life.awaits_binding:
                life.start()

        if overtaken and "CreateVolume" not in overtaken and beside and made(beside).awaits_binding:
            made(beside).is_bound()
        with self._faults(operation, [""], overtake):
            for each in names:
                if not made(each).has_pod:
                    made(each).start()
                if overtaken:
                    made(each).is_running()
            started = [made(each).is_running() for each in names]
        self._recover_from_boots()
        for life in started:
            self._verify(life)

    def _change(self, operation: Operation, life: Life) -> None:
        name = operation.volume
        if operation.do == "write" and life.has_pod:
            self._writes += 1
            life.mark(f"{life.name}, write {self._writes}")
            self._verify_apart(life)
        elif operation.do == "grow" and life.has_pod and not sizes.why_not_here(life):
            expansion = sizes.Expansion(life)
            if in_use := sizes.can_expand_in_use(self.subject):
                expansion.ask()
            else:
                life.stop()
                expansion.ask()
            self._verify(life if in_use else life.start().is_running())
            expansion.is_done()
        elif operation.do == "snapshot" and name not in self._snapshots:
            copies.require_snapshots(self.subject)
            self._snapshots[name] = (copies.Snapshot(life), life.marked)
        elif operation.do == "move" and life.has_pod and life.claim:
            life.stop()
            others = [node for node in life.reachable_nodes() if node != life.node]
            self._verify(life.start(others[0] if others else None).is_running())
        elif operation.do == "stop" and life.has_pod and life.claim:
            life.stop()
        elif operation.do == "delete" or (operation.do == "stop" and life.has_pod):
            self._delete(name)

    def _delete(self, name: str) -> None:
        if name in self._snapshots:
            self._snapshots.pop(name)[0].delete()
        life = self._volumes.pop(name)
        if self._volumes:
            self.lives.ignore_leftovers()
        self.lives.end(life)

    def _disturb(self, fault: str) -> None:
        subject, node = self.subject, self.subject.node
        if fault == "upgrade" and not subject.asked.upgrade_from:
            return
        self.lives.search_logs()
        subject.did(TOLD[fault])
        actions: dict[str, Callable[[], object]] = {
            "kill-driver": lambda: subject.component.crash(node.name),
            "replace-driver": subject.component.restart,
            "upgrade": lambda: subject.component.replaced_by(str(subject.asked.upgrade_from)).undo(),
            "restart-kubelet": node.restart_kubelet,
            "api-outage": self.lab.restart_api_server,
            "reboot": node.reboot,
            "power-cut": lambda: node.cut_power().undo(),
        }
        actions[fault]()
        subject.boots += fault in ("reboot", "power-cut")
        subject.component.wait_until_ready()
        for life in self._running() if subject.driver.csi.recreate_pods else ():
            life.stop()
            life.marked = life.marked if life.claim else None
            life.start().is_running()

    def _recover_from_boots(self) -> None:
        if self._boots == self.subject.boots:
            return
        self._boots = self.subject.boots
        self.lives.ignore_leftovers()
        for life in self._running():
            life.runs_again()
            if not life.claim:
                # What a pod wrote to a volume of its own need not outlive a boot.
                life.marked = life.content().now().get(MARK) and life.marked
            self._verify(life)

    def _verify(self, life: Life) -> None:
        if self._clean is None:
            self._clean = life.content().now()
        expected = {**self._clean, **({MARK: life.marked} if life.marked else {})}
        found = life.content()
        strange = found.map(lambda files: files.get(MARK) not in (None, life.marked), "whether it holds another's data")
        if not (self.subject.volume.shared or self.subject.volume.persistent_volume):
            if not life.marked:
                cause = "A new volume shows what was written to another."
                self.subject.expect(rules.ISOLATED, cause, strange, equals(False), life.calls, within=5)
            rule = rules.KEEPS_DATA if life.marked else rules.RETRY_COMPLETES
            cause = (
                "A volume has lost what was synced to it." if life.marked else "A volume lacks what a clean one holds."
            )
            self.subject.expect(rule, cause, found, equals(expected), life.calls, within=10)

    def _verify_apart(self, written: Life) -> None:
        sample = self.subject.volume
        for life in self._running() if written.marked and not (sample.shared or sample.persistent_volume) else ():
            if life is not written:
                shows = life.content().map(lambda files: files.get(MARK), f"the mark in the volume of {life.name}")
                own = satisfies(f"not what {written.name} wrote", lambda mark: mark != written.marked)
                cause = "What is written to one volume shows in another."
                self.subject.expect(rules.ISOLATED, cause, shows, own, life.calls)

    def _running(self) -> list[Life]:
        return [life for life in self._volumes.values() if life.has_pod]

    @contextmanager
    def _faults(
        self, operation: Operation, matching: Sequence[str], meanwhile: Callable[[], object] = lambda: None
    ) -> Iterator[None]:
        driver, methods = self.subject.driver, [*STARTING, *ENDING]
        with ExitStack() as faults:
            striker = faults.enter_context(Striker(self.subject, operation.strikes, matching, meanwhile))
            faults.callback(lambda: self.struck.update({each: striker.times[each] for each in striker.struck}))
            if operation.calls:
                self.subject.did(f"each call was {'sent twice' if operation.calls == 'repeated' else 'lost once'}")
            spoiling = None
            if operation.calls == "repeated":
                spoiling = faults.enter_context(driver.repeat(methods, times=None, matching=matching, optional=True))
            elif operation.calls == "lost":
                spoiling = faults.enter_context(
                    driver.lose_reply(methods, times=None, distinct=True, matching=matching, optional=True)
                )
            yield
        missed = [str(each) for each in operation.strikes if each not in striker.struck]
        if spoiling and not spoiling.calls().now():
            missed.append(f"a call was {operation.calls}")
        for fault in missed:
            self.missed.append(fault)
            self.lab.note(f"Not checked: it never happened that {fault}.")
