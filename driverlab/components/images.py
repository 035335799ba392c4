"""Building a component's images, and making objects use them."""

import copy
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from driverlab import locations
from driverlab.components import commands, swapping
from driverlab.components.model import ImageSource
from driverlab.errors import ComponentFailure, EnvironmentFailure, UsageError
from driverlab.images import archives, registries, shell
from driverlab.images.debian import debian_image
from driverlab.images.image import Image
from driverlab.images.layers import Entry, layer_by_content, through_links, tree
from driverlab.images.programs import program_layer
from driverlab.images.python import python_image
from driverlab.images.references import Reference
from driverlab.kube import Object, containers, pod_spec
from driverlab.progress import working
from driverlab.providers.protocol import Cluster, Offer
from driverlab.toolchain import store
from driverlab.toolchain.docker import docker

BUSYBOX = Reference.parse("busybox")
BUILD_SECONDS = 3600


def inputs(source: ImageSource) -> list[Path]:
    return [path for path in (source.binary, source.archive, *source.files.values()) if path]


def lacks(name: str, source: ImageSource) -> list[str]:
    """Return what keeps an image from being built, if no command of its own can fix that."""
    found = [_missing(name, path) for path in inputs(source) if not path.exists() and not source.build]
    if source.binary and source.binary.exists() and not os.access(source.binary, os.X_OK):
        found.append(f"{source.binary} is not executable. Run chmod +x on it.")
    return found


def compile_inputs(sources: Mapping[str, ImageSource], folder: Path, *, again: bool = False) -> int:
    """Run each build command whose result is missing, or all of them `again`. Returns how many ran."""
    ran: list[list[str]] = []
    for name, source in sources.items():
        if not source.build or source.build in ran:
            continue
        # Workers that start together build once.
        with FileLock(locations.cache() / "locks" / f"build-{store.fingerprint(folder)}"):
            if again or not _is_compiled(source):
                try:
                    with working(f"Building {name}"):
                        commands.run(source.build, dict(os.environ), folder=folder, seconds=BUILD_SECONDS)
                except ComponentFailure as failure:
                    raise UsageError(f"Cannot build {name}: {failure.cause}") from None
                ran.append(source.build)
    return len(ran)


def _is_compiled(source: ImageSource) -> bool:
    try:
        return all(map(Path.exists, inputs(source))) and (not source.docker or bool(docker("inspect", source.docker)))
    except EnvironmentFailure:
        return False


def _missing(name: str, path: Path) -> str:
    return f"The image {name} needs {path}, which does not exist. Build it, give the image a `build`, or fix the path."


def build(name: str, source: ImageSource, architecture: str) -> Image:
    entries: dict[str, Entry] = {}
    for destination, path in source.files.items():
        entries |= tree(_present(name, path), destination, lambda part: "__pycache__" not in part.parts)
    entrypoint = source.entrypoint
    if source.binary:
        entries[f"usr/local/bin/{source.binary.name}"] = _present(name, source.binary)
        if not os.access(source.binary, os.X_OK):
            raise UsageError(f"{source.binary} is not executable.", "Run chmod +x on it.")
        entrypoint = entrypoint or [f"/usr/local/bin/{source.binary.name}"]
    base = _base(name, source, architecture)
    settings: dict[str, object] = {"Entrypoint": entrypoint, "Cmd": []} if entrypoint else {}
    settings |= {"User": source.user} if source.user else {}
    settings |= {"WorkingDir": source.workdir} if source.workdir else {}
    layers = [program_layer(program, architecture) for program in source.programs]
    layers += [layer_by_content("files", through_links(base.layers, entries))] if entries else []
    return base.extended(*layers, env=[f"{key}={value}" for key, value in source.env.items()], **settings)


def _base(name: str, source: ImageSource, architecture: str) -> Image:
    if source.archive:
        return archives.from_archive(_present(name, source.archive), architecture)
    if source.docker:
        with tempfile.TemporaryDirectory() as scratch:
            docker("save", f"--output={scratch}/image.tar", source.docker)
            return archives.from_archive(Path(scratch, "image.tar"), architecture)
    if source.packages:
        return debian_image(source.packages, architecture)
    if source.base == "python":
        return python_image(architecture)
    if source.base == "busybox" and shell.can_assemble(architecture):
        return shell.busybox()
    # Where no shell image can be assembled, Debian's has a shell and a real mount too.
    return registries.pull("debian:12-slim" if source.base == "busybox" else source.base, architecture)[0]


def _present(name: str, path: Path) -> Path:
    if not path.exists():
        raise UsageError(_missing(name, path))
    return path


class Images:
    """The images that one cluster has been given, by the names that manifests use for them."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.offers: dict[Reference, Offer] = {}
        self._sources: dict[str, ImageSource] = {}
        self._renamed: set[Reference] = set()

    def add(self, sources: Mapping[str, ImageSource]) -> None:
        for name, source in sources.items():
            if Reference.parse(name) not in self._renamed:
                image = build(name, source, self.cluster.architecture)
                self.offers[Reference.parse(name)] = self.cluster.offer(name, image)
            self._sources[name] = source

    def include(self, other: "Images") -> None:
        self.offers |= other.offers
        self._renamed |= other._renamed

    def is_built(self, name: str) -> bool:
        return Reference.parse(name) in self.offers

    def names(self) -> list[str]:
        return sorted(offer.reference for offer in self.offers.values())

    def resolve(self, name: str) -> Offer:
        reference, cluster = Reference.parse(name), self.cluster
        # Our own busybox spares every scenario a pull, where this machine can assemble it.
        if (
            reference == BUSYBOX
            and reference not in self.offers
            and shell.can_assemble(cluster.architecture)
            and cluster.takes_images()
        ):
            self.offers[reference] = cluster.offer(name, shell.busybox())
        return self.offers.get(reference, Offer(name))

    def rename(self, renames: Mapping[str, str]) -> None:
        """One whole name for another, which holds for a scenario's own pods too."""
        whole = {old: new for old, new in renames.items() if "*" not in old and not swapping.is_path(new)}
        self.offers |= {Reference.parse(old): self.resolve(new) for old, new in whole.items()}
        self._renamed |= set(map(Reference.parse, whole))

    def swap(self, renames: Mapping[str, str], objects: list[Object]) -> None:
        """Each image of these objects that a rename names, also by a part or a pattern."""
        for name, swap in swapping.swaps(renames, objects).items():
            if isinstance(swap.new, ImageSource):
                source = _in_place_of(self._sources.get(name), swap.new)
                self.add({name: source} if self._sources.get(name) != source else {})
            elif Reference.parse(swap.old) != Reference.parse(name):
                self.offers[Reference.parse(name)] = self.resolve(swap.new)

    def obstacles(self, objects: Iterable[Object]) -> list[str]:
        """Say why the pods of these objects cannot have their images."""
        offers = (self.offers.get(Reference.parse(name)) for name in swapping.images_of(objects))
        return list(dict.fromkeys(offer.obstacle for offer in offers if offer and offer.obstacle))

    def require_available(self, objects: Iterable[Object]) -> None:
        if obstacles := self.obstacles(objects):
            raise UsageError("\n".join(obstacles))

    def rewritten(self, obj: Object) -> Object:
        return rewritten(obj, self.resolve)


def _in_place_of(old: ImageSource | None, new: ImageSource) -> ImageSource:
    """Another build of a program needs what the first one did around it."""
    kept = old.model_dump(include={"packages", "env", "workdir"}, exclude_unset=True) if old and new.binary else {}
    return new.model_copy(update=kept)


def rewritten(obj: Object, resolve: Callable[[str], Offer]) -> Object:
    if not pod_spec(obj):
        return obj
    obj = copy.deepcopy(obj)
    for container in containers(pod_spec(obj) or {}):
        if isinstance(container.get("image"), str):
            offer = resolve(container["image"])
            # Never stands for an image that was loaded by hand. The one in its place may have to be pulled.
            if offer.reference != container["image"] and container.get("imagePullPolicy") == "Never":
                container["imagePullPolicy"] = "IfNotPresent"
            container["image"] = offer.reference
            if offer.pull_policy:
                container["imagePullPolicy"] = offer.pull_policy
    return obj
