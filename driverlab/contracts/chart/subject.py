"""The chart under check, with its nodes, and how its findings are told."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from driverlab.components import hostpaths
from driverlab.components.catalogue import Component
from driverlab.components.installation import installed
from driverlab.components.installer import Installer
from driverlab.components.model import NodeInstaller
from driverlab.contracts import differences
from driverlab.contracts.chart import hosts, rules
from driverlab.contracts.chart.hosts import Files, Host
from driverlab.contracts.chart.release import Release
from driverlab.contracts.patience import comes_true
from driverlab.errors import ComponentFailure, ImageFailure
from driverlab.kube import Object, pod_spec
from driverlab.plans.target import Checked
from driverlab.scenario import Lab, Rule
from driverlab.scenario.cluster.handles import CommandFailed
from driverlab.waiting import scaled

State = dict[str, Files]
"""Each host's files, by its name."""
Changes = dict[tuple[str, str], str]
"""What has happened to each path of each host."""
STOPPED = "driverlab/stopped"


class Subject:
    """Making one installs nothing. The nodes' files are put back when the scenario ends."""

    def __init__(self, lab: Lab, asked: Checked) -> None:
        self.lab, self.asked, self.component = lab, asked, lab.component(asked.component.name)
        self.declared = self.component.component.file.installer or NodeInstaller()
        self.deadline, self.quiet = self.component.deadline("files", 30), self.component.deadline("quiet", 1.5)
        self.after: str | None = None
        """What has been done to the component, for a finding to say."""
        self.release = Release(lab, self.component.deployment)
        if (record := installed(lab.cluster).get(self.component.name)) and record.workloads:
            self.release.uninstall()
        written = [path for obj in self.release.writers for path in hostpaths.written_by(obj)]
        if (spec := lab.cluster.record.spec).moves_kubelet_root:
            written = [path for path in written if not hostpaths.is_under(path, [spec.kubelet_root])]
        self.roots = hostpaths.outermost([*written, *self.declared.paths, *self.declared.host_files])
        self.node_labels = self._label_nodes()
        self.hosts = [self.host(name) for name in lab.nodes] if self.roots else []
        for host in self.hosts:
            lab.undo.callback(host.clear)
            host.furnish(self.declared.host_files)
        lab.undo.callback(lambda: self.release.discard())

    def host(self, name: str) -> Host:
        return Host(self.lab.cluster.node(name), self.roots, self.lab.cluster.record.spec.kubelet_root)

    def switch_to(self, component: Component) -> None:
        """From here on, another variant of the component is what is installed."""
        own = self.component.deployment
        self.release = Release(self.lab, Installer(component, own.cluster, helm=own.helm, proxy=True))

    def require_installer(self) -> None:
        if not (self.release.installers and self.hosts):
            pytest.skip("not offered: no DaemonSet of the component installs files on its nodes")

    def require_chart(self) -> None:
        if not self.release.chart:
            pytest.skip("not offered: the component is not a Helm chart")

    def may_stay(self, name: str) -> bool:
        return hosts.is_among(name, self.declared.may_stay)

    @contextmanager
    def operation(self, what: str, rule: Rule = rules.OPERATIONS) -> Iterator[None]:
        """If Helm fails in the block, or a workload does not become ready, that breaks the rule."""
        try:
            yield
        except ImageFailure:
            raise
        except (ComponentFailure, CommandFailed) as failure:
            self.report(rule, f"{what} does not succeed.", str(failure), fatal=True)

    def install(self, what: str = "The install", rule: Rule = rules.OPERATIONS) -> State:
        with self.operation(what, rule):
            self.release.install()
        return self.settled(what, rule)

    def installed_files(self) -> State:
        """Install, for a scenario that has nothing to check unless files appear."""
        self.require_installer()
        state = self.install()
        if not comes_true(self.lab, lambda: any(map(self.added, self.hosts)), self.deadline / 3):
            pytest.skip(f"the installer wrote nothing in {', '.join(self.roots)}")
        return state if state == self.state() else self.settled()

    def state(self) -> State:
        return {host.name: host.files() for host in self.hosts}

    def added(self, host: Host) -> dict[str, str]:
        return hosts.changes(host.before.files, host.files())

    def settled(self, what: str = "The installer", rule: Rule = rules.OPERATIONS) -> State:
        """Wait until the workloads are ready and idle, and the files have stopped changing."""
        with self.operation(what, rule):
            self.release.wait_until_ready()
        pods = [pod["metadata"]["uid"] for pod in self.release.pods(self.release.writers)]
        last = self.state()
        changed = worked = time.monotonic()

        def is_still() -> bool:
            nonlocal last, changed, worked
            busy, now = any(host.is_busy(pods) for host in self.hosts), self.state()
            if now != last:
                last, changed = now, time.monotonic()
            # A daemon that is never idle is not waited for all the way.
            if busy and time.monotonic() - changed < scaled(self.deadline / 5):
                worked = time.monotonic()
            return time.monotonic() - max(changed, worked) > scaled(self.quiet)

        if self.hosts:
            comes_true(self.lab, is_still, self.deadline, every=0.5)
        return last

    def stop_installers(self) -> None:
        self.release.hurry(self.release.installers)
        self.release.patch_installers({"nodeSelector": {STOPPED: "true"}})
        while self.release.pods(self.release.installers):
            self.release.end_pods(self.release.installers)

    @contextmanager
    def on_fresh_hosts(self) -> Iterator[None]:
        """The installers end, and the hosts are as before the install. After the block new installers start."""
        self.stop_installers()
        for host in self.hosts:
            host.reset()
        yield
        self.release.patch_installers({"nodeSelector": {STOPPED: None}})

    def fresh_install(self) -> State:
        with self.on_fresh_hosts():
            pass
        return self.settled()

    def is_as(self, expected: State, rule: Rule, cause: str, *, and_no_more: bool = False) -> None:
        comes_true(self.lab, lambda: not _lacking(_changes(expected, self.state())), self.deadline, every=0.5)
        self._compare(expected, self.state(), rule, cause, and_no_more)

    def was_as_fresh(self, state: State, rule: Rule, cause: str) -> None:
        self._compare(self.fresh_install(), state, rule, cause, True)

    def _compare(self, expected: State, seen: State, rule: Rule, cause: str, and_no_more: bool) -> None:
        """What differs between two fresh installs too, such as a token or a time, only has to be there."""
        found = {
            place: word
            for place, word in _changes(expected, seen).items()
            if word != hosts.NEW or (and_no_more and not self.may_stay(place[1]))
        }
        counted = set(found)
        if found and self.release.installers:
            varying = _changes(expected, self.fresh_install())
            counted = (counted - varying.keys()) | (_lacking(found) - _lacking(varying))
        if lines := [f"{name}: {path} {word}" for (name, path), word in found.items() if (name, path) in counted]:
            self.report(rule, cause, differences.listed(lines))

    def left_on(self, host: Host) -> dict[str, str]:
        return {path: word for path, word in self.added(host).items() if not self.may_stay(path)}

    def hosts_are_clean(self) -> None:
        left = [(host.name, path, word) for host in self.hosts for path, word in self.left_on(host).items()]
        if new := [f"{name}: {path}" for name, path, word in left if word == hosts.NEW]:
            so = "the node keeps them for good; if that is meant, list them under installer.mayStay"
            self.report(rules.HOST_CLEAN, "The uninstall leaves files on a node.", differences.listed(new), so=so)
        if spoilt := [f"{name}: {path} {word}" for name, path, word in left if word != hosts.NEW]:
            cause = "Files that the host had before the install are not as they were after the uninstall."
            self.report(rules.HOST_FILES, cause, differences.listed(spoilt))

    def report(self, rule: Rule, cause: str, seen: str, *, so: str | None = None, fatal: bool = False) -> None:
        self.lab.report(rule, cause, seen=seen, after=self.after, symptom=so, carry_on=True)
        if fatal:
            self.lab.checker.give_up()

    def _label_nodes(self) -> dict[str, str]:
        """An installer that is meant for chosen nodes would otherwise run on none."""
        wanted: Object = {}
        for obj in self.release.installers:
            wanted |= (pod_spec(obj) or {}).get("nodeSelector") or {}
        given: dict[str, str] = {}
        for node in map(self.lab.node, self.lab.nodes if wanted else []):
            for key in wanted.keys() - node.field("metadata.labels").now().keys():
                node.set_label(key, given.setdefault(key, wanted[key]))
        return given


def _changes(old: State, new: State) -> Changes:
    return {(name, path): word for name in old for path, word in hosts.changes(old[name], new[name]).items()}


def _lacking(found: Changes) -> set[tuple[str, str]]:
    return {place for place, word in found.items() if word in (hosts.MISSING, hosts.EMPTY)}
