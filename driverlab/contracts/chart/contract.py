"""The operations of the chart contract, and what is observed after each."""

from collections.abc import Sequence

from driverlab.contracts import inventory
from driverlab.contracts.chart import crashes, helmtests, joining, leftovers, rerunning, rules
from driverlab.contracts.chart.hosts import Listings
from driverlab.contracts.chart.release import chart_of, with_values
from driverlab.contracts.chart.rules import nodes, releases
from driverlab.contracts.chart.target import ChartTarget
from driverlab.plans.contract import Contract, Survey, operation
from driverlab.plans.plan import Operation
from driverlab.plans.target import Checked
from driverlab.scenario.checks.record import checks_in
from driverlab.scenario.faults.tracing import tracer_on

ON_INSTALLER = {"replace-installer", "power-cut", "join-node"}


class ChartContract(Contract):
    """The contract of a Helm chart or a node installer. Extend it to mix your own operations with a release's."""

    name, directory, target_type = "chart", "chart", ChartTarget
    needs, deployed_beforehand = ("exclusive", "node-access"), False
    target: ChartTarget
    initial_state = {"installed": False, "upgraded": False, "can_roll_back": False, "joined": False}
    opening = (Operation(do="install"),)
    bundled_checks = checks_in(releases, nodes)
    _first_files: Listings | None
    _upgraded_files: Listings

    @operation(when=lambda state: not state["installed"], then={"installed": True})
    def install(self) -> None:
        self.target.release = self._first_release
        if self._first_files is None:
            self._files = self.target.install_files() if self._needs_files else self.target.install()
        else:
            self.target.install("An install after an uninstall")
            self.target.compare("install", self._first_files)
            # The comparison may have installed afresh.
            self._files = self.target.listings()
        self._first_files = self._files

    @operation(when=lambda state: state["installed"], then={"can_roll_back": False})
    def install_again(self) -> None:
        self.target.did("it was installed again")
        self.target.install("The same install again")
        self.target.compare("install-again", self._files)

    @operation(when=lambda s: s["installed"] and not s["upgraded"], then={"upgraded": True, "can_roll_back": True})
    def upgrade(self) -> None:
        target, older = self.target, self.target.release.chart
        target.did("it was upgraded")
        self._switch_to_newer()
        newer = target.release.chart
        is_other_chart = target.asked.upgrade_from and older and newer and older.release == newer.release
        error = target.release.error_with_reused_values() if is_other_chart else None
        self._files = target.install("The upgrade")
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

    @operation(when=lambda s: s["installed"], then={"installed": False, "upgraded": False, "can_roll_back": False})
    def uninstall(self) -> None:
        self.target.did("it was uninstalled")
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
        earlier = inventory.take(self.lab.api)
        joining.observe_new_node(self.target)
        # The pods that the cluster gives a new node are not the chart's.
        self._objects |= {name: obj for name, obj in inventory.take(self.lab.api).items() if name not in earlier}

    @classmethod
    def missing_for(cls, line: Operation, asked: Checked, sample: str | None) -> str | None:
        needs_chart = line.do in ("upgrade", "rollback", "helm-test")
        return f"{line.do} needs a Helm chart" if needs_chart and not chart_of(asked.component) else None

    def survey(self) -> Survey:
        left_out = set() if self.target.prepare().has_installer else ON_INSTALLER
        return Survey([name for name in super().survey().operations if name not in left_out])

    def begin(self, lines: Sequence[Operation]) -> None:
        target, names = self.target.prepare(), {line.do for line in lines}
        self._needs_files = bool(names & ON_INSTALLER)
        if self._needs_files:
            target.require_installer()
        if "power-cut" in names:
            tracer_on(self.lab, target.hosts[0].name)
        if "upgrade" in names and target.asked.upgrade_from:
            target.switch_to(self.component.other_version(target.asked.upgrade_from))
        elif "upgrade" in names and not target.declared.upgrade:
            target.not_checked("an upgrade that changes anything. Give installer.upgrade, or --upgrade-from")
        self._first_release, self._objects = target.release, inventory.take(self.lab.api)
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

    def _switch_to_newer(self) -> None:
        self.target.switch_to(with_values(self.component.component, self.target.declared.upgrade))
