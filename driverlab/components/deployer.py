"""Deploying a component into a cluster."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import tenacity

from driverlab.components import (
    charts,
    commands,
    fitting,
    health,
    images,
    operators,
    postrendering,
    proxying,
    removing,
    rendering,
    scripted,
)
from driverlab.components.adapting import Adapter
from driverlab.components.agent_image import agent_image
from driverlab.components.catalogue import Component
from driverlab.components.confining import Confinement
from driverlab.components.images import Images
from driverlab.components.installation import Installation, Piece, Release, Undo, installed
from driverlab.components.model import Helm, Step
from driverlab.errors import ComponentFailure, DriverlabError, EnvironmentFailure, UsageError
from driverlab.images.references import Reference
from driverlab.kube import ApiError, KubeError, Object, describe, namespace_of, unless_absent
from driverlab.progress import working
from driverlab.providers import ownership, preparing, readiness
from driverlab.providers.ownership import NotOurs
from driverlab.providers.protocol import Cluster
from driverlab.redaction import Redactor, values_of
from driverlab.toolchain import conda, store
from driverlab.waiting import scaled, slowdown

READY_SECONDS = 180
# What others depend on goes first, so that no controller has to back off and retry.
FIRST = ("Namespace", "CustomResourceDefinition")
LAST = (*health.WORKLOADS, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


@dataclass(frozen=True)
class Rendered:
    step: Step
    objects: list[Object] = field(default_factory=list)
    argv: list[str] = field(default_factory=list)
    adapter: Adapter | None = None
    api_versions: list[str] = field(default_factory=list)
    """What a chart was told that the cluster has."""


class Deployer:
    """One component, on its way into one cluster."""

    def __init__(self, component: Component, cluster: Cluster, *, helm: str | None = None, proxy: bool = False) -> None:
        known = {key: value for key, value in cluster.facts().items() if key in component.settings}
        self.component, self.cluster, self.helm = (
            replace(component, settings={**component.settings, **known}),
            cluster,
            helm,
        )
        csi = component.file.csi
        self.proxying = proxying.Proxying(csi.whereabouts(), cluster.agent_variables()) if proxy and csi else None
        self._is_confined = proxy and cluster.is_borrowed
        self.images = Images(cluster)
        deadlines = component.file.deadlines
        self.seconds = deadlines.get("ready", READY_SECONDS)
        self.run_seconds = deadlines.get("run", deadlines.get("ready", commands.SECONDS))
        self._private = cluster.folder / "components" / component.name
        self._secrets: list[bytes] = []

    @cached_property
    def environment(self) -> dict[str, str]:
        return commands.variables(self.cluster, self.helm)

    @cached_property
    def steps(self) -> list[Rendered]:
        """Everything is rendered before anything is applied, so bad input leaves nothing behind."""
        images.compile_inputs(self.component.file.images, self.component.folder)
        needs_agents = self.proxying or self.component.has_stand_ins
        self.images.add(self.component.file.images | (agent_image(self.cluster) if needs_agents else {}))
        self.images.rename(self.component.renames)
        steps = [self._render(step) for step in self.component.steps]
        if not any(each.step.run or operators.has_operator(each.objects) for each in steps):
            self._require_roles(_placed(steps))
        return steps

    @cached_property
    def injector(self) -> list[Object]:
        """The objects of the webhook that gives an operator's pods the proxy; none if no operator makes them."""
        if not (self.proxying and self._operated_roles):
            return []
        built = [*self.component.file.images, *(name for name in self.component.renames if "*" not in name)]
        return operators.injector(self.component.name, self.proxying, self._operated_roles, self.images, built)

    @cached_property
    def _operated_roles(self) -> list[str]:
        has_operator = any(operators.has_operator(each.objects) for each in self.steps)
        return self.proxying.missing_roles(_placed(self.steps)) if self.proxying and has_operator else []

    @cached_property
    def _confinement(self) -> Confinement | None:
        return Confinement.of(self.cluster) if self._is_confined else None

    @property
    def fingerprint(self) -> str:
        return store.fingerprint([(step.objects, step.argv) for step in self.steps], self.images.names())

    def secret_values(self) -> list[bytes]:
        """Return what must stay out of reports, as far as rendering and installing have come."""
        return list(dict.fromkeys([*self._secrets, *self.component.secret_values()]))

    def run(self, *, wait: bool = True) -> Installation:
        """Return once the component is ready. Safe to repeat: what is no longer part of it is removed.

        Without `wait`, the last step's workloads are not waited for, and the component is not recorded as ready.
        """
        try:
            return self._run(wait)
        except (DriverlabError, KubeError) as error:
            self._redact(error)
            raise error from None

    def require_room(self) -> None:
        """Refuse a component that would replace or change what is somebody else's."""
        if self.cluster.is_borrowed:
            self.cluster.require_own(self.footprint())

    def placed(self) -> list[Object]:
        """Return its rendered objects, each with the namespace that its step would give it."""
        return [obj for each in self.steps for obj in charts.placed(each.objects, _namespace(each.step))]

    def footprint(self) -> list[Object]:
        """Return what it would create or change, as far as that can be known beforehand."""
        return [obj for rendered in self.steps for obj in self._footprint(rendered)]

    def values(self, chart: Helm) -> Object:
        values: Object = charts.with_images(rendering.with_settings(chart.values, self.component.settings), self.images)
        return values

    def _run(self, wait: bool) -> Installation:
        component, cluster = self.component, self.cluster
        if missing := fitting.lack(cluster, component):
            raise EnvironmentFailure(f"{component.name} needs {missing}.")
        self.require_room()
        before, steps = installed(cluster).get(component.name), self.steps
        self.images.require_available(obj for rendered in steps for obj in rendered.objects)
        if component.file.nodes.prepare:
            preparing.prepare(cluster, rendering.with_settings(component.file.nodes.prepare, component.settings))
        if "serverNode" in component.settings:
            cluster.start_server_node()
        record = Installation(
            name=component.name, folder=component.folder, csi=component.file.csi and component.file.csi.whereabouts()
        )
        record.pieces = list(before.pieces) if before else []
        current: list[Piece] = []
        objects: list[Object] = []

        def note(piece: Piece) -> None:
            current.append(piece)
            if piece not in record.pieces:
                record.pieces.append(piece)
                record.save(cluster)

        where = f" into {cluster.name}" if len(cluster.record.spec.clusters) > 1 else ""
        with working(f"Deploying {component.name}{where}"):
            if self.injector:
                for obj in self.injector:
                    note(Piece.of(obj))
                operators.install(self.images, self.injector)
            for rendered in steps:
                self._make_namespace(_namespace(rendered.step), record, note)
                objects += (made := self._install(rendered, note))
                if rendered is not steps[-1]:
                    health.wait_until_ready(cluster, component.name, made, None, self.seconds)
            if self.proxying and self._operated_roles:
                objects += operators.workloads(cluster, self.proxying, self._operated_roles, self.seconds)
            if any(each.step.run for each in steps):
                self._require_roles([(obj, None) for obj in objects])
            removing.remove(cluster, record, [p for p in record.pieces if p not in current], helm=self.helm)
            record.pieces = list(dict.fromkeys(current))
            record.workloads = list(dict.fromkeys(Piece.of(obj) for obj in objects if obj["kind"] in health.WORKLOADS))
            record.save(cluster)
            if not wait:
                return record
            health.wait_until_ready(cluster, component.name, objects, component.file.csi, self.seconds, steadily=True)
        record.fingerprint = self.fingerprint
        record.save(cluster)
        return record

    def _footprint(self, rendered: Rendered) -> list[Object]:
        """Return what a step would create or change, as far as that can be known before it runs."""
        step, objects, csi = rendered.step, rendered.objects, self.component.file.csi
        if step.run and csi:
            driver = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": csi.driver}}
            return [driver, *scripted.workloads(self.cluster, proxying.Proxying(csi.whereabouts(), []))]
        if not step.helm:
            return charts.placed(objects, step.namespace)
        # If it cannot be rendered with lookups yet, what was rendered without them stands.
        with suppress(ComponentFailure):
            objects = self._learn(charts.footprint(rendered.argv, self.environment))
            objects = rendered.adapter(objects) if rendered.adapter else objects
        return [ownership.release(step.helm.release, step.helm.namespace), *charts.placed(objects, step.helm.namespace)]

    def _redact(self, error: Exception) -> None:
        """A message may quote a pod's log, or an object that was refused."""
        redactor = Redactor()
        for value in self.secret_values():
            redactor.learn(value)
        error.args = (redactor.text(str(error)),)
        if isinstance(error, DriverlabError):
            error.cause, error.remedy = redactor.text(error.cause), redactor.text(error.remedy)

    def _learn(self, objects: list[Object]) -> list[Object]:
        self._secrets += [value for obj in objects if obj["kind"] == "Secret" for value in values_of(obj)]
        return objects

    def _render(self, step: Step) -> Rendered:
        spec = self.cluster.record.spec
        if step.run:
            return Rendered(step, argv=rendering.with_settings(step.run, self.component.settings))
        if not step.helm:
            objects = rendering.of_step(step, self.component.folder, self._private, conda.kubectl(spec.k8s))
            return Rendered(step, self._learn(self._adapted(objects, step)[0]))
        argv = charts.arguments(step.helm, self.values(step.helm), self._private, self.component.helm_settings)
        api_versions = self.cluster.api.api_versions()
        everything = self._learn(charts.template_with_tests(argv, spec.k8s, self.environment, api_versions))
        objects = [obj for obj in everything if not charts.is_test(obj)]
        # The release holds its tests too, and `helm test` needs their images.
        retagged_tests = [obj for obj in everything if charts.is_test(obj) and self.images.rewritten(obj) != obj]
        adapted, adapter = self._adapted(objects, step)
        # What a chart makes only after a lookup needs its patches and its proxy too.
        needed = adapted != objects or retagged_tests or adapter.patches or adapter.proxying or adapter.confinement
        return Rendered(step, self._learn(adapted), argv, adapter if needed else None, api_versions)

    def _adapted(self, objects: list[Object], step: Step) -> tuple[list[Object], Adapter]:
        """Return the objects as they go in, and the adapter that makes them so."""
        patches = [] if step.run else self.component.file.patches
        settings = {} if step.helm or step.run else self.component.settings
        kubectl = conda.kubectl(self.cluster.record.spec.k8s)
        built = frozenset(map(Reference.parse, self.component.file.images))
        manner = (slowdown(), self.component.has_stand_ins, self._confinement, built)
        adapter = Adapter(patches, settings, self.proxying, {}, _namespace(step), kubectl, *manner)
        # Only once they are patched is it known which images they use.
        objects = adapter(objects)
        self.images.swap(self.component.renames, objects)
        return [self.images.rewritten(obj) for obj in objects], replace(adapter, offers=dict(self.images.offers))

    def _require_roles(self, placed: list[tuple[Object, str | None]]) -> None:
        if self.proxying and (problems := self.proxying.unmatched(placed)):
            raise UsageError("\n".join(f"{self.component.path}: {problem}" for problem in problems))

    def _make_namespace(self, name: str | None, record: Installation, note: Callable[[Piece], None]) -> None:
        wanted = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        if name and (Piece.of(wanted) in record.pieces or not self.cluster.api.current(wanted)):
            note(Piece.of(self._apply(wanted, None)))

    def _install(self, rendered: Rendered, note: Callable[[Piece], None]) -> list[Object]:
        """Return the objects by which the step's readiness is judged."""
        step = rendered.step
        if step.helm:
            note(Release(name=step.helm.release, namespace=step.helm.namespace))
            return self._install_chart(rendered, step.helm)
        if step.run:
            if step.undo:
                note(Undo(argv=tuple(rendering.with_settings(step.undo, self.component.settings))))
            return self._run_script(rendered)
        # Applying sets their namespaces, and the fingerprint must be the same before and after.
        objects = copy.deepcopy(rendered.objects)
        for obj in sorted(objects, key=lambda obj: (obj["kind"] not in FIRST, obj["kind"] in LAST)):
            note(Piece.of(self._apply(obj, step.namespace)))
        return [obj for obj in objects if not charts.is_hook(obj)]

    def _install_chart(self, rendered: Rendered, chart: Helm) -> list[Object]:
        if rendered is not self.steps[0] and self.cluster.api.api_versions() != rendered.api_versions:
            rendered = self._render(rendered.step)
        flags, environment = list[str](), self.environment
        if rendered.adapter:
            flags, environment = postrendering.arrange(rendered.adapter, self._private / "plugins", environment)
        namespaces = {namespace_of(obj) or chart.namespace for obj in rendered.objects if charts.is_hook(obj)}
        earlier = [obj["metadata"]["uid"] for obj in self._running_hooks(namespaces)]
        deadline = health.Deadline(self.cluster, self.component.name, self.seconds)

        def watch_hooks() -> None:
            hooks = [obj for obj in self._running_hooks(namespaces) if obj["metadata"]["uid"] not in earlier]
            deadline.look(hooks, ", ".join(map(describe, hooks)) or f"the Helm release {chart.release}")

        seconds = scaled(self.seconds + health.EXCUSED_SECONDS)
        with commands.guarded(self.cluster, environment) as guarded:
            charts.install([*rendered.argv, *flags], guarded, seconds, watch_hooks)
        objects = self._learn(charts.installed(chart, self.environment))
        for obj in objects:
            if obj["kind"] in health.WORKLOADS and not namespace_of(obj):
                obj["metadata"]["namespace"] = chart.namespace
        return [obj for obj in objects if obj["metadata"].get("name")]

    def _running_hooks(self, namespaces: set[str]) -> list[Object]:
        found: list[Object] = []
        for namespace in namespaces:
            for kind in ("batch/v1/Job", "v1/Pod"):
                with unless_absent():
                    found += self.cluster.api.select(kind, namespace)
        return [obj for obj in found if charts.is_hook(obj) and not health.is_ready(obj)]

    def _run_script(self, rendered: Rendered) -> list[Object]:
        own = [obj for step in self.steps for obj in step.objects]
        if self.proxying:
            scripted.restore(self.cluster, self.proxying)
        with commands.guarded(self.cluster, self.environment) as guarded:
            commands.run(rendered.argv, guarded, folder=self.component.folder, seconds=self.run_seconds)
        if not self.proxying or self._operated_roles:
            return []
        scripted.adapt(self.cluster, self.proxying, lambda obj: self._adapted([obj], rendered.step)[0][0])
        names = {(obj["kind"], obj["metadata"].get("name")) for obj in own}
        found = scripted.workloads(self.cluster, self.proxying)
        return [obj for obj in found if (obj["kind"], obj["metadata"]["name"]) not in names]

    def _admitted(self, obj: Object) -> Object:
        """A webhook that has just become ready takes a moment more to be reachable and trusted."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, ApiError) and e.reason == "InternalError"),
            stop=tenacity.stop_after_delay(scaled(60)),
            wait=tenacity.wait_exponential(0.1, max=2),
            reraise=True,
        )
        return retrying(self.cluster.apply, obj)

    def _apply(self, obj: Object, namespace: str | None) -> Object:
        cluster = self.cluster
        try:
            metadata = obj["metadata"]
            if cluster.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced:
                metadata["namespace"] = namespace_of(obj) or namespace or "default"
            else:
                metadata.pop("namespace", None)
            applied = self._admitted(obj)
        except ApiError as error:
            raise ComponentFailure(f"{self.component.name}: {describe(obj)} was refused: {error}") from None
        if obj["kind"] == "CustomResourceDefinition":
            health.wait_until_ready(cluster, self.component.name, [obj], None, self.seconds)
            version = next(version["name"] for version in obj["spec"]["versions"] if version["served"])
            kind = f"{obj['spec']['group']}/{version}/{obj['spec']['names']['kind']}"
            readiness.until(cluster, f"the kind {kind}", lambda: cluster.api.resource(kind))
        return applied


def _placed(steps: Sequence[Rendered]) -> list[tuple[Object, str | None]]:
    return [(obj, _namespace(each.step)) for each in steps for obj in each.objects]


def _namespace(step: Step) -> str | None:
    return step.helm.namespace if step.helm else step.namespace


def require_room(components: Sequence[Component], cluster: Cluster, helm: str | None = None) -> None:
    """Refuse before the first is installed if a later one would be. Each is examined again when its turn comes."""
    for component in components[1:]:
        try:
            Deployer(component, cluster, helm=helm).require_room()
        except NotOurs:
            raise
        except DriverlabError:
            # It may render only once the earlier ones are there. If not, its own install reports this.
            continue
