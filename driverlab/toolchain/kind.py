"""The kind program that suits a version of Kubernetes."""

import sys
from pathlib import Path

from driverlab.toolchain import conda, kubernetes, releases, store
from driverlab.toolchain.downloading import download

# conda-forge's kind writes a kubeadm format that 1.37 has dropped, and is older than the node images of 1.36.
RELEASE, RELEASE_FROM = f"{releases.GITHUB}/kubernetes-sigs/kind/releases/download/v0.33.0", 36


def kind_program(minor: str = kubernetes.PACKAGED) -> Path:
    if own := releases.own_program("kind"):
        return own
    if kubernetes.number(minor) < RELEASE_FROM:
        return conda.bundle("kind") / "bin/kind"
    name = f"kind-{sys.platform}-{conda.host_architecture()}"
    url = releases.mirrored(f"{RELEASE}/{name}")

    def build(folder: Path) -> None:
        download(url, folder / "kind", sha256=releases.published_checksum(f"{url}.sha256sum", name)).chmod(0o755)

    return store.entry("kind", url, build) / "kind"
