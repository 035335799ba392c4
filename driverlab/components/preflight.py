"""All that can be found wrong with components before a cluster is made."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from driverlab.components import charts, commands, images, kinds, operators, proxying, rendering, swapping
from driverlab.components.agent_image import AGENT_IMAGE
from driverlab.components.catalogue import Component
from driverlab.components.model import Step
from driverlab.errors import UsageError
from driverlab.images.references import Reference
from driverlab.kube import Object, describe
from driverlab.progress import say
from driverlab.redaction import Redactor
from driverlab.toolchain import conda
from driverlab.yamlfiles import substitute

Placed = tuple[Object, str | None]
"""An object, with the namespace that it gets if it names none."""


@dataclass
class Findings:
    mistakes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def require_sound(
    components: Sequence[Component],
    k8s: str | None = None,
    helm: str | None = None,
    *,
    fresh: bool = False,
    proxied: bool = True,
) -> None:
    """Print the warnings, and raise all the mistakes as one.

    A `fresh` cluster has nothing but these components. They are `proxied` wherever scenarios run.
    """
    findings = examine(components, k8s, helm, fresh=fresh, proxied=proxied)
    for warning in findings.warnings:
        say(f"Note: {warning}")
    if findings.mistakes:
        raise UsageError("\n".join(findings.mistakes))


def examine(
    components: Sequence[Component],
    k8s: str | None = None,
    helm: str | None = None,
    *,
    fresh: bool = False,
    proxied: bool = True,
) -> Findings:
    found, redactor = Findings(), Redactor()
    k8s = k8s or next(iter(conda.KUBERNETES))
    everything: list[Object] = []
    too_early: list[Object] = []
    all_known = True
    for component in components:
        own = _Examination(component, k8s, helm, everything)
        own.run(proxied)
        found.mistakes += own.found.mistakes
        found.warnings += [*component.notes, *own.found.warnings]
        everything += [*(obj for obj, _ in own.placed), *own.setup]
        too_early += own.too_early
        all_known &= own.complete
        for value in component.secret_values():
            redactor.learn(value)
    for obj in everything:
        redactor.learn_from(obj)
    all_kinds_known = fresh and all_known and not _has_installers(everything)
    for obj in too_early if all_kinds_known else []:
        found.mistakes.append(
            f"{describe(obj)} is installed before the CustomResourceDefinition for {obj['apiVersion']}."
            " Move the step that has the definition up."
        )
    for obj in kinds.undefined(everything) if all_kinds_known else []:
        found.mistakes.append(
            f"{describe(obj)} needs a CustomResourceDefinition for {obj['apiVersion']}, which nothing installs."
            " Begin `install` with {manifests: [ITS FILE]}, or name its component under `requires`."
        )
    for obj in everything:
        if not kinds.API_VERSION.fullmatch(obj["apiVersion"]):
            found.mistakes.append(
                f"{describe(obj)}: {obj['apiVersion']} is not an API version. Is its file a template?"
            )
    _examine_renames(components, everything, found, all_known)
    return Findings(
        *([redactor.text(text) for text in dict.fromkeys(each)] for each in (found.mistakes, found.warnings))
    )


def objects_of(component: Component, k8s: str | None = None, helm: str | None = None) -> list[Object]:
    """As far as they can be rendered. `examine` tells the mistakes."""
    own = _Examination(component, k8s or next(iter(conda.KUBERNETES)), helm, [])
    own.run(proxied=False)
    return [obj for obj, _ in own.placed]


def _has_installers(objects: list[Object]) -> bool:
    """A job or a hook may add definitions of its own."""
    return any(obj["kind"] == "Job" for obj in objects)


def _examine_renames(components: Sequence[Component], objects: list[Object], found: Findings, sure: bool) -> None:
    present = swapping.uses(objects)
    for old, new in (components[-1].renames if components else {}).items():
        try:
            is_ours = "*" not in old and any(swapping.names(old, image) for image in ("busybox", AGENT_IMAGE))
            if is_ours or swapping.swaps({old: new}, objects):
                continue
            text = f"--image {old}={new} matches no image. The images: {', '.join(present) or 'none'}."
            (found.mistakes if sure else found.warnings).append(text)
        except UsageError as error:
            found.mistakes.append(str(error))


class _Examination:
    def __init__(self, component: Component, k8s: str, helm: str | None, earlier: list[Object]) -> None:
        self.component, self.k8s, self.helm, self.earlier = component, k8s, helm, earlier
        self.found, self.kubectl = Findings(), conda.kubectl(k8s)
        self.placed: list[Placed] = []
        self.setup: list[Object] = []
        self.too_early: list[Object] = []
        """Objects whose kind only a later step defines."""
        self.complete = True
        """Whether all of its objects are known, which a script or a mistake prevents."""
        self._matched: set[int] = set()

    def run(self, proxied: bool) -> None:
        file = self.component.file
        for step in self.component.steps:
            try:
                self._render(step)
            except UsageError as error:
                self.found.mistakes.append(str(error))
                self.complete = False
        self.found.mistakes += [text for name, source in file.images.items() for text in images.lacks(name, source)]
        self.found.mistakes += [*self._csi_mistakes(), *self._webhook_mistakes()] if proxied else []
        if self.complete:
            self.found.warnings += [f"{self.component.path}: {text}" for text in self._unused()]

    def _render(self, step: Step) -> None:
        component, namespace = self.component, step.helm.namespace if step.helm else step.namespace
        if step.run:
            self.complete = False
            return
        with tempfile.TemporaryDirectory() as scratch:
            if step.helm:
                values = rendering.with_settings(step.helm.values, component.settings)
                argv = charts.arguments(step.helm, values, Path(scratch), component.helm_settings)
                known = kinds.api_versions([*self.earlier, *(obj for obj, _ in self.placed)])
                objects = charts.template(argv, self.k8s, commands.offline_variables(self.k8s, self.helm), known)
            else:
                objects = rendering.of_step(step, component.folder, Path(scratch), self.kubectl)
        self._matched |= rendering.matching(objects, component.file.patches, self.kubectl)
        objects = rendering.patched(objects, component.file.patches, self.kubectl)
        objects = objects if step.helm else rendering.with_settings(objects, component.settings)
        self.too_early += kinds.defined_only_by(objects, [*self.earlier, *(obj for obj, _ in self.placed)])
        self.placed += [(obj, namespace) for obj in objects]

    def _csi_mistakes(self) -> Iterator[str]:
        if not (csi := self.component.file.csi):
            return
        variables = {**self.component.settings, "NAMESPACE": "any"}
        for path in csi.setup:
            try:
                for obj in rendering.read(path):
                    known = {**os.environ, **variables} if obj["kind"] == "Secret" else variables
                    self.setup.append(substitute(obj, known, path))
            except UsageError as error:
                yield str(error)
        proxy = proxying.Proxying(csi, [])
        if proxy.missing_roles(self.placed) and operators.has_operator(obj for obj, _ in self.placed):
            self.complete = False
        yield from (f"{self.component.path}: {text}" for text in proxy.unmatched(self.placed) if self.complete)
        for obj, namespace in self.placed:
            try:
                proxy(obj, namespace)
            except UsageError as error:
                yield str(error)

    def _webhook_mistakes(self) -> Iterator[str]:
        if not (webhook := self.component.file.webhook):
            return
        variables = {**self.component.settings, "NAMESPACE": "any"}
        try:
            for path in (*webhook.setup, *(sample.path for sample in webhook.samples if sample.path)):
                substitute(rendering.read(path), variables, path)
            substitute([[each.object, each.expect] for each in webhook.samples], variables, self.component.path)
        except UsageError as error:
            yield str(error)

    def _unused(self) -> Iterator[str]:
        file = self.component.file
        if len(self.component.steps) < len(file.install):
            # What is unused with these settings may serve others.
            return
        for index, patch in enumerate(file.patches):
            if index not in self._matched:
                target = ", ".join(f"{key} {value}" for key, value in rendering.target_of(patch).items())
                yield f"patches[{index}] ({target}) matches no object, and changes nothing."
        used = {Reference.parse(name) for name in swapping.uses(obj for obj, _ in self.placed)}
        used |= {Reference.parse(name) for name in self.component.renames.values()}
        for name in file.images:
            if Reference.parse(name) not in used:
                yield f"the image {name} is built, but none of the component's containers uses it."
