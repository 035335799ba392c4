"""A draft as the files of a component."""

import os
import posixpath
import textwrap
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from driverlab.components.inference import sources
from driverlab.components.inference.builds import Build
from driverlab.components.inference.draft import Draft
from driverlab.images.references import Reference
from driverlab.kube import Object, name_of
from driverlab.yamldialect import Dumper
from driverlab.yamlfiles import dump_all

SHELLS = ("sh", "bash", "env")
BEFORE, CLASSES, SETUP = (f"driverlab/{name}.yaml" for name in ("before", "classes", "setup"))


def questions(draft: Draft) -> list[str]:
    """Return what must be answered before it can be checked."""
    return [
        f"csi.{key} may be {' or '.join(_line(each, None) for each in found)}." if found else f"csi.{key} is not known."
        for key, found in draft.choices.items()
        if len(found) != 1
    ]


def files(draft: Draft, folder: Path | None) -> dict[str, str]:
    """By their paths in the component's directory. Paths in them start from `folder`, or else are absolute."""
    objects = {BEFORE: draft.before, CLASSES: draft.sampled.installed, SETUP: draft.sampled.setup}
    lines = ["format: 1", f"name: {_line(draft.name, folder)}"]
    lines += _comments("TODO: ", draft.unknown)
    lines += [f"requires: {_line(draft.requires, folder)}"] if draft.requires else []
    lines += [*_installing(draft, folder), *_images(draft, folder), *_csi(draft, folder)]
    return {
        "component.yaml": "\n".join([*lines, ""]),
        **{name: dump_all(each) for name, each in objects.items() if each},
    }


def _installing(draft: Draft, folder: Path | None) -> list[str]:
    steps: list[Any] = [{"manifests": [BEFORE]}] if draft.before else []
    # In a file that is kept, what --set gave must last; else the flag is still there.
    given = {"set": draft.helm_settings, "setFromEnv": draft.set_from_env}
    setting = {key: value for key, value in given.items() if folder and value}
    own = [{"helm": step["helm"] | setting} if "helm" in step else step for step in draft.steps]
    # The component's own files are about to lie among these.
    own = [{"manifests": sources.yaml_files(folder)} if folder and s == {"manifests": [folder]} else s for s in own]
    steps += [*own, *([{"manifests": [CLASSES]}] if draft.sampled.installed else [])]
    lines = ["install:", *(f"  - {_line(step, folder).removeprefix('{').removesuffix('}')}" for step in steps)]
    patches = [_patch(obj, {"$patch": "delete"}) for obj in draft.left_out]
    for each in draft.labelled:
        key, _, value = each.plugin.selector.partition("=")
        patches.append(_patch(each.workload, {"spec": {"template": {"metadata": {"labels": {key: value}}}}}))
    return [*lines, "patches:", *(f"  - patch: {_line(patch, folder)}" for patch in patches)] if patches else lines


def _patch(obj: Object, change: Object) -> Object:
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": {"name": name_of(obj)}, **change}


def _images(draft: Draft, folder: Path | None) -> list[str]:
    lines = [f"  {_line(image, folder)}: {_line(source, folder)}" for image, source in draft.images.items()]
    for image in draft.pulled_own:
        # Without a file to keep the build in, as under `check SOURCE`, nothing is compiled unasked.
        if folder and draft.project and image in draft.builds:
            lines += [f"  # As {draft.builds[image][0].origin.relative_to(draft.project)} builds it."]
            lines += [f"  {_line(image, folder)}: {_line(_built(draft, image, draft.project), folder)}"]
            continue
        lines += ["  # TODO: This is pulled. To check your own build instead:"]
        way = _way_to_build(image, draft.project)
        way |= draft.furnishings.get(image, {}) if "binary" in way else {}
        lines += [f"  # {_line(image, folder)}: {_line(way, folder)}"]
    return ["images:", *lines] if lines else []


def _built(draft: Draft, image: str, project: Path) -> dict[str, Any]:
    build, use = draft.builds[image]
    programs = [each for each in sorted(use.commands) if posixpath.basename(each) not in SHELLS]
    binary = project / "bin" / (posixpath.basename(programs[0]) if programs else build.output.strip(".") or draft.name)
    keys: dict[str, Any] = {"binary": binary, "build": build.command(project, binary)}
    if places := [each for each in programs if each.startswith("/") and posixpath.basename(each) == binary.name]:
        keys["files"] = dict.fromkeys(places, binary)
    return keys | ({"user": "65534"} if use.needs_user else {}) | draft.furnishings.get(image, {})


def _way_to_build(image: str, project: Path | None) -> dict[str, Any]:
    name = posixpath.basename(Reference.parse(image).repository)
    commands = sorted(project.glob("cmd/*/main.go")) if project else []
    named = [path.parent for path in commands if path.parent.name == name or len(commands) == 1]
    if project and named:
        binary = project / "bin" / named[0].name
        plain = Build(named[0], f"./cmd/{named[0].name}", named[0].name, flags=())
        return {"binary": binary, "build": plain.command(project, binary)}
    if project and (project / "Dockerfile").exists():
        return {"docker": name, "build": ["docker", "build", "-t", name, project]}
    return {"binary": f"bin/{name}"}


def _csi(draft: Draft, folder: Path | None) -> list[str]:
    lines = []
    for key, found in draft.choices.items():
        if len(found) == 1:
            lines.append(f"{key}: {_line(found[0], folder)}")
        else:
            lines.append("# TODO: Choose one." if found else "# TODO: The source does not say.")
            lines += [f"# {key}: {_line(each, folder)}" for each in found or ["NAME"]]
    lines += [f"needs: [{', '.join(draft.needs)}]"] if draft.needs else []
    lines += [f"setup: [{SETUP}]"] if draft.sampled.setup else []
    if draft.sampled.volumes:
        lines += ["volumes:", *(f"  - {_line(volume, folder)}" for volume in draft.sampled.volumes)]
    return ["csi:", *(f"  {line}" for line in lines)] if lines else []


def _comments(prefix: str, sentences: list[str]) -> list[str]:
    return [f"# {line}" for text in sentences for line in textwrap.wrap(prefix + text, 116, break_on_hyphens=False)]


def _line(value: Any, folder: Path | None) -> str:
    text = yaml.dump([_plain(value, folder)], Dumper=Dumper, default_flow_style=True, sort_keys=False, width=1 << 30)
    return text.strip()[1:-1]


def _plain(value: Any, folder: Path | None) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True, exclude_unset=True)
    if isinstance(value, dict):
        return {key: _plain(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, folder) for item in value]
    if isinstance(value, Path) and folder:
        relative = os.path.relpath(value, folder)
        return relative if relative.startswith(".") else f"./{relative}"
    return str(value) if isinstance(value, Path) else value
