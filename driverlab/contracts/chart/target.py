"""The chart under check, with its nodes, and what is recorded of them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from driverlab.components import hostpaths
from driverlab.components.catalogue import Component
from driverlab.components.deployer import Deployer
from driverlab.components.installation import installed
from driverlab.components.model import NodeInstaller
from driverlab.contracts.chart import activity, hosts, rules
from driverlab.contracts.chart.hosts import Host, Listings
from driverlab.contracts.chart.release import Release
from driverlab.errors import ComponentFailure, ImageFailure
from driverlab.kube import Object, name_of, namespace_of, pod_spec
from driverlab.plans.target import Target
from driverlab.scenario import Node, Rule
from driverlab.scenario.cluster.handles import CommandFailed
from driverlab.scenario.faults.tracing import NewContainers, Trace, Trap
from driverlab.waiting import scaled

STOPPED = "driverlab/stopped"
MOST_DIFFS = 3
PREFIX_LENGTH = 40
"""So much of a workload's name is sure to begin its pods' names."""


class ChartTarget(Target):
    """Making one touches nothing, so that a chart can be rendered with no access to the nodes."""

    @property
    def declared(self) -> NodeInstaller:
        return self.component.component.file.installer or NodeInstaller()

    def prepare(self) -> "ChartTarget":
        """Remove the component, and record the nodes' files, which are put back when the scenario ends."""
        if (lab := self.lab).checker.judge.record.of("before"):
            return self
        self.deadline, self.quiet = self.component.deadline("files", 30), self.component.deadline("quiet", 1.5)
        self.component.deployment.require_room()
        self.joined: list[Node] = []
        self.release: Release = Release(lab, self.component.deployment)
        if (record := installed(lab.cluster).get(self.component.name)) and record.workloads:
            self.release.uninstall()
        written = [path for obj in self.release.writers for path in hostpaths.written_by(obj)]
        if (spec := lab.cluster.record.spec).moves_kubelet_root:
            written = [path for path in written if not hostpaths.is_under(path, [spec.kubelet_root])]
        self.roots = hostpaths.outermost([*written, *self.declared.paths, *self.declared.host_files])
        self.node_labels = self._label_nodes()
        self.hosts = [self.host(name) for name in lab.nodes] if self.roots else []
        if lab.cluster.is_borrowed and not lab.cluster.record.spec.disruptive:
            self._require_own_directories()
        for host in self.hosts:
            lab.undo.callback(host.restore, host.before)
            host.furnish(self.declared.host_files)
        lab.undo.callback(lambda: self.release.discard())
        self.has_installer = bool(self.release.installers and self.hosts)
        self.record("before", {host.name: host.before.files for host in self.hosts}, may_stay=self.declared.may_stay)
        return self

    def host(self, name: str) -> Host:
        return Host(self.lab.cluster.node(name), self.roots, self.lab.cluster.record.spec.kubelet_root)

    def switch_to(self, component: Component) -> None:
        """From here on, another variant of the component is what is installed."""
        own = self.component.deployment
        self.release = Release(self.lab, Deployer(component, own.cluster, helm=own.helm, proxy=True))

    def require_installer(self) -> None:
        if not self.prepare().has_installer:
            pytest.skip("not offered: no DaemonSet of the component installs files on its nodes")

    def installer_pods(self) -> list[Object]:
        return self.release.pods(self.release.installers)

    def listings(self) -> Listings:
        return {host.name: host.files() for host in self.hosts}

    def trace(self, host: Host, text: str, *traps: Trap) -> Trace:
        ours = [f"{namespace_of(obj)}_{name_of(obj)[:PREFIX_LENGTH]}*" for obj in self.release.objects if pod_spec(obj)]
        started = NewContainers(self.lab, host.name, host.roots, ours if self.lab.cluster.is_borrowed else None)
        return Trace(started, None, f"{text} on {host.name}", *traps)

    @contextmanager
    def attempting(self, action: str, rule: Rule = rules.OPERATIONS) -> Iterator[None]:
        """Record the error, if any, with which Helm or a wait for the workloads ends the block."""
        error = None
        try:
            yield
        except ImageFailure:
            raise
        except (ComponentFailure, CommandFailed) as failure:
            error = str(failure)
        self.record("error", error, action=action, rule=rule.id)

    def install(self, action: str = "The install", rule: Rule = rules.OPERATIONS) -> Listings:
        with self.attempting(action, rule):
            self.release.install()
        return self.settle(action, rule)

    def install_again(self, action: str) -> Listings:
        """What that deletes is recorded first, since it may be why a later step fails."""
        if not (before := self.release.holders()):
            self.not_offered("a definition, namespace, claim or volume of its own", rules.KEEPS_DATA)
        with self.attempting(action):
            try:
                self.release.install()
            finally:
                self.record("holders", self.release.holders(), before=before)
        return self.settle(action)

    def install_files(self) -> Listings:
        """Install, for a plan that has nothing to check unless files appear."""
        listings = self.install()
        if not self.wait_until(lambda: any(host.changes() for host in self.hosts), self.deadline / 3):
            pytest.skip(f"the installer wrote nothing in {', '.join(self.roots)}")
        return listings if listings == self.listings() else self.settle()

    def settle(
        self, action: str = "The installer", rule: Rule = rules.OPERATIONS, unless: Callable[[], bool] = lambda: False
    ) -> Listings:
        """Wait until the workloads are ready and the installer has finished, and return the files."""
        with self.attempting(action, rule):
            self.release.wait_until_ready()
        return self.wait_until_finished(unless)

    def wait_until_finished(self, unless: Callable[[], bool]) -> Listings:
        """Wait until no process has work ahead of it, and the files have stopped changing."""
        last, unfinished = self.listings(), list[str]()
        changed = worked = time.monotonic()

        def has_finished() -> bool:
            nonlocal last, unfinished, changed, worked
            doing = activity.of(self.hosts, self.release.pods(self.release.writers), self.deadline)
            if (now := self.listings()) != last:
                last, changed = now, time.monotonic()
            unfinished = doing.unfinished or unfinished
            # A daemon that has said that it is ready, and is never idle, is not waited for all the way.
            if doing.unfinished or (doing.is_busy and time.monotonic() - changed < scaled(self.deadline / 5)):
                worked = time.monotonic()
            return unless() or time.monotonic() - max(changed, worked) > scaled(self.quiet)

        if self.hosts and not self.wait_until(has_finished, self.deadline, every=0.5):
            self.lab.note(
                f"The installer was not seen to finish in {self.deadline:g} s: "
                f"{unfinished[0] if unfinished else 'its files keep changing'}. "
                "Let a readiness probe say when it has, or set deadlines.files."
            )
        return last

    def stop_installers(self) -> None:
        self.release.hurry(self.release.installers)
        self.release.patch_installers({"nodeSelector": {STOPPED: "true"}})
        while self.installer_pods():
            self.release.end_pods(self.release.installers)

    @contextmanager
    def on_fresh_hosts(self) -> Iterator[None]:
        """The installers end, and the hosts are as before the install. After the block new installers start."""
        self.stop_installers()
        for host in self.hosts:
            host.reset()
        yield
        self.release.patch_installers({"nodeSelector": {STOPPED: None}})

    def install_afresh(self) -> Listings:
        with self.on_fresh_hosts():
            pass
        return self.settle()

    def compare(self, action: str, expected: Listings, *, took_effect: bool = True) -> None:
        """Record the files after an action, once none of the expected ones is missing or the time is up."""
        self.wait_until(lambda: not hosts.missing(hosts.differences(expected, self.listings())), self.deadline, 0.5)
        self.record_files(action, expected, self.listings(), took_effect=took_effect)

    def record_files(self, action: str, expected: Listings, seen: Listings, *, took_effect: bool = True) -> None:
        """If they look wrong, a fresh install is recorded beside them, to show what differs from run to run."""
        context = {"action": action, "expected": expected, "took_effect": took_effect}
        looks_wrong = self.lab.checker.judge.would_object(self.fact("files", seen, fresh=None, **context))
        if not (looks_wrong and self.release.installers):
            self.record("files", seen, fresh=None, **context)
            return
        found = hosts.differences(expected, seen)
        texts = self._texts([place for place, change in found.items() if change not in (hosts.NEW, hosts.MISSING)])
        fresh = self.install_afresh()
        # A fresh install shows what a file was, unless it differs each time, as a token does.
        varying = hosts.differences(expected, fresh)
        originals = list(self._texts([place for place in texts if place not in varying]).items())[:MOST_DIFFS]
        diffs = [(name, path, hosts.changed_lines(path, old, texts[name, path])) for (name, path), old in originals]
        self.record("files", seen, fresh=fresh, diffs=diffs, **context)

    def _require_own_directories(self) -> None:
        """Putting a node's files back would also undo what other programs have written there meanwhile."""
        for host in self.hosts:
            if path := next(iter(host.before.files), None):
                pytest.skip(f"the installer writes among a node's own files, such as {path}; add --disruptive")

    def _texts(self, places: list[tuple[str, str]]) -> dict[tuple[str, str], str]:
        by_name = {host.name: host for host in self.hosts}
        found = {(name, path): by_name[name].text(path) for name, path in places}
        return {place: text for place, text in found.items() if text is not None}

    def _label_nodes(self) -> dict[str, str]:
        """An installer that is meant for chosen nodes would otherwise run on none."""
        wanted: Object = {}
        for obj in self.release.installers:
            wanted |= (pod_spec(obj) or {}).get("nodeSelector") or {}
        given: dict[str, str] = {}
        for node in map(self.lab.node, self.lab.nodes if wanted else []):
            for key in wanted.keys() - node.field("metadata.labels").now().keys():
                if self.lab.cluster.is_borrowed:
                    pytest.skip(f"the installer is for nodes with {key}={wanted[key]}; give every node that label")
                node.set_label(key, given.setdefault(key, wanted[key]))
        return given
