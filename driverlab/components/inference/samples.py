"""Sample volumes for a driver, from its own objects and from the examples that lie near them."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from driverlab.components import rendering
from driverlab.components.inference import placeholders, sources
from driverlab.errors import UsageError
from driverlab.kube import Object, name_of, pod_spec, quantity

EXAMPLES = re.compile(r"examples?|samples?|demos?|tests?|e2e")
MOST_FILES, LARGEST_FILE, DEEPEST = 1500, 200_000, 6
SECRET_PARAMETER = re.compile(r"csi\.storage\.k8s\.io/.*-secret-name")
SNAPSHOT_CLASS = "VolumeSnapshotClass"
# An inline volume's attribute does not name one of these.
NOT_SETUP = ("Pod", "Namespace", "ServiceAccount", "Service", "StorageClass", "CSIDriver", "PersistentVolumeClaim")


@dataclass(frozen=True)
class Example:
    obj: Object
    origin: str
    given: bool = False
    """The user named its file, so it comes before any that was found."""
    file: Path | None = None
    """The file or directory of manifests that holds it, unless it was rendered or downloaded."""


@dataclass
class Samples:
    volumes: list[Object] = field(default_factory=list)
    installed: list[Object] = field(default_factory=list)
    """Classes, and their Secrets, that the source itself does not install."""
    setup: list[Object] = field(default_factory=list)
    files: dict[tuple[str, str], Path | None] = field(default_factory=dict)
    """Where each of those objects was found, by its kind and name."""
    assumed: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    def taken(self, example: Example) -> Object:
        """Return an example's object, and remember where it lies."""
        self.files[example.obj["kind"], name_of(example.obj)] = example.file
        return example.obj


def project_of(path: Path) -> Path:
    """Return the repository that a source lies in, or else its own directory."""
    folder = path if path.is_dir() else path.parent
    return next((each for each in [folder, *folder.parents][: DEEPEST + 1] if (each / ".git").exists()), folder)


def nearby(project: Path) -> list[Example]:
    found = []
    for file in islice(_example_files(project, DEEPEST, inside=False), MOST_FILES):
        with suppress(UsageError):
            found += [Example(obj, str(file.relative_to(project)), file=file) for obj in rendering.read(file)]
    return found


def _example_files(folder: Path, depth: int, *, inside: bool) -> Iterator[Path]:
    yield from (file for file in (sources.yaml_files(folder) if inside else []) if file.stat().st_size < LARGEST_FILE)
    for inner in sources.entered(folder) if depth else []:
        yield from _example_files(inner, depth - 1, inside=inside or bool(EXAMPLES.fullmatch(inner.name)))


def is_user_of(driver: str, obj: Object) -> bool:
    return obj["kind"] == "PersistentVolumeClaim" or any(
        (volume.get("csi") or {}).get("driver") == driver or "persistentVolumeClaim" in volume
        for volume in (pod_spec(obj) or {}).get("volumes") or []
    )


def choose(driver: str, objects: Sequence[Object], examples: Sequence[Example], *, provisions: bool) -> Samples:
    declared = next((obj for obj in objects if obj["kind"] == "CSIDriver" and name_of(obj) == driver), {})
    modes = (declared.get("spec") or {}).get("volumeLifecycleModes") or ["Persistent"]
    samples = Samples()
    if "Ephemeral" in modes:
        _inline(driver, examples, samples)
    if "Persistent" in modes and provisions:
        _dynamic(driver, objects, examples, samples)
    elif "Persistent" in modes:
        _static(driver, examples, samples)
    return samples


def _simplest(examples: Sequence[Example], part: str) -> list[Example]:
    """Best first: what the user gave, what needs nothing filled in, and what says least."""
    return sorted(
        examples,
        key=lambda each: (
            not each.given,
            any(placeholders.keys_in(each.obj.get(part))),
            "$" in json.dumps(each.obj.get(part)),
            len(each.obj.get(part) or {}),
            each.origin.count("/"),
            len(each.origin),
        ),
    )


def _inline(driver: str, examples: Sequence[Example], samples: Samples) -> None:
    volumes = [
        Example(volume["csi"], each.origin, each.given)
        for each in examples
        for volume in (pod_spec(each.obj) or {}).get("volumes") or []
        if (volume.get("csi") or {}).get("driver") == driver
    ]
    if not volumes:
        samples.volumes.append({"name": "inline", "volume": {"csi": {"driver": driver}}})
        samples.assumed.append("No example of an inline volume was found, so the sample has no attributes.")
        return
    best = _simplest(volumes, "volumeAttributes")[0]
    samples.volumes.append({"name": "inline", "volume": {"csi": best.obj}})
    if not best.given:
        samples.assumed.append(f"The inline volume is that of {best.origin}{_among(volumes)}.")
    secret = (best.obj.get("nodePublishSecretRef") or {}).get("name")
    usable = [each for each in examples if each.obj["kind"] not in NOT_SETUP and not pod_spec(each.obj)]
    names = list(dict.fromkeys(filter(None, [*(best.obj.get("volumeAttributes") or {}).values(), secret])))
    # The list grows, since one object may name the next.
    for name in names:
        for kind in dict.fromkeys(each.obj["kind"] for each in usable if name_of(each.obj) == name):
            named = _named(name, [each for each in usable if each.obj["kind"] == kind], best)
            if named and (not named.origin or named.given or kind == "Secret" or _is_nearest(named, usable, best)):
                samples.setup.append(_without_namespace(samples.taken(named)))
                names += [each for each in dict.fromkeys(_names_in(named.obj.get("spec"))) if each not in names]
    if secret and not any((obj["kind"], name_of(obj)) == ("Secret", secret) for obj in samples.setup):
        samples.unknown.append(f"The inline volume needs the Secret {secret}. Add its file to csi.setup.")


def _is_nearest(example: Example, examples: Sequence[Example], beside: Example) -> bool:
    """Objects of several kinds may share a name. Only those that lie together belong together."""
    nearest = _named(name_of(example.obj), examples, beside)
    return bool(nearest and Path(nearest.origin).parent == Path(example.origin).parent)


def _names_in(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _names_in(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from _names_in(item, key)
    elif isinstance(value, str) and (key == "name" or key.endswith(("Name", "Ref"))):
        yield value


def _dynamic(driver: str, objects: Sequence[Object], examples: Sequence[Example], samples: Samples) -> None:
    known = [*(Example(obj, "") for obj in objects), *examples]
    classes = [each for each in known if each.obj["kind"] == "StorageClass" and each.obj.get("provisioner") == driver]
    drawbacks = [(not each.given, *_drawbacks(each, known), bool(each.origin)) for each in classes]
    preferred = [each for each, its in zip(classes, drawbacks, strict=True) if its == min(drawbacks)]
    if preferred:
        best = _simplest(preferred, "parameters")[0]
        if best.obj.get("reclaimPolicy") == "Retain":
            samples.unknown.append(
                f"The StorageClass {name_of(best.obj)} retains its volumes, so DeleteVolume is not checked."
            )
        if not best.given and (best.origin or len(classes) > 1):
            samples.assumed.append(
                f"The StorageClass is {name_of(best.obj)} of {best.origin or 'the source'}{_among(preferred)}."
            )
    else:
        made = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": driver}
        best = Example({**made, "metadata": {"name": sources.as_name(driver)}}, "nowhere")
        samples.assumed.append("No StorageClass was found, so the sample's has no parameters.")
    if best.origin:
        samples.installed.append(samples.taken(best))
    _class_secrets(best, known, samples)
    names = {name_of(each.obj) for each in classes}
    claims = [each.obj.get("spec") or {} for each in examples if each.obj["kind"] == "PersistentVolumeClaim"]
    claims = [claim for claim in claims if claim.get("storageClassName") in names]
    spec: Object = {"storageClassName": name_of(best.obj), "accessModes": ["ReadWriteOnce"]}
    spec |= {"resources": {"requests": {"storage": _smallest(claims)}}}
    samples.volumes.append({"name": "filesystem", "claim": spec})
    if any(claim.get("volumeMode") == "Block" for claim in claims):
        samples.volumes.append({"name": "block", "claim": {**spec, "volumeMode": "Block"}})
    snapshots = [each for each in known if each.obj["kind"] == SNAPSHOT_CLASS and each.obj.get("driver") == driver]
    defined = any((obj.get("spec") or {}).get("names", {}).get("kind") == SNAPSHOT_CLASS for obj in objects)
    if defined and snapshots and all(each.origin for each in snapshots):
        best = _simplest(snapshots, "parameters")[0]
        samples.installed.append(samples.taken(best))
        samples.assumed.append(f"The {SNAPSHOT_CLASS} is that of {best.origin}{_among(snapshots)}.")
        _class_secrets(best, known, samples)


def _drawbacks(storage_class: Example, known: Sequence[Example]) -> tuple[bool, ...]:
    """The gravest first: what may keep a class from working, and then what keeps calls from being checked."""
    name, parameters = name_of(storage_class.obj), storage_class.obj.get("parameters") or {}
    volumes = [each for each in known if each.obj["kind"] == "PersistentVolume" and each.origin == storage_class.origin]
    secrets = {name_of(each.obj) for each in known if each.obj["kind"] == "Secret"}
    return (
        any((each.obj.get("spec") or {}).get("storageClassName") == name for each in volumes),
        any(placeholders.keys_in(parameters)),
        any(parameters[key] not in secrets for key in filter(SECRET_PARAMETER.fullmatch, parameters)),
        storage_class.obj.get("reclaimPolicy") == "Retain",
    )


def _static(driver: str, examples: Sequence[Example], samples: Samples) -> None:
    volumes = [each for each in examples if each.obj["kind"] == "PersistentVolume"]
    volumes = [each for each in volumes if ((each.obj.get("spec") or {}).get("csi") or {}).get("driver") == driver]
    if not volumes:
        samples.unknown.append(
            "The driver does not provision, and no PersistentVolume was found. Add one to csi.volumes."
        )
        return
    best = _simplest(volumes, "spec")[0]
    spec = {key: value for key, value in best.obj["spec"].items() if key != "claimRef"}
    claim = {"accessModes": spec.get("accessModes"), "resources": {"requests": spec.get("capacity")}}
    samples.volumes.append({"name": "static", "claim": claim, "persistentVolume": spec})
    samples.assumed.append(f"The PersistentVolume is that of {best.origin}{_among(volumes)}.")


def _class_secrets(owner: Example, known: Sequence[Example], samples: Samples) -> None:
    parameters = owner.obj.get("parameters") or {}
    keys = filter(SECRET_PARAMETER.fullmatch, parameters)
    for name, namespace in dict.fromkeys((parameters[key], parameters.get(f"{key}space", "default")) for key in keys):
        secret = _named(name, [each for each in known if each.obj["kind"] == "Secret"], owner)
        if not secret or "$" in f"{name}{namespace}":
            samples.unknown.append(
                f"{owner.obj['kind']} {name_of(owner.obj)} needs the Secret {namespace}/{name}."
                " Add its file to install."
            )
        elif secret.origin:
            placed = {**samples.taken(secret), "metadata": {"name": name, "namespace": namespace}}
            if placed not in samples.installed:
                samples.installed.append(placed)
                samples.assumed.append(
                    f"The Secret {name} is that of {secret.origin}, whose values may be placeholders."
                )


def _named(name: object, examples: Sequence[Example], beside: Example) -> Example | None:
    def nearness(each: Example) -> tuple[bool, bool, bool]:
        return not each.origin, each.given, Path(each.origin).parent == Path(beside.origin).parent

    return max((each for each in examples if name_of(each.obj) == name), key=nearness, default=None)


def _smallest(claims: Sequence[Object]) -> str:
    sizes = [str(((claim.get("resources") or {}).get("requests") or {}).get("storage")) for claim in claims]
    return min((size for size in sizes if re.fullmatch(r"\d+[MGT]i?", size)), key=quantity, default="1Gi")


def _among(examples: Sequence[Example]) -> str:
    return f", the simplest of {len(examples)}" if len(examples) > 1 else ""


def _without_namespace(obj: Object) -> Object:
    obj = copy.deepcopy(obj)
    obj["metadata"].pop("namespace", None)
    return obj
