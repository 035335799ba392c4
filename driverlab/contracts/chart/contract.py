"""The operations of the chart contract, and what is observed after each."""

from collections.abc import Sequence
from functools import partial

from driverlab.contracts import inventory
from driverlab.contracts.chart import crashes, helmtests, injection, joining, leftovers, points, rerunning, rules
from driverlab.contracts.chart.hosts import Listings
from driverlab.contracts.chart.release import chart_of, with_values
from driverlab.contracts.chart.rules import nodes, releases
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import Object, name_of
from driverlab.plans.contract import Contract, operation
from driverlab.plans.execute import perform_line
from driverlab.plans.plan import Injection, Operation
from driverlab.plans.searching import Point, Survey
from driverlab.plans.target import Checked
from driverlab.providers.protocol import Capability
from driverlab.scenario.checks.record import checks_in
from driverlab.scenario.faults.agents import node_agent
from driverlab.scenario.faults.tracing import Trace

ON_INSTALLER = {"replace-installer", "power-cut", "join-node"}


class ChartContract(Contract):
    """The contract of a Helm chart or a node installer. Extend it to mix your own operations with a release's."""

    name, directory, target_type = "chart", "chart", ChartTarget
    needs, deployed_beforehand = ("node-access",), False
    target: ChartTarget
    initial_state = {"installed": False, "upgraded": False, "can_roll_back": False, "joined": False}
    opening = (Operation(do="install"),)
    fault_operations = ("replace-installer", "power-cut", "upgrade", "rollback", "join-node")
    bundled_checks = checks_in(releases, nodes)
    _first_files: Listings | None
    _upgraded_files: Listings

    @operation(when=lambda state: not state["installed"], then={"installed": True}, takes=["strikes"])
    def install(self, line: Operation) -> None:
        self.target.release = self._first_release
        if self._first_files is None:
            self._files = self.target.install_files() if self._needs_files else self.target.install()
        else:
            self.target.install("An install after an uninstall")
            self.target.compare("install", self._first_files)
            # The comparison may have installed afresh.
            self._files = self.target.listings()
        self._first_files = self._files
        for fault in line.injections:
            if injection.into_an_installer(self.target, fault, partial(injection.on_fresh_hosts, self.target, fault)):
                self.target.compare(fault.fault, self._files)
            else:
                self.target.settle()

    @operation(when=lambda state: state["installed"], then={"can_roll_back": False})
    def install_again(self) -> None:
        self.target.did("it was installed again")
        self.target.install_again("The same install again")
        self.target.compare("install-again", self._files)

    @operation(
        when=lambda s: s["installed"] and not s["upgraded"],
        then={"upgraded": True, "can_roll_back": True},
        takes=["strikes"],
    )
    def upgrade(self, line: Operation) -> None:
        target, older = self.target, self.target.release.chart
        target.did("it was upgraded")
        self._switch_to_newer()
        newer = target.release.chart
        is_other_chart = target.asked.upgrade_from and older and newer and older.release == newer.release
        error = target.release.error_with_reused_values() if is_other_chart else None
        for fault in line.injections:
            injection.into_an_installer(target, fault, partial(self._begin_upgrade, fault))
        if line.injections:
            self._files = target.settle("The upgrade")
        elif target.asked.upgrade_from or target.declared.upgrade:
            self._files = target.install("The upgrade")
        else:
            self._files = target.install_again("The upgrade")
        # Only now is it known that the plain upgrade works, so that the flag is to blame.
        if is_other_chart:
            target.record("reused-values", error)
        else:
            target.not_checked(
                "--reuse-values, which needs the release's older chart: --upgrade-from", rules.REUSED_VALUES
            )
        self._upgraded_files = self._upgraded_files or self._files

    @operation(when=lambda state: state["can_roll_back"], then={"upgraded": False, "can_roll_back": False})
    def rollback(self) -> None:
        target = self.target
        target.did("it was rolled back")
        target.release, self._files = self._first_release, self._first_files or {}
        with target.attempting("The rollback"):
            target.release.helm("rollback").wait()
        target.settle("The rollback")
        target.compare("rollback", self._files)

    @operation(
        when=lambda s: s["installed"],
        then={"installed": False, "upgraded": False, "can_roll_back": False},
        takes=["strikes"],
    )
    def uninstall(self, line: Operation) -> None:
        self.target.did("it was uninstalled")
        earlier = inventory.take(self.lab) if line.injections else {}
        for fault in line.injections:
            injection.into_an_uninstall(self.target, fault)
            self._expect_a_new_nodes_objects(earlier)
        if not line.injections:
            with self.target.attempting("The uninstall"):
                self.target.release.uninstall()
            self.target.record("uninstalled", self.target.listings())
        leftovers.observe(self.target, self._objects)
        if self._upgraded_files:
            self._upgraded_files = {}
            self.target.not_checked("the upgrade's files, since a new release may write others", rules.UPGRADES)

    @operation(when=lambda state: state["installed"])
    def replace_installer(self) -> None:
        rerunning.run_again(self.target, self._files)

    @operation(when=lambda state: state["installed"])
    def helm_test(self) -> None:
        helmtests.run(self.target)

    @operation(when=lambda state: state["installed"], needs=["node-faults"])
    def power_cut(self) -> None:
        took_effect = crashes.cut_power(self.target, self._files)
        self.target.settle("A run after a power cut", rules.ENDS_WHOLE)
        self.target.compare("power-cut", self._files, took_effect=took_effect)

    @operation(when=lambda s: s["installed"] and not s["joined"], then={"joined": True}, needs=["node-join"])
    def join_node(self) -> None:
        earlier = inventory.take(self.lab)
        joining.observe_new_node(self.target)
        self._expect_a_new_nodes_objects(earlier)

    @operation(when=lambda state: state["installed"] and state["joined"], then={"joined": False})
    def remove_node(self) -> None:
        self.target.did("that node left again")
        while self.target.joined:
            self.target.joined.pop().remove()
        # Kubernetes collects a lost node's pods only after a minute.
        nodes = {name_of(node) for node in self.lab.api.select("v1/Node")}
        for pod in self.target.release.pods(self.target.release.objects):
            if pod["spec"].get("nodeName", "") not in ("", *nodes):
                self.lab.cluster.delete(pod, grace=0)

    @classmethod
    def mistake_in(cls, line: Operation) -> str | None:
        return super().mistake_in(line) or points.mistake_in(line)

    @classmethod
    def plan_for(cls, chosen: Sequence[Point]) -> list[Operation]:
        return points.plan_for(chosen[0]) if chosen else [Operation(do="install"), Operation(do="uninstall")]

    @classmethod
    def missing_for(cls, line: Operation, asked: Checked, sample: str | None) -> str | None:
        needs_chart = line.do in ("upgrade", "rollback", "helm-test")
        return f"{line.do} needs a Helm chart" if needs_chart and not chart_of(asked.component) else None

    def survey(self) -> Survey:
        target = self.target.prepare()
        operations = [name for name in super().survey().operations if target.has_installer or name not in ON_INSTALLER]
        if not target.has_installer:
            return Survey(operations, [], ["No faults at writes: no DaemonSet installs files on its nodes."])
        missing = {
            points.UPGRADE: None
            if target.asked.upgrade_from or target.declared.upgrade
            else "give installer.upgrade, or --upgrade-from",
            points.UNINSTALL: None if target.release.has_delete_hooks else "no Helm hook runs at one",
        }
        occasions = [each for each in points.VERBS if not missing.get(each)]
        return Survey(operations, occasions, [f"No faults in {each}: {why}." for each, why in missing.items() if why])

    def points_on(self, occasion: str) -> list[Point]:
        lines, target = [Operation(do=verb) for verb in dict.fromkeys(["install", points.VERBS[occasion]])], self.target
        self.begin(lines)
        self._needs_files = True
        for line in lines[:-1]:
            perform_line(self, line)
        with target.trace(target.hosts[0], "writes are recorded") as trace:
            perform_line(self, lines[-1])
        faults = target.possible(points.FAULTS[occasion])
        if not target.release.has_delete_hooks or self.lab.cluster.lack(Capability.NODE_JOIN):
            faults = [fault for fault in faults if fault not in ("overtake", "stall")]
        return points.points_at(occasion, crashes.points(trace.changes()), faults)

    def begin(self, lines: Sequence[Operation]) -> None:
        target, names = self.target.prepare(), {line.do for line in lines}
        self._needs_files = bool(names & ON_INSTALLER) or any(line.injections for line in lines)
        if self._needs_files:
            target.require_installer()
        if "power-cut" in names:
            node_agent(self.lab, target.hosts[0].name)
        if "upgrade" in names and target.asked.upgrade_from:
            target.switch_to(self.component.other_version(target.asked.upgrade_from))
        elif "upgrade" in names and not target.declared.upgrade:
            target.not_checked("an upgrade that changes anything. Give installer.upgrade, or --upgrade-from")
        self._first_release, self._objects = target.release, inventory.take(self.lab)
        self._first_files, self._upgraded_files = None, {}

    def end(self) -> None:
        """Compare an upgrade with a fresh install only now, since that wipes the hosts that a rollback must meet."""
        target = self.target
        if self._upgraded_files and target.has_installer and (target.asked.upgrade_from or target.declared.upgrade):
            with self.lab.step("The upgrade did what a fresh install of the newer version does"):
                target.done[:] = ["it was upgraded"]
                self._switch_to_newer()
                target.install("The second upgrade")
                target.record_files("upgrade", target.install_afresh(), self._upgraded_files)

    def _begin_upgrade(self, fault: Injection) -> Trace:
        trace = injection.arm(self.target, fault)
        with self.target.attempting("The upgrade"):
            self.target.release.install()
        return trace

    def _expect_a_new_nodes_objects(self, earlier: dict[str, Object]) -> None:
        """What the cluster gives a new node is not the chart's."""
        if self.target.joined:
            self._objects |= {name: obj for name, obj in inventory.take(self.lab).items() if name not in earlier}

    def _switch_to_newer(self) -> None:
        self.target.switch_to(with_values(self.component.component, self.target.declared.upgrade))
