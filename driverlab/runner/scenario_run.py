"""One run of one scenario: from setting it up to saving its result."""

import re
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from driverlab.components import fitting
from driverlab.components.catalogue import Component
from driverlab.components.images import Images
from driverlab.errors import ComponentFailure, DriverlabError, ImageFailure, Owner
from driverlab.kube import KubeError
from driverlab.providers import planning
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import SCENARIO_PREFIX, Capability, Cluster
from driverlab.redaction import Redactor
from driverlab.reports import clusterstate
from driverlab.reports import folder as report_folder
from driverlab.reports.results import NOT_INSTALLED, STOPPED, EnvironmentSummary, Failure, Result, RuleResult, RuleState
from driverlab.runner import baseline, evidence, judging, saved_plans, verdicts
from driverlab.runner.cleanup import clear
from driverlab.runner.environment_cache import EnvironmentCache, Unmet
from driverlab.runner.known_failures import KnownFailures
from driverlab.runner.time_limit import TimeLimit
from driverlab.scenario.checks.checker import CheckFailed
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.cluster.place import usable_nodes
from driverlab.scenario.context import ScenarioContext
from driverlab.scenario.declaration import ComponentRequest, Declaration
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.history import Entry, History
from driverlab.scenario.lab import Lab
from driverlab.scenario.restarts import RestartWatch
from driverlab.scenario.scope import require

# A cloud's attach alone can take a minute.
BORROWED_TIME_FACTOR = 8
Listener = Callable[[History, Entry[Any]], None]


class ScenarioRun:
    """pytest's hooks call `begin`, `finish` if the scenario returns, `ended_with` for each exception, and `end`."""

    def __init__(self, declared: Declaration, run: int, folder: Path, venue: EnvironmentCache) -> None:
        self.declared, self.folder, self.environments, self.options = declared, folder, venue, venue.options
        self.result = Result(id=declared.id, verdict="passed", title=declared.title, promise=declared.promise, run=run)
        self.summary: EnvironmentSummary | None = None
        self.lab: Lab | None = None
        self.listeners: list[Listener] = []
        self.leave_standing, self.saves_plans = False, bool(self.options.check)
        self.saves_evidence = True
        self._watches: list[RestartWatch] = []
        self._redactor, self._known = Redactor(), KnownFailures({})
        self._limit = TimeLimit(self.options.timeout)
        self._evidence: dict[str, str] = {}
        self._returned = False

    def begin(self) -> Lab:
        declared, environments = self.declared, self.environments
        self._skip_if_stopped()
        components = self._components()
        involved = [component for _, component in components]
        environment = environments.environment_for(declared, involved)
        self._require(environment, involved)
        self.result.clusters = planning.server_names(environment.spec)
        images = {name: Images(cluster) for name, cluster in environment.clusters.items()}
        deployed, node_access = [], not {Capability.NODE_ACCESS, Capability.NODE_RESTART}.isdisjoint(declared.needs)
        for cluster in environment.clusters.values():
            here = [pair for pair in components if environment.cluster(pair[0].cluster) is cluster]
            try:
                deployers = environments.provide(cluster, here, node_access=node_access)
            except ComponentFailure as failure:
                self._note_failed_install(cluster, failure)
                raise
            for (wanted, _), deployer in zip(here, deployers, strict=True):
                images[cluster.name].include(deployer.images)
                deployed.append((wanted, deployer))
        evidence.learn_inputs(self._redactor, self.options, environments.deployers)
        self.lab = lab = Lab(environment, self._context(environment), images, environments.catalogue)
        tested = [each for wanted, each in components if any(wanted is own for own in declared.components)]
        self._known = KnownFailures(
            {pattern: reason for each in tested for pattern, reason in each.file.known_failures.items()},
            {each.name: each.file.known_failures for _, each in components},
            baseline.read(self.options.baseline),
        )
        lab.checker.is_known = lambda rule: self._known.of_rule(rule.id) is not None
        for place in lab.places:
            place.open()
        if node_access:
            require(lab, Capability.NODE_ACCESS)
        for wanted, deployer in deployed:
            component = Deployed(lab.at(deployer.cluster.name), deployer, environments.catalogue, running=wanted.deploy)
            lab.components[component.name] = component
            if wanted.deploy:
                self._watch(lab, component)
        lab.checker.invariants.append(self._skip_if_stopped)
        # A person who walks through it takes their time.
        if not self.listeners:
            self._limit.start(BORROWED_TIME_FACTOR if environment.cluster().is_borrowed else 1)
        return lab

    def finish(self) -> None:
        """The scenario has returned: look once more at what must hold throughout."""
        if self.lab:
            self.lab.checker.invariants.remove(self._skip_if_stopped)
            self.lab.pulse()
            for watch in self._watches:
                watch.finish()
            self._returned = True
            self.lab.checker.finish()
            for unseen in (rule for rule in self.lab.checker.judge.rules.values() if rule.blind):
                raise CannotObserve(unseen.reason)

    def ended_with(self, error: BaseException) -> None:
        """Judge the first thing that went wrong, and gather evidence before anything is undone."""
        self._limit.cancel()
        if self.result.is_bad:
            return
        self._judge(error)
        if self.lab and self.result.is_bad:
            self._gather(evidence.machine_logs)
            if not self.result.interrupted and not self._gather(evidence.cluster_state):
                # A fault, such as a stopped API server, hides the cluster.
                self._undo(self.lab)
                self._gather(evidence.cluster_state)
        self._redact()

    def end(self, *, interrupted: bool = False) -> Result:
        self._limit.cancel()
        result, lab, environments = self.result, self.lab, self.environments
        abandoned = interrupted and not (environments.name or (lab and lab.cluster.is_borrowed))
        if lab and not abandoned:
            self._undo(lab)
            self._attempt(lab.context.flush)
        if lab and result.verdict == "passed" and (known := self._known.of_scenario(result.id)):
            lab.note(f"This is listed under knownFailures ({known}), but it passed. Take it off the list.")
        if lab:
            result.seconds = round(lab.history.now(), 2)
            self._attempt(partial(evidence.learn_all_secrets, lab.places))
        worth_keeping = result.is_bad or (self.leave_standing and result.verdict == "passed")
        kept = worth_keeping and not interrupted and self.options.keep and environments.keep()
        broken = bool(environments.environment and environments.environment.breakdown())
        if lab:
            for mirror in (mirror for place in lab.places for mirror in place.mirrors.values()):
                mirror.watch.stop()
            if not (kept or broken or abandoned or self.leave_standing):
                self._clear(lab)
            journal = lab.context.journal
            journal.remove(*(step for step in journal.pending if not step.fault))
        if result.is_bad:
            result.command = self.options.command_for(result.id, self._redactor)
        harmless = [each for each in lab.checker.warnings if each.harmless] if lab else []
        self._known.mark_harmless(result.id, harmless)
        for failure in (*result.failures, *harmless):
            if failure.operations and self.saves_plans and not failure.accepted_because:
                self._attempt(partial(saved_plans.save, self.options, failure, self._redactor))
        self._account_for_rules()
        if lab and self.saves_evidence:
            self._attempt(partial(self._save_evidence, lab))
        self._redact()
        if broken:
            environments.close()
        elif not lab or any(component.running for component in lab.components.values()):
            # A component that the scenario installed itself has gone with it.
            environments.distrust([*result.failures, *result.accepted])
        return result

    def _skip_if_stopped(self) -> None:
        if self.options.stop_file and (path := Path(self.options.stop_file)).exists():
            pytest.skip(f"{STOPPED}: {path.read_text()}")

    def _note_failed_install(self, cluster: Cluster, failure: ComponentFailure) -> None:
        self.result.not_installed = "image" if isinstance(failure, ImageFailure) else "component"
        evidence.learn_inputs(self._redactor, self.options, self.environments.deployers)
        self.result.folder = report_folder.subfolder(self.result.id, self.result.run)
        files = clusterstate.files(cluster, self._redactor)
        report_folder.save_evidence(Path(self.options.report_dir), self.result.folder, files)

    def _account_for_rules(self) -> None:
        result = self.result
        if result.verdict != "passed":
            reason = (result.reason or "") if result.verdict == "skipped" else f"{result.id} ended before it"
            state: RuleState = "not-offered" if reason.startswith("not offered") else "not-checked"
            left_out = RuleResult(state=state, reason=re.sub("^not (offered|checked): ", "", reason))
            result.rules = {rule.id: left_out for rule in self.declared.rules}
        result.rules |= self.lab.checker.judge.rules if self.lab else {}

    def _save_evidence(self, lab: Lab) -> None:
        tested = lab.context.checked
        record = judging.StoredRecord(
            contract=lab.context.contract,
            component=judging.reference_to(tested),
            complete=self._returned,
            known=self._known,
            facts=lab.checker.judge.record.facts,
        )
        stored = {judging.FILE: record.redacted(self._redactor).model_dump_json(exclude_defaults=False)}
        evidence.save(Path(self.options.report_dir), self.result, lab.history, self._evidence, stored)

    def _components(self) -> list[tuple[ComponentRequest, Component]]:
        """Return each that was asked for, after those that it requires."""
        catalogue = self.environments.catalogue
        found: dict[tuple[str | None, str], tuple[ComponentRequest, Component]] = {}
        for wanted in self.declared.components:
            *required, own = catalogue.with_required(catalogue.find(wanted.name, wanted.settings, near=self.folder))
            for component in required:
                found.setdefault(
                    (wanted.cluster, component.name),
                    (ComponentRequest(component.name, cluster=wanted.cluster), component),
                )
            found[wanted.cluster, own.name] = (wanted, own)
        return list(found.values())

    def _require(self, environment: Environment, components: list[Component]) -> None:
        cluster = environment.cluster()
        nodes = usable_nodes(cluster)
        version = cluster.api.request("GET", "/version")["gitVersion"].removeprefix("v")
        self.summary = EnvironmentSummary(provider=str(environment.spec.provider), kubernetes=version, nodes=len(nodes))
        for need in self.declared.needs:
            if missing := cluster.lack(need):
                raise Unmet(f"it needs {need}: {missing}")
        for component in components:
            if missing := fitting.lack(cluster, component):
                raise Unmet(f"it needs {missing}")
        if len(nodes) < self.declared.nodes:
            raise Unmet(f"it needs {self.declared.nodes} nodes; run with --nodes {self.declared.nodes}")

    def _context(self, environment: Environment) -> ScenarioContext:
        history = History(self._redactor)
        history.listeners = self.listeners
        slug = re.sub("[^a-z0-9]+", "-", self.declared.id.rpartition("/")[2].lower()).strip("-")[:24]
        namespace, several = f"{SCENARIO_PREFIX}{slug}-{secrets.token_hex(2)}", len(environment.clusters) > 1
        return ScenarioContext(
            history,
            namespace,
            self.folder,
            several,
            self.options.helm,
            journal=self.environments.journal,
            abandoned=self.environments.abandoned,
        )

    def _watch(self, lab: Lab, component: Deployed) -> None:
        # An earlier scenario may have left it restarting.
        component.wait_until_ready()
        if component.component.file.csi:
            component.proxies.begin()
        self._watches.append(RestartWatch(component, lab.checker))
        lab.checker.invariants.append(self._watches[-1].examine)

    def _judge(self, error: BaseException) -> None:
        result, environment = self.result, self.environments.environment
        failures = list(self.lab.failures) if self.lab else []
        counted, result.accepted = self._known.sort(result.id, failures)
        outcome = verdicts.decide(error, counted, environment.breakdown() if environment else None)
        if outcome.owner == Owner.COMPONENT and not isinstance(error, CheckFailed):
            later = verdicts.decide(error, [], None)
            if later.verdict == "failed" and (counted or self._known.of_scenario(result.id)):
                failures.append(Failure(subject="the scenario", expected="to run to its end", seen=later.reason))
                counted, result.accepted = self._known.sort(result.id, failures)
                outcome = verdicts.decide(None, counted, None)
            elif later.reason:
                self._note(f"After that: {later.reason}" if counted else "")
        verdict, reason = outcome.verdict, outcome.reason
        if result.not_installed and not isinstance(error, KeyboardInterrupt):
            verdict, reason = "error", f"{NOT_INSTALLED}: {error}"
        # A scenario that went on to its end has checked all but the accepted rules.
        if verdict == "passed" and (not self._returned or self._known.of_scenario(result.id)):
            verdict = "skipped"
            reason = (
                f"a known failure: {result.accepted[0].accepted_because}" if result.accepted else "a warning ended it"
            )
        result.verdict, reason = verdicts.strictly(verdict, reason, strict=self.options.strict)
        result.reason, result.failures = reason or None, counted
        result.bad_input = outcome.owner == Owner.USER and verdicts.is_bad_input(error)
        result.interrupted = isinstance(error, KeyboardInterrupt)

    def _undo(self, lab: Lab) -> None:
        if (error := self._attempt(lab.undo.close)) and lab.context.journal.has_faults():
            self.environments.unclean = f"A fault could not be undone: {error}"

    def _clear(self, lab: Lab) -> None:
        for place in lab.places:
            self._attempt(partial(clear, place, self.environments.departing))
        for action in reversed(lab.context.cleanup):
            self._attempt(action)

    def _attempt(self, action: Callable[[], object]) -> Exception | None:
        """Whatever goes wrong in clearing up, the other scenarios run and the reports are written."""
        try:
            action()
        except Exception as error:
            if self.result.is_bad:
                self._note(f"While clearing up: {verdicts.located(error)}")
            else:
                self.result.verdict, self.result.reason = "error", f"while clearing up: {verdicts.located(error)}"
            return error
        return None

    def _gather(self, source: evidence.Source) -> bool:
        assert self.lab
        try:
            for place in self.lab.places:
                prefix = f"{place.label}/" if len(self.lab.places) > 1 else ""
                self._evidence |= {prefix + name: text for name, text in source(place).items()}
        except (DriverlabError, KubeError):
            return False
        except Exception as error:
            self._note(f"Some evidence could not be gathered: {verdicts.located(error)}")
        return True

    def _note(self, text: str) -> None:
        if self.lab and text:
            self.lab.note(text)

    def _redact(self) -> None:
        result, lab, clean = self.result, self.lab, self._redactor
        evidence.learn_inputs(clean, self.options, self.environments.deployers)
        if lab:
            if result.is_bad:
                evidence.learn_all_secrets(lab.places)
            result.measurements, result.notes, result.warnings = lab.measurements, lab.notes, lab.checker.warnings
            # A finding that gives its cause needs no events.
            explained = result.failures and all(each.subject == each.cause for each in result.failures)
            if result.verdict in ("failed", "inconclusive") and not explained:
                result.events = evidence.related_events(lab.history, " ".join(f.subject for f in lab.failures))
        for part in ("failures", "warnings", "accepted"):
            setattr(result, part, [_redacted(each, clean) for each in getattr(result, part)])
        for rule in result.rules.values():
            rule.reason = rule.reason and clean.text(rule.reason)
        result.notes = [clean.text(note) for note in result.notes]
        result.reason = result.reason and clean.text(result.reason)


def _redacted(failure: Failure, redactor: Redactor) -> Failure:
    """A plan and its command hold no secret, and a placeholder in them would keep it from replaying."""
    kept = {"verdict", "rule_id", "contract", "volume", "operations", "plan", "replay"}
    return failure.model_copy(update=redactor.value(failure.model_dump(exclude=kept)))
