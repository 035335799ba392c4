"""Deploying a component into a cluster."""

import shutil
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import tenacity

from driverlab import pki
from driverlab.components import charts, commands, health, postrendering, proxying, removing, rendering
from driverlab.components.adapting import Adapter
from driverlab.components.catalogue import Catalogue, Component
from driverlab.components.images import Images
from driverlab.components.installation import Installation, Piece, installed
from driverlab.components.model import Certificate, Helm, Step
from driverlab.errors import ComponentFailure, EnvironmentFailure, UsageError
from driverlab.kube import ApiError, Object, describe, namespace_of
from driverlab.progress import working
from driverlab.providers import readiness
from driverlab.providers.environments import Environment
from driverlab.providers.protocol import Cluster
from driverlab.toolchain import conda, store
from driverlab.waiting import scaled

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


class Installer:
    """One component, on its way into one cluster."""

    def __init__(self, component: Component, cluster: Cluster, *, helm: str | None = None, proxy: bool = False) -> None:
        known = {key: value for key, value in cluster.facts().items() if key in component.settings}
        self.component, self.cluster, self.helm = (
            replace(component, settings={**component.settings, **known}),
            cluster,
            helm,
        )
        csi = component.file.csi
        self.proxying = proxying.Proxying(csi.whereabouts(), cluster.control_token) if proxy and csi else None
        self.images = Images(cluster)
        self.seconds = component.file.deadlines.get("ready", READY_SECONDS)

    @cached_property
    def environment(self) -> dict[str, str]:
        return commands.variables(self.cluster, self.helm)

    @cached_property
    def steps(self) -> list[Rendered]:
        """Everything is rendered before anything is applied, so bad input leaves nothing behind."""
        self.images.add(self.component.file.images | (proxying.agent_image() if self.proxying else {}))
        self.images.rename(self.component.renames)
        steps = [self._render(step) for step in self.component.steps]
        self._check_proxied(steps)
        return steps

    @property
    def fingerprint(self) -> str:
        return store.fingerprint([(step.objects, step.argv) for step in self.steps], self.images.names())

    def run(self) -> Installation:
        """Return once the component is ready. Safe to repeat: what is no longer part of it is removed."""
        component, cluster = self.component, self.cluster
        for need in component.file.needs:
            if lack := cluster.lack(need):
                raise EnvironmentFailure(f"{component.name} needs {need}: {lack}.")
        before = installed(cluster).get(component.name)
        objects = [obj for step in self.steps for obj in step.objects if not charts.is_hook(obj)]
        record = Installation(
            name=component.name, folder=component.folder, csi=component.file.csi and component.file.csi.whereabouts()
        )
        record.pieces = list(before.pieces) if before else []
        with working(f"Deploying {component.name}" + f" into {cluster.name}" * (len(cluster.record.spec.clusters) > 1)):
            current: list[Piece] = []
            for rendered in self.steps:
                current += self._install(rendered, record)
            removing.remove(cluster, record, [p for p in record.pieces if p not in current], helm=self.helm)
            record.pieces = list(dict.fromkeys(current))
            record.workloads = [Piece.of(obj) for obj in objects if obj["kind"] in health.WORKLOADS]
            record.save(cluster)
            health.wait_until_ready(cluster, component.name, objects, component.file.csi, self.seconds, steadily=True)
        record.fingerprint = self.fingerprint
        record.save(cluster)
        return record

    def values(self, chart: Helm) -> Object:
        values: Object = charts.with_images(rendering.with_settings(chart.values, self.component.settings), self.images)
        return values

    def _render(self, step: Step) -> Rendered:
        settings, spec = self.component.settings, self.cluster.record.spec
        if step.run:
            return Rendered(step, argv=rendering.with_settings(step.run, settings))
        if step.helm:
            argv = charts.arguments(
                step.helm, self.values(step.helm), self.cluster.folder / "components" / self.component.name
            )
            argv += [f"--set={setting}" for setting in self.component.helm_settings]
            objects = charts.template(argv, spec.k8s, self.environment)
            adapter = replace(self._adapter(objects, step.helm.namespace), settings={})
            adapted = adapter(objects)
            return Rendered(step, adapted, argv, adapter if adapted != objects else None)
        if step.kustomize:
            objects = rendering.kustomized(self._overlay(step.kustomize, step.certificate), conda.kubectl(spec.k8s))
        else:
            objects = [obj for manifest in step.manifests or [] for obj in rendering.read(rendering.located(manifest))]
        return Rendered(step, self._adapter(objects, step.namespace)(objects))

    def _overlay(self, folder: Path, certificate: Certificate | None) -> Path:
        """The folder to kustomize. Each cluster keeps its certificate, so a second deploy changes nothing."""
        if not certificate:
            return folder
        own, private = self.component.folder, self.cluster.folder / "components" / self.component.name
        if not (folder.is_relative_to(own) and certificate.output.is_relative_to(own)):
            raise UsageError(
                f"{self.component.path}: with a certificate, kustomize and output must lie in its own folder."
            )
        name = f"{certificate.service}.{certificate.namespace}"
        if not (private / f"{name}.crt").exists():
            pki.service_certificate(certificate.service, certificate.namespace).save(private, name)
        shutil.rmtree(private / "copy", ignore_errors=True)
        shutil.copytree(own, private / "copy")
        pki.KeyPair.load(private, name).save(private / "copy" / certificate.output.relative_to(own), "tls")
        return private / "copy" / folder.relative_to(own)

    def _adapter(self, objects: list[Object], namespace: str | None) -> Adapter:
        for obj in objects:
            self.images.rewritten(obj)
        patches, kubectl = self.component.file.patches, conda.kubectl(self.cluster.record.spec.k8s)
        return Adapter(patches, self.component.settings, self.proxying, dict(self.images.offers), namespace, kubectl)

    def _check_proxied(self, steps: list[Rendered]) -> None:
        placed = [
            (obj, each.step.helm.namespace if each.step.helm else each.step.namespace)
            for each in steps
            for obj in each.objects
        ]
        if self.proxying and not any(each.step.run for each in steps):
            for problem in self.proxying.unmatched(placed):
                raise UsageError(f"{self.component.path}: {problem}")

    def _install(self, rendered: Rendered, record: Installation) -> list[Piece]:
        step, made = rendered.step, []

        def note(piece: Piece) -> None:
            made.append(piece)
            if piece not in record.pieces:
                record.pieces.append(piece)
                record.save(self.cluster)

        namespace = step.helm.namespace if step.helm else step.namespace
        if namespace:
            wanted = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
            if Piece.of(wanted) in record.pieces or not self.cluster.api.current(wanted):
                note(Piece.of(self._apply(wanted, None)))
        if step.helm:
            self.cluster.claim_release(step.helm.release, step.helm.namespace)
            note(Piece(kind="helm", name=step.helm.release, namespace=step.helm.namespace))
            flags, environment = list[str](), self.environment
            if rendered.adapter:
                plugins = self.cluster.folder / "components" / self.component.name / "plugins"
                flags, environment = postrendering.arrange(rendered.adapter, plugins, environment)
            charts.install([*rendered.argv, *flags], environment, scaled(self.seconds))
            for obj in rendered.objects:
                if obj["kind"] in health.WORKLOADS and not namespace_of(obj):
                    obj["metadata"]["namespace"] = namespace
        elif step.run:
            if step.undo:
                note(Piece(kind="run", argv=tuple(rendering.with_settings(step.undo, self.component.settings))))
            commands.run(rendered.argv, self.environment, folder=self.component.folder)
        else:
            for obj in sorted(rendered.objects, key=lambda obj: (obj["kind"] not in FIRST, obj["kind"] in LAST)):
                note(Piece.of(self._apply(obj, namespace)))
        if step is not self.component.steps[-1]:
            lasting = [obj for obj in rendered.objects if not charts.is_hook(obj)]
            health.wait_until_ready(self.cluster, self.component.name, lasting, None, self.seconds)
        return made

    def _admitted(self, obj: Object) -> Object:
        """A webhook that has just become ready takes a moment more to be reachable and trusted."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_message(match="(?s).*failed calling webhook"),
            stop=tenacity.stop_after_delay(scaled(60)),
            wait=tenacity.wait_exponential(0.1, max=2),
            reraise=True,
        )
        return retrying(self.cluster.apply, obj)

    def _apply(self, obj: Object, namespace: str | None) -> Object:
        cluster = self.cluster
        try:
            if cluster.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced:
                obj["metadata"]["namespace"] = namespace_of(obj) or namespace or "default"
            else:
                obj["metadata"].pop("namespace", None)
            applied = self._admitted(obj)
        except ApiError as error:
            raise ComponentFailure(f"{self.component.name}: {describe(obj)} was refused: {error}") from None
        if obj["kind"] == "CustomResourceDefinition":
            health.wait_until_ready(cluster, self.component.name, [obj], None, self.seconds)
            version = next(version["name"] for version in obj["spec"]["versions"] if version["served"])
            kind = f"{obj['spec']['group']}/{version}/{obj['spec']['names']['kind']}"
            readiness.until(cluster, f"the kind {kind}", lambda: cluster.api.resource(kind))
        return applied


def furnish(environment: Environment, catalogue: Catalogue) -> None:
    """Deploy the components that the environment's own description lists."""
    for listed in environment.spec.components:
        for component in catalogue.with_required(catalogue.find(listed.name, listed.settings)):
            Installer(component, environment.cluster(listed.cluster)).run()
