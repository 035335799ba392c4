"""One run of one scenario: from setting it up to saving its result."""

import json
import re
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

from driverlab.components.catalogue import Component
from driverlab.components.images import Images
from driverlab.errors import DriverlabError, UsageError
from driverlab.files import write_atomically
from driverlab.kube import KubeError
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Capability
from driverlab.reports import folder as report_folder
from driverlab.reports.results import EnvironmentSummary, Result
from driverlab.scenario import evidence, selecting
from driverlab.scenario.clearing import clear
from driverlab.scenario.declaring import Declaration, Wanted
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.history import Entry, History
from driverlab.scenario.lab import Lab
from driverlab.scenario.place import Place, Setting, takes_pods
from driverlab.scenario.probes import CannotObserve
from driverlab.scenario.venue import Unmet, Venue
from driverlab.scenario.verdicts import judge


class Performance:
    def __init__(self, declared: Declaration, run: int, folder: Path, venue: Venue) -> None:
        self.declared, self.folder, self.venue = declared, folder, venue
        self.result = Result(id=declared.id, verdict="passed", title=declared.title, promise=declared.promise, run=run)
        self.summary: EnvironmentSummary | None = None
        self.lab: Lab | None = None
        self.listeners: list[Callable[[History, Entry], None]] = []
        self.leave_standing = False
        self._saved: dict[str, str] = {}

    def begin(self) -> Lab:
        declared, venue = self.declared, self.venue
        components = self._components()
        environment = venue.environment_for(declared)
        self._require(environment, [need for _, component in components for need in component.file.needs])
        self.result.clusters = list(environment.spec.servers) + ["kcp"] * (environment.spec.provider == "kcp")
        images = {name: Images(cluster) for name, cluster in environment.clusters.items()}
        deployed = []
        for cluster in environment.clusters.values():
            here = [pair for pair in components if environment.cluster(pair[0].cluster) is cluster]
            for (wanted, _), deployment in zip(here, venue.provide(cluster, here), strict=True):
                images[cluster.name].include(deployment.images)
                deployed.append((wanted, deployment))
        slug = re.sub("[^a-z0-9]+", "-", declared.id.rpartition("/")[2].lower()).strip("-")[:24]
        setting = Setting(History(), f"lab-{slug}-{secrets.token_hex(2)}", self.folder, len(environment.clusters) > 1)
        setting.history.listeners, setting.helm = self.listeners, venue.options.helm
        self.lab = lab = Lab(environment, setting, images, venue.catalogue)
        for place in setting.places:
            place.open()
        for wanted, deployment in deployed:
            component = Deployed(lab.at(deployment.cluster.name), deployment, venue.catalogue, running=wanted.deploy)
            lab.components[component.name] = component
            if wanted.deploy:
                # An earlier scenario may have left it restarting.
                component.wait_until_ready()
        return lab

    def ended_with(self, error: BaseException) -> None:
        """Note the first thing that went wrong, and gather evidence before anything is undone."""
        if self.result.verdict not in ("passed", "skipped"):
            return
        verdict, reason = judge(error, self.lab.failures if self.lab else [], self.venue.environment)
        if verdict == "failed" and (known := self._known_failure()):
            verdict, reason = "skipped", f"a known failure: {known}"
        if verdict == "skipped" and self.venue.options.strict:
            verdict, reason = "failed", f"skipped under --strict: {reason}"
        self.result.verdict, self.result.reason = verdict, reason
        self.result.bad_input = isinstance(error, UsageError)
        if self.lab and verdict != "skipped":
            self._gather(evidence.machine_logs)
            if not isinstance(error, KeyboardInterrupt):
                self._attempt(self.lab.undo.close)
                self._gather(evidence.cluster_state)
        self._redact()

    def end(self, *, interrupted: bool = False) -> Result:
        result, lab, venue = self.result, self.lab, self.venue
        if lab and not (interrupted and not venue.options.name):
            self._attempt(lab.undo.close)
            lab.setting.flush()
        if lab and result.verdict == "passed" and (known := self._known_failure()):
            lab.note(f"This is listed under knownFailures ({known}), but it passed. Take it off the list.")
        failed = result.verdict not in ("passed", "skipped")
        if failed:
            result.command = venue.options.command_for(result.id)
        if lab:
            result.seconds = round(lab.history.now(), 2)
            self._redact()
            self._save(lab)
        kept = failed and not interrupted and venue.options.keep and venue.keep()
        broken = bool(venue.environment and venue.environment.breakdown())
        for place in lab.setting.places if lab else []:
            for mirror in place.mirrors.values():
                mirror.watch.stop()
        if lab and not (kept or broken or self.leave_standing or (interrupted and not venue.options.name)):
            for place in lab.setting.places:
                self._attempt(partial(clear, place, venue.departing))
            for action in reversed(lab.setting.cleanup):
                self._attempt(action)
        if broken:
            venue.close()
        return result

    def _components(self) -> list[tuple[Wanted, Component]]:
        """Each that was asked for, after those that it requires."""
        catalogue = self.venue.catalogue
        found: dict[tuple[str | None, str], tuple[Wanted, Component]] = {}
        for wanted in self.declared.components:
            *required, own = catalogue.with_required(catalogue.find(wanted.name, wanted.settings, near=self.folder))
            for component in required:
                found.setdefault(
                    (wanted.cluster, component.name), (Wanted(component.name, cluster=wanted.cluster), component)
                )
            found[wanted.cluster, own.name] = (wanted, own)
        return list(found.values())

    def _require(self, environment: Environment, needs: list[Capability]) -> None:
        cluster = environment.cluster()
        nodes = list(filter(takes_pods, cluster.api.select("v1/Node")))
        version = cluster.api.request("GET", "/version")["gitVersion"].removeprefix("v")
        self.summary = EnvironmentSummary(provider=str(environment.spec.provider), kubernetes=version, nodes=len(nodes))
        for need in (*self.declared.needs, *needs):
            if lack := cluster.lack(need):
                raise Unmet(f"it needs {need}: {lack}")
        if len(nodes) < self.declared.nodes:
            raise Unmet(f"it needs {self.declared.nodes} nodes; run with --nodes {self.declared.nodes}")

    def _known_failure(self) -> str | None:
        for deployed in self.lab.components.values() if self.lab else ():
            for pattern, reason in deployed.component.file.known_failures.items():
                if selecting.matches(self.result.id, pattern):
                    return reason
        return None

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (DriverlabError, KubeError, CannotObserve, AssertionError) as error:
            if self.result.verdict in ("passed", "skipped"):
                self.result.verdict, self.result.reason = "error", f"while clearing up: {error}"
            elif self.lab:
                self.lab.notes.append(f"While clearing up: {error}")

    def _gather(self, source: Callable[[Place], dict[str, str]]) -> None:
        assert self.lab
        for place in self.lab.setting.places:
            prefix = f"{place.label}/" if len(self.lab.setting.places) > 1 else ""
            self._saved |= {prefix + name: text for name, text in source(place).items()}

    def _redact(self) -> None:
        if not (lab := self.lab):
            return
        for place in lab.setting.places:
            evidence.learn_secrets(place)
        result, clean = self.result, lab.history.redactor
        result.measurements, result.notes = lab.measurements, clean.value(lab.notes)
        result.reason = result.reason and clean.text(result.reason)
        if result.verdict in ("failed", "inconclusive"):
            result.failures = [type(failure)(**clean.value(failure.model_dump())) for failure in lab.failures]
            result.events = evidence.related_events(lab.history, " ".join(f.subject for f in lab.failures))

    def _save(self, lab: Lab) -> None:
        self.result.folder = report_folder.subfolder(self.result.id, self.result.run)
        folder = Path(self.venue.options.report_dir, self.result.folder)
        files = {name: lab.history.redactor.text(text) for name, text in self._saved.items()}
        try:
            for name, text in {**files, "history.json": json.dumps(lab.history.export())}.items():
                write_atomically(folder / name, text.encode(errors="replace"), 0o644)
        except OSError as error:
            self.result.notes.append(f"The evidence could not be saved: {error}")
