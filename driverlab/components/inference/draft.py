"""All that can be inferred of a component from its sources, with what was assumed and what is still open."""

import os
import posixpath
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driverlab.components import charts, commands, hostpaths, kinds, rendering, swapping
from driverlab.components.inference import (
    builds,
    dockerfiles,
    furnishing,
    gaps,
    needs,
    placeholders,
    plugins,
    samples,
    sources,
)
from driverlab.components.inference.builds import Build
from driverlab.components.inference.plugins import Found
from driverlab.components.inference.samples import Example
from driverlab.components.inference.sources import StepKeys
from driverlab.components.model import ImageSource, Step
from driverlab.components.proxying import is_for_windows
from driverlab.errors import UsageError
from driverlab.images.references import Reference
from driverlab.kube import Object, containers, describe, name_of, namespace_of, pod_spec
from driverlab.providers.protocol import Capability
from driverlab.toolchain import conda

BUILT_IN = ("bin", "_output")


@dataclass
class Draft:
    name: str = ""
    project: Path | None = None
    requires: list[str] = field(default_factory=list)
    before: list[Object] = field(default_factory=list)
    """Objects that are installed before the source, which lacks them."""
    steps: list[StepKeys] = field(default_factory=list)
    helm_settings: list[str] = field(default_factory=list)
    set_from_env: dict[str, str] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)
    """The environment variables that stand for secrets."""
    objects: list[Object] = field(default_factory=list)
    """What the steps install."""
    labelled: list[Found] = field(default_factory=list)
    """Plugins whose pods get a label, as none of their own tells them from others."""
    left_out: list[Object] = field(default_factory=list)
    images: dict[str, ImageSource] = field(default_factory=dict)
    pulled_own: list[str] = field(default_factory=list)
    """The project's own images for which no built program was found."""
    builds: dict[str, tuple[Build, swapping.Use]] = field(default_factory=dict)
    """For some of those, how the project builds the program, and how it is started."""
    furnishings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each of the plugins' images, the keys that stand for its Dockerfile."""
    needs: list[Capability] = field(default_factory=list)
    choices: dict[str, list[object]] = field(default_factory=dict)
    """The candidates for csi's driver, nodePlugin and controller. All but exactly one is a question."""
    sampled: samples.Samples = field(default_factory=samples.Samples)
    assumed: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def infer(
    given: str,
    helm_settings: Sequence[str],
    renames: Mapping[str, str],
    bundled: Collection[str],
    values: Sequence[Path] = (),
) -> Draft:
    """The first source is the driver's. Later ones are installed with it, less the samples that they hold."""
    first, *more = sources.split(given)
    draft = Draft(steps=[sources.step_for(first)])
    if Path(first).expanduser().exists():
        draft.project = samples.project_of(Path(first).expanduser().resolve())
    chart = draft.steps[0].get("helm")
    objects = _rendered_chart(draft, helm_settings, values) if chart else _rendered(draft.steps[0], helm_settings)
    if chart and _is_among({"kind": "Namespace", "metadata": {"name": chart["namespace"]}}, objects):
        # Helm refuses a chart that makes the namespace which its release is already in.
        chart["namespace"] = "default"
        objects = _rendered(draft.steps[0], helm_settings)
    draft.helm_settings, draft.objects = list(helm_settings), objects
    found = plugins.find([obj for obj in objects if not charts.is_hook(obj)])
    nodes = plugins.node_plugins(found)
    drivers = list(dict.fromkeys(name for node in nodes for name in plugins.driver_names(node, objects)))
    examples = _add_sources(draft, more, drivers[0] if drivers else "", objects, helm_settings)
    draft.name = chart["release"] if chart else sources.as_name(drivers[0] if drivers else Path(first).resolve().stem)
    if nodes:
        controllers = plugins.controllers(found)
        draft.choices = {"driver": list(drivers), "nodePlugin": [each.plugin for each in nodes]}
        draft.choices |= {"controller": [each.plugin for each in controllers]} if controllers else {}
        draft.labelled = [each for each in found if each.plugin.selector.startswith(plugins.OWN_LABEL)]
        _leave_out(draft, plugins.relays(nodes[0], found, objects), "it only relays the driver's socket")
    elif signs := plugins.signs_of_a_driver(objects):
        draft.unknown.append(
            f"A CSI driver was found ({', '.join(signs)}), but not its node plugin."
            " Say where that runs, under csi.driver and csi.nodePlugin in component.yaml."
        )
    if len(drivers) == 1:
        examples += samples.nearby(draft.project) if draft.project else []
        provisions = any("provisioner" in each.sidecars for each in found)
        draft.sampled = samples.choose(drivers[0], objects, examples, provisions=provisions)
        _leave_out(draft, [obj for obj in objects if _is_among(obj, draft.sampled.setup)], "")
    _fill_gaps(draft, objects, found, bundled)
    running = [obj for obj in objects if obj not in draft.left_out and not is_for_windows(obj)]
    _choose_images(draft, running, found, renames)
    if nodes:
        _find_needs(draft, nodes, _read_dockerfiles(draft, found), drivers, objects)
    draft.assumed += draft.sampled.assumed + _other_parts(running, found)
    draft.unknown += draft.sampled.unknown + gaps.absent_objects([*running, *draft.sampled.installed])
    draft.assumed = list(dict.fromkeys(draft.assumed))
    in_use = _in_use(draft, [*running, *draft.sampled.installed, *draft.sampled.setup])
    draft.unknown += placeholders.sentences(in_use, draft.sampled.volumes)
    return draft


def _in_use(draft: Draft, objects: Sequence[Object]) -> list[Object]:
    """Leave out the StorageClasses that no sample volume names."""
    used = {volume.get("claim", {}).get("storageClassName") for volume in draft.sampled.volumes}
    return [obj for obj in objects if obj["kind"] != "StorageClass" or name_of(obj) in used]


def _rendered_chart(draft: Draft, helm_settings: Sequence[str], values: Sequence[Path]) -> list[Object]:
    """A chart that does not render as it comes gets the first of its own CI's values with which it does."""
    step, chart = draft.steps[0], draft.steps[0]["helm"]
    if values:
        chart["valuesFiles"] = list(values)
    offered = sorted(chart["chart"].glob("ci/*values.y*ml")) if isinstance(chart["chart"], Path) and not values else []
    try:
        objects = _rendered(step, helm_settings)
    except UsageError as error:
        for file in offered:
            with suppress(UsageError):
                objects = _rendered({"helm": chart | {"valuesFiles": [file]}}, helm_settings)
                chart["valuesFiles"] = [file]
                draft.assumed.append(f"The chart does not render without values, so it gets those of ci/{file.name}.")
                return objects
        raise UsageError(
            error.cause, error.remedy or "Give what it lacks with --values FILE or --set KEY=VALUE."
        ) from None
    if offered:
        draft.assumed.append(
            f"The chart has its default values. For those of its CI, add --values {os.path.relpath(offered[0])}."
        )
    return objects


def _rendered(keys: StepKeys, helm_settings: Sequence[str]) -> list[Object]:
    """Return each with the namespace that it would get, were its kind namespaced."""
    step, k8s = Step.model_validate(keys), next(iter(conda.KUBERNETES))
    with tempfile.TemporaryDirectory() as scratch:
        if step.helm:
            argv = charts.arguments(step.helm, {}, Path(scratch), helm_settings)
            objects = charts.template(argv, k8s, commands.offline_variables(), kinds.api_versions())
        else:
            objects = rendering.of_step(step, Path(), Path(scratch), conda.kubectl(k8s))
    for obj in objects:
        obj["metadata"]["namespace"] = namespace_of(obj) or (step.helm.namespace if step.helm else "default")
    return objects


def _add_sources(
    draft: Draft, more: Sequence[str], driver: str, objects: list[Object], helm_settings: Sequence[str]
) -> list[Example]:
    examples, of_steps = [], [list(objects)]
    for source in more:
        step = sources.step_for(source)
        own = _rendered(step, helm_settings)
        files = [path for path in step.get("manifests", []) if isinstance(path, Path)]
        places = {(obj["kind"], name_of(obj)): path for path in files for obj in rendering.read(path)}
        examples += [Example(obj, source, True, places.get((obj["kind"], obj["metadata"].get("name")))) for obj in own]
        users = [obj for obj in own if samples.is_user_of(driver, obj) or obj["kind"] == "PersistentVolume"]
        if len(users) < len(own):
            needing = (index for index, each in enumerate(of_steps) if kinds.defined_only_by(own, each))
            position = next(needing, len(of_steps))
            draft.steps.insert(position, step)
            of_steps.insert(position, own)
            objects += own
            _leave_out(draft, users, "")
    return examples


def _is_among(obj: Object, others: Sequence[Object]) -> bool:
    return any(
        (obj["kind"], obj["metadata"].get("name")) == (other["kind"], other["metadata"].get("name")) for other in others
    )


def _leave_out(draft: Draft, objects: Sequence[Object], why: str) -> None:
    """Without a reason they are samples, which each scenario makes for itself."""
    draft.left_out += objects
    draft.assumed += [f"{obj['kind']} {name_of(obj)} is left out: {why}." for obj in objects if why]


def _fill_gaps(draft: Draft, objects: list[Object], found: Sequence[Found], bundled: Collection[str]) -> None:
    for obj in kinds.undefined([*objects, *draft.sampled.setup]):
        # A component is named for the API group that it brings.
        if (provider := kinds.group_of(obj).partition(".")[0]) in bundled:
            draft.requires = list(dict.fromkeys([*draft.requires, provider]))
        elif obj in draft.sampled.setup:
            draft.unknown.append(
                f"The set-up has {describe(obj)}, and nothing defines its kind. Add its CRD to install."
            )
        elif not any(each["kind"] == "Job" for each in objects):
            _leave_out(draft, [obj], "nothing here defines its kind")
    accounts = [(pod_spec(each.workload) or {}).get("serviceAccountName", "") for each in found if each.sidecars]
    roles = gaps.roles(objects, accounts)
    made = [step["helm"]["namespace"] for step in draft.steps if "helm" in step]
    draft.before = [*gaps.namespaces([*objects, *draft.sampled.installed], made), *roles]
    if roles:
        draft.assumed.append(
            f"The source binds roles that it does not define, so stand-ins with the CSI sidecars' usual rights are"
            f" installed: {', '.join(map(name_of, roles))}."
        )


def _choose_images(draft: Draft, objects: list[Object], found: Sequence[Found], renames: Mapping[str, str]) -> None:
    folders = [draft.project / name for name in BUILT_IN] if draft.project else []
    swapped = swapping.swaps(renames, objects)
    own = {each.container.get("image") for each in found}
    stock = {c.get("image") for obj in objects for c in containers(pod_spec(obj) or {}) if plugins.is_stock_sidecar(c)}
    for image, use in swapping.uses(objects).items():
        built = next(filter(None, (swapping.source_at(path, image, use) for path in folders if path.is_dir())), None)
        if image in swapped:
            if isinstance(source := swapped[image].new, ImageSource):
                draft.images[image] = source
        elif built:
            draft.images[image] = built
            draft.assumed.append(f"The image {image} is made from {built.binary}.")
        elif image in own or (image not in stock and draft.project and _is_named_for(image, draft.project, draft.name)):
            draft.pulled_own.append(image)
            names = [posixpath.basename(each) for each in (*sorted(use.commands), Reference.parse(image).repository)]
            if draft.project and (build := builds.find(draft.project, image, names)):
                draft.builds[image] = build, use


def _read_dockerfiles(draft: Draft, found: Sequence[Found]) -> list[str]:
    """Return the packages in the plugins' images."""
    packages = []
    for image in dict.fromkeys(str(each.container.get("image")) for each in found):
        if not (draft.project and (dockerfile := dockerfiles.find(draft.project, image))):
            continue
        contents, named = dockerfiles.read(dockerfile), dockerfile.relative_to(draft.project)
        packages += contents.packages
        draft.furnishings[image] = keys = furnishing.keys(contents)
        source = draft.images.get(image)
        if source and source.binary:
            draft.images[image] = source.model_copy(update=keys)
            draft.assumed += [f"The image {image} gets the {', '.join(keys)} of {named}."] if keys else []
        if (source and source.binary) or image in draft.builds:
            draft.unknown += furnishing.gaps(contents, named)
    return packages


def _find_needs(
    draft: Draft, nodes: Sequence[Found], packages: list[str], drivers: list[str], objects: list[Object]
) -> None:
    classes = [obj for obj in _in_use(draft, objects) if obj["kind"] == "StorageClass"]
    sampled = [*draft.sampled.volumes, *draft.sampled.installed, *classes]
    signs = needs.signs([node.workload for node in nodes], packages, sampled)
    draft.needs = sorted(signs)
    draft.assumed += [f"It needs {need} on its nodes, to judge by {sign}." for need, sign in sorted(signs.items())]
    draft.unknown += needs.open_questions(draft.needs, " ".join(drivers), sampled)


def _is_named_for(image: str, project: Path, name: str) -> bool:
    repository = Reference.parse(image).repository
    is_command = (project / "cmd" / posixpath.basename(repository)).is_dir()
    return is_command or any(len(each) > 3 and each in repository for each in (project.name.lower(), name))


def _other_parts(objects: Sequence[Object], found: Sequence[Found]) -> list[str]:
    notes = [
        f"It has an admission webhook, {name_of(obj)}. Objects that it changes or denies go under webhook.samples."
        for obj in objects
        if obj["kind"] in kinds.WEBHOOKS
    ]
    for obj in hostpaths.installers(objects, None) if not found else []:
        notes.append(
            f"{describe(obj)} may install files on its nodes, in {', '.join(hostpaths.written_by(obj))}."
            " Those that are meant to outlast an uninstall go under installer.mayStay."
        )
    return notes
