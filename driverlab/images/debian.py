"""Images that are Debian with some of its packages."""

from collections.abc import Sequence
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.images import shell
from driverlab.images.image import Image
from driverlab.images.layers import Layer, Link, digest_of, layer_by_content
from driverlab.toolchain import bootstrap, store


def debian_image(packages: Sequence[str], architecture: str) -> Image:
    if not shell.can_assemble(architecture):
        raise EnvironmentFailure(
            f"An image with `packages` can only be assembled on Linux for {architecture}.",
            "Build it with Docker, and name it under `docker` or `archive`.",
        )
    # The default base has a real mount too, and other distributions' util-linux brings one.
    root = bootstrap.archive("image-root", [*packages, "mount"])

    def note_digest(folder: Path) -> None:
        (folder / "digest").write_text(digest_of(root))

    # Assembled again, the same recipe gives other bytes.
    noted = store.entry("image-root-digest", [root.parent.name, root.stat().st_mtime_ns], note_digest)
    # Docker makes it for each container, so programs count on it; containerd does not.
    table = layer_by_content("mtab", {"etc/mtab": Link("/proc/self/mounts")})
    layers = Layer(root, (noted / "digest").read_text()), table
    # Debian's LVM leaves a new device's file to udev, which a container cannot wait for.
    return Image.empty(architecture).extended(*layers, env=["DM_DISABLE_UDEV=1"], Cmd=["sh"])
